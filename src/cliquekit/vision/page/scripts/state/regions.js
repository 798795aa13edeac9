/** Work with done regions: the parts of an image in which a person has boxed every object. */

/**
 * Whether the centre of the box `xyxy` lies in the region.
 * @type {(region: number[], xyxy: number[]) => boolean}
 */
export const containsCentre = (region, xyxy) =>
  [0, 1].every((axis) => {
    const centre = (xyxy[axis] + xyxy[axis + 2]) / 2;
    return region[axis] <= centre && centre < region[axis + 2];
  });

/**
 * Whether a box's centre lies in a region that is done for the box's class.
 * @type {(image: Pick<LabelledImage, "done_regions">, box: Box) => boolean}
 */
export const isInDoneRegion = ({ done_regions = [] }, box) =>
  done_regions.some(
    ({ xyxy, done_for }) => done_for.includes(box.object) && containsCentre(xyxy, box.xyxy),
  );

/**
 * Return the done regions after removing and adding some, or undefined if none is left. They are
 * sorted, so that an undo restores their order.
 * @type {(regions: DoneRegion[] | undefined, remove: number[][], add: DoneRegion[]) => DoneRegion[] | undefined}
 */
export function changeRegions(regions = [], remove, add) {
  const gone = new Set([...remove, ...add.map(({ xyxy }) => xyxy)].map(String));
  const changed = [...regions.filter(({ xyxy }) => !gone.has(`${xyxy}`)), ...add];
  return changed.length ? changed.sort((a, b) => (`${a.xyxy}` < `${b.xyxy}` ? -1 : 1)) : undefined;
}

/**
 * Count the done images, plus the done regions of the other images.
 * @type {(result: Result) => number}
 */
export const countDone = ({ images }) =>
  images.reduce((sum, { done, done_regions }) => sum + (done ? 1 : (done_regions?.length ?? 0)), 0);
