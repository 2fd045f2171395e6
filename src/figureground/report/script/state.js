// The user interface state. The page is rendered from this object alone.

import { getSegments, objects, savedSegmentCount } from "parts";
import { scene } from "scene";
import { initialSteps } from "selection";

// The state survives Back and reload, but only while the file holds the same scene.
const sceneHash = [...JSON.stringify(scene)].reduce(
  (hash, character) => (hash * 31 + character.charCodeAt(0)) | 0,
  0,
);
const storageKey = `${location.pathname} ${sceneHash}`;

export const state = {
  view: objects.parts.length ? "objects" : "segments",
  backdrop: "checkerboard",
  segmentCount: savedSegmentCount,
  activeLeaf: -1, // a leaf, not a part, so that it stays valid when the cut or view changes
  steps: initialSteps,
  undoStack: [],
  redoStack: [],
};

function withStorage(callback) {
  try {
    callback(sessionStorage);
  } catch {
    // Storage is disabled or full. The page works without persistence.
  }
}

withStorage((storage) => Object.assign(state, JSON.parse(storage.getItem(storageKey))));

export function updateState(values) {
  Object.assign(state, values);
  withStorage((storage) => storage.setItem(storageKey, JSON.stringify(state)));
  dispatchEvent(new Event("statechange"));
}

export function setSteps(steps) {
  if (JSON.stringify(steps) === JSON.stringify(state.steps)) return;
  updateState({ steps, undoStack: [...state.undoStack, state.steps], redoStack: [] });
}

/** Pops the selection from stack `source`, and pushes the current one onto stack `target`. */
function restoreSteps(source, target) {
  const steps = state[source].at(-1);
  if (!steps) return;
  updateState({
    steps,
    [source]: state[source].slice(0, -1),
    [target]: [...state[target], state.steps],
  });
}

export const undo = () => restoreSteps("undoStack", "redoStack");
export const redo = () => restoreSteps("redoStack", "undoStack");

export const isSegmentView = () => state.view === "segments" || state.view === "depth";

/** Returns the part that contains `leaf` in the current view. */
export function getPart(leaf) {
  return isSegmentView()
    ? getSegments(state.segmentCount).byLeaf[leaf]
    : (objects.byLeaf[leaf] ?? getSegments().byLeaf[leaf]);
}
