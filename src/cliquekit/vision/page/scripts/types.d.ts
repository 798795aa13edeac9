/**
 * The types that the page's scripts share. The records of result.json have the names that
 * labels/records.py gives them.
 *
 * Throughout the scripts, a `place` is an image's index in `result.images`, and a class's number is
 * its index in `result.names`. A box is `checked` if a person has decided on it, and `present` if
 * it is taken to show its object.
 */

/** A box in an image. `object` is its class's number. */
interface Box {
  object: number;
  xyxy: number[];
  score: number;
  present: boolean;
  checked?: boolean;
  mask?: Mask;
  mask_checked?: boolean;
  track?: number;
  track_checked?: boolean;
  author?: "person" | "model" | "own detector" | "interpolation";
  /** The polygons are for the corners `xyxy`, and stretch along with the box. */
  shape?: { xyxy: number[]; polygons?: number[][]; keypoints?: number[] };
}

/** A label or an image that an audit takes to be wrong, with a suggested fix. */
interface Finding {
  kind:
    | "missing_box"
    | "spurious_box"
    | "wrong_class"
    | "loose_box"
    | "duplicate_box"
    | "duplicate_image"
    | "leak"
    | "broken";
  score: number;
  xyxy?: number[];
  class_id?: number;
  new_xyxy?: number[];
  new_class_id?: number;
  new_split?: string;
  other?: string;
  reason?: string;
  state?: "accepted" | "dismissed";
}

/** A finding, with its image's index and its own index among that image's findings. */
interface OpenFinding {
  place: number;
  index: number;
  finding: Finding;
}

/** A mask in COCO's run-length form. `size` is the image's height and width. */
interface Mask {
  size: number[];
  counts: string;
}

/** A rectangle in which a person has boxed every object of the classes `done_for`. */
interface DoneRegion {
  xyxy: number[];
  done_for: number[];
}

interface LabelledImage {
  path: string | null;
  frame: number | null;
  width: number;
  height: number;
  boxes: Box[];
  alternatives: Box[];
  reviewed: boolean;
  done: boolean;
  done_for?: number[];
  done_regions?: DoneRegion[];
  searched_for: number[];
  needs_check?: boolean;
  split?: string | null;
  left_out?: boolean;
  findings?: Finding[];
  content: string;
  pixel_hash?: string;
  checksum: string | null;
  cuts?: Cuts;
  name?: string;
}

/** For each class, the score from which a model's box is present, or null if it has none. */
type Cuts = (number | null)[];

interface Category {
  id: number;
  name: string;
}

interface Result {
  root: string | null;
  names: string[];
  classes: Category[];
  labelled_by: "discover" | "detect" | null;
  settings: {
    cuts?: Cuts;
    discovered_id?: number;
    runner_up?: number;
    fps?: number | null;
    all_instances?: boolean;
    hint?: string | null;
    rounds?: Round[];
  };
  editor: { saved_edits: string[]; report_edits: string[] };
  images: LabelledImage[];
  warnings: string[];
  skipped: { path: string | null; reason: string }[];
  suggested: number[];
  runners_up: RunnerUp[];
  frame_counts?: Record<string, number>;
}

/** Another object that discovery found in common, with a few of its boxes to show. */
interface RunnerUp {
  number: number;
  boxes: { image: number; xyxy: number[] }[];
}

interface Scores {
  precision: number | null;
  recall: number | null;
  count_error?: number | null;
}

/** What one run of Learn measured. */
interface Round extends Scores {
  /** The number of done images, plus the done regions of the other images. */
  n_done: number;
  report: (Scores & { name: string; n_boxes: number })[];
  warnings?: string[];
}

/** A box with its class's name instead of its number, so an edit survives renumbering. */
type NamedBox = Omit<Box, "object"> & { name: string };

type NamedRegion = { xyxy: number[]; doneFor: string[] };

