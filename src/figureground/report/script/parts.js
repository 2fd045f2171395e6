// Selectable parts: the figure, the objects, and the segments of any cut of the hierarchy.

import { leaves, scene } from "scene";

export const savedSegmentCount = new Set(leaves.label).size;
export const maxSegmentCount = new Set(leaves.region).size;
export const minSegmentCount = maxSegmentCount - scene.merges.length;

/** Returns each leaf's segment number, with the same numbering as `figureground cut`. */
function cutHierarchy(segmentCount) {
  const parents = Array.from({ length: maxSegmentCount }, (_, region) => region);
  function findRoot(region) {
    let node = region;
    while (parents[node] !== node) node = parents[node] = parents[parents[node]];
    return node;
  }
  for (const pair of scene.merges.slice(0, maxSegmentCount - segmentCount)) {
    const roots = pair.map(findRoot);
    parents[Math.max(...roots)] = Math.min(...roots);
  }
  let count = 0;
  const numbers = parents.map((parent, region) => (parent === region ? ++count : 0));
  return leaves.region.map((region) => numbers[findRoot(region)]);
}

/** Summarizes a part. Its representative `leaf` is the largest leaf of its majority layer. */
function summarizeLeaves(members) {
  const sumByArea = (getValue) =>
    members.reduce((sum, leaf) => sum + getValue(leaf) * leaves.area[leaf], 0);
  const layerAreas = new Map();
  for (const leaf of members) {
    const layer = leaves.layer[leaf];
    layerAreas.set(layer, (layerAreas.get(layer) ?? 0) + leaves.area[leaf]);
  }
  const getLayerArea = (leaf) => layerAreas.get(leaves.layer[leaf]);
  const compareLeaves = (a, b) =>
    getLayerArea(a) - getLayerArea(b) || leaves.area[a] - leaves.area[b];
  const leaf = members.reduce((best, member) => (compareLeaves(member, best) > 0 ? member : best));
  const area = sumByArea(() => 1);
  return {
    members,
    leaf,
    area,
    layer: leaves.layer[leaf],
    colour: leaves.colour[leaf],
    phase: sumByArea((member) => leaves.phase[member]) / area,
    magnitude: sumByArea((member) => leaves.magnitude[member]) / area,
  };
}

/** Groups leaves by `numbers`, where 0 means none. Returns the sorted `parts`, and `byLeaf`. */
function buildPartition(numbers, kind, segmentCount) {
  const groups = Map.groupBy(numbers.keys(), (leaf) => numbers[leaf]);
  groups.delete(0);
  const byNumber = new Map();
  for (const [number, members] of groups) {
    byNumber.set(number, { kind, number, segmentCount, ...summarizeLeaves(members) });
  }
  const parts = [...byNumber.values()].sort((a, b) => a.number - b.number);
  return { parts, byLeaf: numbers.map((number) => byNumber.get(number)) };
}

export const figure = buildPartition(leaves.figure, "figure");
export const objects = buildPartition(leaves.object, "object");
const cutCache = new Map([[savedSegmentCount, buildPartition(leaves.label, "segment")]]);

/** Returns the partition into `segmentCount` segments. The default matches labels.png. */
export function getSegments(segmentCount = savedSegmentCount) {
  if (!cutCache.has(segmentCount)) {
    cutCache.set(segmentCount, buildPartition(cutHierarchy(segmentCount), "segment", segmentCount));
  }
  return cutCache.get(segmentCount);
}

export function findPart({ kind, number, segmentCount }) {
  const { parts } = { figure, object: objects }[kind] ?? getSegments(segmentCount);
  return parts.find((part) => part.number === number);
}
