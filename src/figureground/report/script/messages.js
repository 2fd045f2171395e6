// The page's dynamic text.

import { usesWorkingDirectory } from "command";
import { figure, objects, savedSegmentCount } from "parts";
import { imageHeight, imageWidth, isVolume, leaves, scene, totalArea } from "scene";

export const formatCount = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const formatArea = (area) => formatCount(area, isVolume ? "voxel" : "pixel");
const formatShape = (shape) => shape.toReversed().join(" × ");
const SELECTION_HINT = "Your selection is outlined in yellow.";

export const summary = [
  formatShape(scene.shape),
  formatCount(objects.parts.length, "object"),
  formatCount(savedSegmentCount, "segment"),
  formatCount(new Set(leaves.layer).size, "layer"),
].join(" · ");

export const sliceNotice =
  `This is one slice of a volume: number ${(scene.shape[0] >> 1) + 1} of ${scene.shape[0]}. ` +
  "Counts and selections cover every slice.";

export const captions = {
  objects: objects.parts.length
    ? `Objects, numbered from the most prominent. ${SELECTION_HINT}`
    : "No object was found. You can still select segments.",
  segments: `Segments of the objects and the background, one colour each. ${SELECTION_HINT}`,
  depth: `Depth order: cream is nearest, and dark blue is furthest. ${SELECTION_HINT}`,
  cutout: "Your selection, with the background removed.",
};

export function formatPart(part, leafMask) {
  if (!part) return "Click or tap a part of the image, then add it or remove it.";
  const selectedCount = part.members.filter((leaf) => leafMask[leaf]).length;
  const isObject = part.kind === "object";
  const details = [
    formatArea(part.area),
    `layer ${part.layer}`,
    isObject ? `confidence ${scene.confidence[part.number - 1]}` : `phase ${part.phase.toFixed(2)}`,
    selectedCount === part.members.length
      ? "selected"
      : `${selectedCount ? "partly" : "not"} selected`,
  ];
  return `${isObject ? "Object" : "Segment"} ${part.number}: ${details.join(", ")}`;
}

export function formatSelection(leafMask) {
  const area = leaves.area.reduce((sum, leafArea, leaf) => sum + leafArea * leafMask[leaf], 0);
  if (!area) {
    const reason = figure.parts.length ? "Nothing is selected" : "No subject was found";
    return `${reason}. Add an object or a segment.`;
  }
  const equalsFigure = leaves.figure.every((isFigure, leaf) => isFigure === leafMask[leaf]);
  const percent = Number(((100 * area) / totalArea).toPrecision(2));
  return `${equalsFigure ? "Detected subject: " : ""}${formatArea(area)}, or ${percent}%.`;
}

export function formatDownloadSize(hasCommand) {
  const size = `${isVolume ? "This slice only, at" : "At"} ${formatShape([imageHeight, imageWidth])}.`;
  const result = isVolume ? "the whole volume's mask" : "the mask and a finer cut-out at full size";
  const hint = usesWorkingDirectory ? ", run this in the page's directory" : "";
  return hasCommand ? `${size} For ${result}${hint}:` : size;
}
