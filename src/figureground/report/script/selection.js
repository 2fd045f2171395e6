// A selection is a list of steps, each of which adds or removes one part.

import { figure, findPart } from "parts";
import { leaves } from "scene";

export function createStep(isAddition, { kind, number, segmentCount }) {
  return { isAddition, kind, number, segmentCount };
}

export const initialSteps = figure.parts.map((part) => createStep(true, part));

/** Returns 1 for each selected leaf and 0 for the others. */
export function computeLeafMask(steps) {
  const leafMask = new Uint8Array(leaves.area.length);
  for (const step of steps) {
    for (const leaf of findPart(step).members) leafMask[leaf] = step.isAddition;
  }
  return leafMask;
}

/** Appends `newStep`, then drops steps that are fully overridden or that change nothing. */
export function appendStep(steps, newStep) {
  const overridden = new Set();
  const remaining = [...steps, newStep].reverse().filter((step) => {
    const previousSize = overridden.size;
    for (const leaf of findPart(step).members) overridden.add(leaf);
    return overridden.size > previousSize;
  });
  const selected = new Set();
  return remaining.reverse().filter((step) => {
    const previousSize = selected.size;
    for (const leaf of findPart(step).members) selected[step.isAddition ? "add" : "delete"](leaf);
    return selected.size !== previousSize;
  });
}