/** The part of an edit that changes one image. Browsers store it, so its keys must stay. */
interface BoxStep {
  kind: "boxes";
  image: { place: number; path: string | null; frame: number | null; hash?: string };
  remove: NamedBox[];
  add: NamedBox[];
  done?: boolean;
  /** The classes that the image is then done for. */
  doneFor?: string[];
  /** The corners of the done regions to reopen, and then the regions to mark done. */
  regions?: { remove: number[][]; add: NamedRegion[] };
  /** New values for these fields of the image. */
  set?: Partial<Pick<LabelledImage, "reviewed" | "split" | "left_out" | "findings">>;
  /** These three replace the image's own alternatives, searched classes and cuts. */
  alternatives?: NamedBox[];
  searchedFor?: string[];
  cuts?: [string, number | null][];
  /**
   * Lets an undo restore the boxes' order too. If the image's boxes still have this hash, they
   * become the entries of [...boxes, ...add] at the indexes `order`.
   */
  exact?: { hash: number; order: number[] };
  /** The new state of one of the image's findings. */
  finding?: Pick<Finding, "kind" | "state"> & { index: number };
}

/** The number and the id that a class had, so that an undo can restore it. */
interface FormerClass {
  number: number;
  category: Category;
}

/** The part of an edit that sets a class's cut. */
interface CutStep {
  kind: "cut";
  name: string;
  cut: number | null;
  /** Whether to leave the boxes alone. An undo sets it, as its other steps restore them. */
  keepsBoxes?: boolean;
}

type Step =
  | BoxStep
  | CutStep
  | { kind: "add class"; name: string; former?: FormerClass }
  | { kind: "rename class"; name: string; to: string }
  | { kind: "remove class"; name: string; ifUnused?: boolean };

/** The steps of one action of the user, which one undo takes back. */
type Edit = Step[];

/** Has the server undo a job's boxes. Calling it again redoes them. */
type RemoteUndo = () => Promise<void>;

/** A box, with the index of its image. */
interface PlacedBox {
  place: number;
  box: Box;
}

/** Two boxes in different frames that may be one track, and the places of the frames between. */
interface Gap {
  from: PlacedBox;
  to: PlacedBox;
  between: number[];
  /** Whether the two can only be the same object, so that they are joined without asking. */
  isCertain: boolean;
}

/** An object that looks like those that a person has boxed. */
interface Offer {
  xyxy: number[];
  score: number;
  likely: boolean;
}

/** A change that the editor suggests under the picture, for the user to accept or dismiss. */
interface Proposal {
  text: string;
  /** The boxes to show dashed. */
  boxes?: Box[];
  /** The mask to show on the selected box. */
  mask?: Mask;
  hasSlider?: boolean;
  accept?: () => void;
  dismiss: () => void;
}

/** The data that Python puts into the page. Only a report has `report`. */
interface Start {
  /** The key under which the browser stores unsaved edits. */
  key: string;
  report?: { result: Result; version: string; thumbnails: (string | null)[] };
}

/** The path from a report to its photos, if a script beside the report has set it. */
declare var photosRoot: string | undefined;

/** What the server sends after a change: the header, and the images at `places`, of `count`. */
interface Changes {
  revision: string;
  header: Result;
  count: number;
  places: number[];
  images: LabelledImage[];
}

/** The status of the server's latest job. */
interface Job {
  title: string;
  state: "running" | "finished" | "cancelled" | "failed";
  progress: { step: string; done: number; total: number };
  message: string;
  kept: string;
  warnings: string[];
  has_results: boolean;
  is_automatic: boolean;
  started: number;
}

/** Gives the URLs of an image's pixels: the server's, or the report's and the files beside it. */
interface Pictures {
  getThumbnailUrl(place: number): string;
  /** List the whole image's URLs. Each is sharper than the one before, and may fail to load. */
  listWholeUrls(place: number): string[];
  /** Return a picture that covers the region: its URL, and the corners of what it shows. */
  getPart(place: number, region: number[]): { url: string; xyxy: number[] };
  /** Return the URL of the region, with `side` pixels on its long side. A report has none. */
  getDetailUrl?(place: number, region: number[], side: number): string;
  /** Return the reason why an image could not be loaded. */
  explainFault(place: number): Promise<string>;
}

/** The action of each key, by the key's name as keys.js makes it. */
type Shortcuts = Record<string, (event: KeyboardEvent) => unknown>;

/** One of the page's three screens: the grid, the editor or the crops. */
interface View {
  shortcuts: Shortcuts;
  draw(): void;
  /** If a view has this, a click on a class calls it instead of changing the selected boxes. */
  showClass?(name: string): void;
  /** List the boxes that a choice of class, Confirm and Delete apply to. */
  listSelected(): PlacedBox[];
}
