/** The records of result.json, under the names that labels.py gives them. */
interface Box {
  object: number;
  xyxy: number[];
  score: number;
  present: boolean;
  checked?: boolean;
  mask?: Mask;
  track?: number;
}

interface Mask {
  size: number[];
  counts: string;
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
  content: string;
  cuts?: (number | null)[];
}

interface Result {
  names: string[];
  settings: {
    cuts?: (number | null)[];
    all_instances?: boolean;
    hint?: string | null;
    rounds?: Round[];
    saved_edits?: string[];
  };
  images: LabelledImage[];
  warnings: string[];
  skipped: { path: string | null; reason: string }[];
  suggested: number[];
  runners_up: RunnerUp[];
}

interface RunnerUp {
  number: number;
  boxes: { image: number; xyxy: number[] }[];
}

/** What one run of Learn measured. */
interface Round {
  n_done: number;
  precision: number | null;
  recall: number | null;
  report: { name: string; n_boxes: number; precision: number | null; recall: number | null }[];
}

/** Edits name their classes, so they still hold after the numbers have changed. */
type NamedBox = Omit<Box, "object"> & { name: string };

interface BoxStep {
  kind: "boxes";
  image: { place: number; path: string | null; frame: number | null };
  remove: NamedBox[];
  add: NamedBox[];
  done?: boolean;
}

type Step =
  | BoxStep
  | { kind: "add class"; name: string; number?: number }
  | { kind: "rename class"; name: string; to: string }
  | { kind: "remove class"; name: string; ifUnused?: boolean };

/** What one action of the user does, and one undo takes back. */
type Edit = Step[];

/** A box, with the place of its image. */
interface Placed {
  place: number;
  box: Box;
}

interface Start {
  /** Under which the browser keeps unsaved edits. */
  key: string;
  report?: { result: Result; thumbnails: (string | null)[]; photos: string | null };
}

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
  warnings: string[];
  started: number;
}

/** Where an image's pixels come from: the server, or the report and the files beside it. */
interface Pictures {
  thumbnail(place: number): string;
  /** Each is sharper than the one before, and may fail to load. */
  whole(place: number): string[];
  /** A picture that covers the region, and the part of the image that it shows. */
  part(place: number, region: number[]): { url: string; xyxy: number[] };
  faultOf(place: number): Promise<string>;
}

/** What a key does, by its name in keys.js. */
type Shortcuts = Record<string, (event: KeyboardEvent) => unknown>;

interface View {
  shortcuts: Shortcuts;
  draw(): void;
  /** The boxes that a choice of class, Confirm and Delete apply to. */
  selection(): Placed[];
}
