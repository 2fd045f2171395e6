// The main image, its overlay of highlights, and the thumbnail of the selection.

import { renderCutout } from "cutout";
import { getSegments, objects } from "parts";
import { Raster } from "raster";
import { getElement, imageHeight, imageWidth, scene } from "scene";
import { computeLeafMask, createStep } from "selection";
import { getPart, state } from "state";

const OUTLINE_COLOUR = [255, 255, 255];
const SELECTION_COLOUR = [255, 214, 0];
const HIGHLIGHT_COLOUR = [255, 60, 140];
const HIGHLIGHT_ALPHA = 50;
const BACKGROUND_TINT = [52, 54, 62, 0.6];
const MAX_PIXEL_COUNT = 2_500_000;

/** Consecutive numbers get hues that are one golden angle apart. */
function computeTint(number, opacity) {
  const computeChannel = (channel) => 150 + 105 * Math.cos(2.4 * number + 2.094 * channel + 1.2);
  return [...[0, 1, 2].map(computeChannel), opacity];
}

function createRaster(width) {
  const height = (width * imageHeight) / imageWidth;
  return new Raster(Math.max(1, Math.round(width)), Math.max(1, Math.round(height)));
}

const thumbnail = createRaster((320 * imageWidth) / Math.max(imageWidth, imageHeight));
let raster;
let lineWidth; // of a thin line, in raster pixels
let renderedKey; // identifies the rendered image, so that a highlight does not redraw it

function resizeRaster() {
  const cssWidth = getElement("viewport").clientWidth;
  const maxWidth = Math.sqrt((MAX_PIXEL_COUNT * imageWidth) / imageHeight);
  const width = Math.min(cssWidth * devicePixelRatio, maxWidth);
  if (raster?.width !== Math.max(1, Math.round(width))) raster = createRaster(width);
  lineWidth = Math.max(1, Math.round((0.8 * width) / (cssWidth || 1)));
}

function renderCurrentView(leafMask) {
  if (state.view === "cutout") return renderCutout(raster, leafMask);
  const { byLeaf } = state.view === "objects" ? objects : getSegments(state.segmentCount);
  const objectOpacity = objects.parts.length > 1 ? 0.2 : 0;
  const getTint = {
    objects: (part) => (part ? computeTint(part.number, objectOpacity) : BACKGROUND_TINT),
    segments: (part) => computeTint(part.leaf, 0.35),
    depth: (part) => [...part.colour, 1],
  }[state.view];
  const pixels = raster.applyTints(byLeaf.map(getTint));
  raster.drawOutline(pixels, (leaf) => byLeaf[leaf], OUTLINE_COLOUR, lineWidth);
  return pixels;
}

function fillPart(pixels, part) {
  const leafMask = computeLeafMask([createStep(true, part)]);
  const [colour] = new Uint32Array(Uint8Array.of(...HIGHLIGHT_COLOUR, HIGHLIGHT_ALPHA).buffer);
  const packed = new Uint32Array(pixels.buffer);
  for (let index = 0; index < packed.length; index++) {
    if (leafMask[raster.leafMap[index]]) packed[index] = colour;
  }
}

/** Highlights the hovered part, the active part and the selection. */
export function renderOverlay(hoveredLeaf) {
  const pixels = new Uint8ClampedArray(4 * raster.leafMap.length);
  const [hovered, active] = [getPart(hoveredLeaf), getPart(state.activeLeaf)];
  // A fill would falsify the colours of the depth and cut-out views.
  const allowsFill = state.view !== "depth" && state.view !== "cutout";
  for (const part of [hovered, active]) if (part && allowsFill) fillPart(pixels, part);
  function drawOutline(steps, colour, thickness) {
    const leafMask = computeLeafMask(steps);
    raster.drawOutline(pixels, (leaf) => leafMask[leaf] === 1, colour, thickness);
  }
  if (hovered) drawOutline([createStep(true, hovered)], HIGHLIGHT_COLOUR, 2 * lineWidth);
  if (active) drawOutline([createStep(true, active)], HIGHLIGHT_COLOUR, 4 * lineWidth + 2);
  if (state.view !== "cutout") drawOutline(state.steps, SELECTION_COLOUR, 2 * lineWidth);
  raster.drawToCanvas(getElement("overlay"), pixels);
}

export function renderViewer(leafMask) {
  resizeRaster();
  getElement("image").className = state.view === "cutout" ? state.backdrop : "checkerboard";
  getElement("object-labels").hidden = state.view !== "objects";
  const key = `${raster.width} ${state.view} ${state.segmentCount} ${leafMask}`;
  if (key !== renderedKey) {
    raster.drawToCanvas(getElement("image"), renderCurrentView(leafMask));
    thumbnail.drawToCanvas(getElement("thumbnail"), renderCutout(thumbnail, leafMask));
  }
  renderedKey = key;
  renderOverlay(-1);
}

getElement("viewport").style.setProperty("--aspect", imageWidth / imageHeight);
for (const [number, row, column] of scene.objectLabels) {
  const label = Object.assign(document.createElement("span"), { textContent: number });
  label.style.left = `${(100 * column) / imageWidth}%`;
  label.style.top = `${(100 * row) / imageHeight}%`;
  getElement("object-labels").append(label);
}
