// What result/page_data.py gives the script. Samples are numbered in input order, and the nodes of
// the tree with the populations first.

export interface Samples {
  names: string[];
  /** The samples from left to right along the tree. */
  order: Int32Array;
  population: Int32Array;
  certainty: Float32Array;
  /** A population, or -1. */
  runnerUp: Int32Array;
  withRunnerUp: Float32Array;
  missing: Float32Array | null;
  /** Along its gradient, or NaN. */
  position: Float32Array;
  palette: string[];
  shade: Int32Array;
  labelNames: string[];
  label: Int32Array;
  categories: { name: string; members: Int32Array; shape: string }[];
  sets: Record<string, number[]>;
  relations: [first: string, second: string, sign: string, kinship: number | null][];
  leftOut: [name: string, reason: string][];
}

export interface Tree {
  k: number;
  cut: number;
  merges: [number, number][];
  leaves: Int32Array;
  /** Where each leaf's samples start in `order`, and where the last ends. */
  edges: Int32Array;
  /** Each node's first and last leaf. */
  spans: [number, number][];
  heights: Float32Array;
  ids: string[];
  titles: string[];
  captions: string[];
  colours: string[];
  support: Float32Array;
  outside: number[];
  gradients: number[][];
  doubts: string[][];
  verdicts: ("firm" | "weak" | "gradient")[];
  notes: string[];
  blocks: number;
  forks: { p_value: number; supporting: number; strongest_share: number }[];
}

export interface Profiles {
  donors: string[] | null;
  means: Float32Array;
  /** The sources that each sample has in `sources` and `shares`. */
  width: number;
  sources: Int32Array;
  shares: Float32Array;
}

export interface Side {
  title: string;
  kind: "samples" | "populations" | "donors";
  length: number;
}

export interface HeatMap {
  title: string;
  /** A cell's value is (code + offset) * 10 ** exponent; 65535 is blank. */
  codes: Uint16Array;
  offset: number;
  exponent: number;
  shape: [rows: number, columns: number];
  block: [rows: number, columns: number];
  sampled: boolean;
  rows: Side;
  columns: Side;
  low: number;
  high: number;
  /** 256 colours, as RGBA. */
  palette: Uint8Array;
  rowMeans: Float32Array | null;
}

/** Lines of `lengths` points, each point as a step in x and y from the last. */
export interface Outlines {
  steps: Int32Array;
  lengths: Int32Array;
}

export interface Region {
  bounds: [west: number, east: number, south: number, north: number];
  aspect: number;
  /** The outlines' units across the map, and down it. */
  grid: number;
  longitude: Float32Array;
  latitude: Float32Array;
  layers: Outlines[];
  rivers: Outlines;
}

export interface Pairs {
  first: Int32Array;
  second: Int32Array;
  km: Float32Array;
  similarity: Float32Array;
  means: [kind: string, km: number, similarity: number, pairs: number][];
}

export interface Data {
  samples: Samples;
  tree: Tree;
  profiles: Profiles;
  heatMaps: Record<string, HeatMap>;
  pca: { scores: Float32Array; titles: string[] };
  traces: { title: string; chains: number; values: Float32Array }[];
  inflated: { factor: number; groups: Int32Array; leaders: Int32Array }[];
  map: Region | null;
  pairs: Pairs | null;
}
