/** The regions of an image in which a person has boxed every object. */

/** @type {(region: number[], xyxy: number[]) => boolean} Whether a box's centre lies in it. */
export const holds = (region, xyxy) =>
  [0, 1].every((axis) => {
    const centre = (xyxy[axis] + xyxy[axis + 2]) / 2;
    return region[axis] <= centre && centre < region[axis + 2];
  });

/** @type {(image: Pick<LabelledImage, "done_regions">, box: Box) => boolean} For its class. */
export const isInDoneRegion = ({ done_regions = [] }, box) =>
  done_regions.some(({ xyxy, done_for }) => done_for.includes(box.object) && holds(xyxy, box.xyxy));

/**
 * Return the regions after a change, or undefined for none. They are sorted, so that an undo
 * restores their order.
 * @type {(regions: DoneRegion[] | undefined, remove: number[][], add: DoneRegion[]) => DoneRegion[] | undefined}
 */
export function changeRegions(regions = [], remove, add) {
  const gone = new Set([...remove, ...add.map(({ xyxy }) => xyxy)].map(String));
  const changed = [...regions.filter(({ xyxy }) => !gone.has(`${xyxy}`)), ...add];
  return changed.length ? changed.sort((a, b) => (`${a.xyxy}` < `${b.xyxy}` ? -1 : 1)) : undefined;
}

/** @type {(result: Result) => number} Count the done images, and the done regions of the others. */
export const countDone = ({ images }) =>
  images.reduce((sum, { done, done_regions }) => sum + (done ? 1 : (done_regions?.length ?? 0)), 0);
