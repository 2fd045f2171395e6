// Pointer, touch and keyboard handlers that activate a part or edit the selection.

import { getSegments, objects } from "parts";
import { getElement, imageHeight, imageWidth, leafMap } from "scene";
import { appendStep, createStep, initialSteps } from "selection";
import { getPart, isSegmentView, redo, setSteps, state, undo, updateState } from "state";
import { renderOverlay } from "viewer";

const viewport = getElement("viewport");
const visibleLeaves = new Set(leafMap); // some leaves of a volume do not intersect the slice
let hoveredPart;

function getLeafAtPointer({ clientX, clientY }) {
  const box = viewport.getBoundingClientRect();
  const toIndex = (fraction, size) => Math.min(Math.max(Math.floor(fraction * size), 0), size - 1);
  const row = toIndex((clientY - box.top) / box.height, imageHeight);
  const column = toIndex((clientX - box.left) / box.width, imageWidth);
  return leafMap[row * imageWidth + column];
}

function setHoveredLeaf(leaf) {
  if (getPart(leaf) !== hoveredPart) renderOverlay(leaf);
  hoveredPart = getPart(leaf);
}

/** Adds the active part to the selection that `steps` describes, or removes it. */
function applyActivePart(isAddition, steps = state.steps) {
  const part = getPart(state.activeLeaf);
  if (part) setSteps(appendStep(steps, createStep(isAddition, part)));
}

function getCurrentPartition() {
  if (isSegmentView()) return getSegments(state.segmentCount);
  return objects.parts.length ? objects : getSegments();
}

function activateNextPart(direction) {
  const isVisible = (part) => part.members.some((leaf) => visibleLeaves.has(leaf));
  const parts = getCurrentPartition().parts.filter(isVisible);
  const index = parts.indexOf(getPart(state.activeLeaf));
  const next = parts.at((index < 0 ? Math.min(direction, 0) : index + direction) % parts.length);
  if (next) updateState({ activeLeaf: next.leaf });
}

const keyHandlers = {
  ArrowRight: () => activateNextPart(1),
  ArrowDown: () => activateNextPart(1),
  ArrowLeft: () => activateNextPart(-1),
  ArrowUp: () => activateNextPart(-1),
  Enter: () => applyActivePart(true),
  " ": () => applyActivePart(true),
  Delete: () => applyActivePart(false),
  Backspace: () => applyActivePart(false),
  Escape: () => updateState({ activeLeaf: -1 }),
};

viewport.onpointermove = (event) =>
  setHoveredLeaf(event.pointerType === "touch" ? -1 : getLeafAtPointer(event));
viewport.onpointerleave = () => setHoveredLeaf(-1);
viewport.onclick = (event) => {
  updateState({ activeLeaf: getLeafAtPointer(event) });
  if (event.shiftKey || event.altKey) applyActivePart(event.shiftKey);
};
viewport.onkeydown = (event) => {
  if (!keyHandlers[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  keyHandlers[event.key]();
};
addEventListener("keydown", (event) => {
  const isUndoKey = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "z";
  if (isUndoKey && event.target.type !== "number") (event.shiftKey ? redo : undo)();
});

getElement("add").onclick = () => applyActivePart(true);
getElement("remove").onclick = () => applyActivePart(false);
getElement("only").onclick = () => applyActivePart(true, []);
getElement("clear").onclick = () => setSteps([]);
getElement("reset").onclick = () => setSteps(initialSteps);
getElement("undo").onclick = undo;
getElement("redo").onclick = redo;

export function renderButtons(leafMask) {
  const members = getPart(state.activeLeaf)?.members ?? [];
  const enabledById = {
    add: members.some((leaf) => !leafMask[leaf]),
    remove: members.some((leaf) => leafMask[leaf]),
    only: members.length,
    clear: state.steps.length,
    undo: state.undoStack.length,
    redo: state.redoStack.length,
  };
  for (const [id, isEnabled] of Object.entries(enabledById)) getElement(id).disabled = !isEnabled;
}
