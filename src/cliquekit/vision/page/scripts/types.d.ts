/** The records of result.json, under the names that labels/records.py gives them. */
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

/** A finding, with the place of its image and its place among that one's findings. */
interface OpenFinding {
  place: number;
  index: number;
  finding: Finding;
}

interface Mask {
  size: number[];
  counts: string;
}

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
  /** Of images, and of regions in the other images. */
  n_done: number;
  report: (Scores & { name: string; n_boxes: number })[];
  warnings?: string[];
}

/** Edits name their classes, so they still hold after the numbers have changed. */
type NamedBox = Omit<Box, "object"> & { name: string };

type NamedRegion = { xyxy: number[]; doneFor: string[] };

interface BoxStep {
  kind: "boxes";
  image: { place: number; path: string | null; frame: number | null; hash?: string };
  remove: NamedBox[];
  add: NamedBox[];
  done?: boolean;
  /** The classes that the image is then done for. */
  doneFor?: string[];
  /** The corners of the done regions to take back, and then the regions to mark done. */
  regions?: { remove: number[][]; add: NamedRegion[] };
  set?: Partial<Pick<LabelledImage, "reviewed" | "split" | "left_out" | "findings">>;
  /** These replace the image's own. */
  alternatives?: NamedBox[];
  searchedFor?: string[];
  cuts?: [string, number | null][];
  /** For an undo: if the boxes still have this hash, they become these of [...boxes, ...add]. */
  exact?: { hash: number; order: number[] };
  /** The new state of one of the image's findings. */
  finding?: Pick<Finding, "kind" | "state"> & { index: number };
}

/** What an undo needs to bring a class back as it was. */
interface Former {
  number: number;
  category: Category;
}

interface CutStep {
  kind: "cut";
  name: string;
  cut: number | null;
  /** For an undo, whose other steps restore the boxes. */
  keepsBoxes?: boolean;
}

type Step =
  | BoxStep
  | CutStep
  | { kind: "add class"; name: string; former?: Former }
  | { kind: "rename class"; name: string; to: string }
  | { kind: "remove class"; name: string; ifUnused?: boolean };

/** What one action of the user does, and one undo takes back. */
type Edit = Step[];

/** A step of undo that the server takes. Calling it again takes that step back. */
type RemoteUndo = () => Promise<void>;

/** A box, with the place of its image. */
interface Placed {
  place: number;
  box: Box;
}

/** Two boxes that may be one track, and the places of the frames between them. */
interface Gap {
  from: Placed;
  to: Placed;
  between: number[];
  /** Whether nothing else could be meant. */
  isCertain: boolean;
}

/** An object that looks like those that a person has boxed. */
interface Offer {
  xyxy: number[];
  score: number;
  likely: boolean;
}

/** What the editor would do to the image, if the person accepted. */
interface Proposal {
  text: string;
  /** To show dashed. */
  boxes?: Box[];
  /** To show on the selected box. */
  mask?: Mask;
  hasSlider?: boolean;
  accept?: () => void;
  dismiss: () => void;
}

interface Start {
  /** Under which the browser keeps unsaved edits. */
  key: string;
  report?: { result: Result; version: string; thumbnails: (string | null)[] };
}

/** The way from a report to its photos, if a script beside the report has set it. */
declare var photosRoot: string | undefined;

interface Changes {
  revision: string;
  header: Result;
  count: number;
  places: number[];
  images: LabelledImage[];
}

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

/** Where an image's pixels come from: the server, or the report and the files beside it. */
interface Pictures {
  thumbnail(place: number): string;
  /** Each is sharper than the one before, and may fail to load. */
  whole(place: number): string[];
  /** A picture that covers the region, and the part of the image that it shows. */
  part(place: number, region: number[]): { url: string; xyxy: number[] };
  /** The region, with so many pixels on its long side. A report has no such pictures. */
  detail?(place: number, region: number[], side: number): string;
  faultOf(place: number): Promise<string>;
}

/** What a key does, by its name in keys.js. */
type Shortcuts = Record<string, (event: KeyboardEvent) => unknown>;

interface View {
  shortcuts: Shortcuts;
  draw(): void;
  /** Answer a click on a class in the side panel, if that is not to change the selection. */
  showClass?(name: string): void;
  /** The boxes that a choice of class, Confirm and Delete apply to. */
  selection(): Placed[];
}
