// The phase plane: one dot per segment, displaced so that no two dots overlap.

import { getSegments } from "parts";
import { getElement, leaves, totalArea } from "scene";
import { state, updateState } from "state";

const UNIT_RADIUS = 115;
const MAX_RADIUS = 148;
const MAX_DOT_COUNT = 300;

// Spreading a long array into Math.min would overflow the stack.
const findMinimum = (values) => values.reduce((a, b) => Math.min(a, b));
const findMaximum = (values) => values.reduce((a, b) => Math.max(a, b));
const minPhase = findMinimum(leaves.phase);
// Scale the phase range to less than one turn, so that the angle does not wrap.
const phaseScale = Math.min(1, 5.5 / (findMaximum(leaves.phase) - minPhase));
const maxMagnitude = findMaximum(leaves.magnitude) || 1;

/** Finds the nearest free position on a spiral, which is elongated radially to keep the angle. */
function positionDot(part, r, dots) {
  const angle = (part.phase - minPhase) * phaseScale;
  const radius = (UNIT_RADIUS * part.magnitude) / maxMagnitude;
  for (let attempt = 0; ; attempt++) {
    const distance = r * Math.sqrt(attempt);
    const radial = radius + 2 * distance * Math.cos(2.4 * attempt);
    const tangential = 0.3 * distance * Math.sin(2.4 * attempt);
    const x = radial * Math.cos(angle) - tangential * Math.sin(angle);
    const y = -radial * Math.sin(angle) - tangential * Math.cos(angle);
    const isDisjoint = (dot) => (dot.x - x) ** 2 + (dot.y - y) ** 2 > (dot.r + r + 1) ** 2;
    if (radial > 0 && Math.hypot(x, y) + r < MAX_RADIUS && dots.every(isDisjoint)) {
      return { part, x, y, r };
    }
  }
}

let dots = [];
let layoutSegmentCount;

function updateLayout() {
  const { parts } = getSegments(state.segmentCount);
  const largest = parts.toSorted((a, b) => b.area - a.area).slice(0, MAX_DOT_COUNT);
  const minRadius = Math.min(6, 40 / Math.sqrt(largest.length));
  dots = [];
  for (const part of largest) {
    dots.push(positionDot(part, minRadius + 14 * Math.sqrt(part.area / totalArea), dots));
  }
  for (const dot of dots) {
    dot.circle = document.createElementNS(getElement("dots").namespaceURI, "circle");
    const attributes = { cx: dot.x, cy: dot.y, r: dot.r, fill: `rgb(${dot.part.colour})` };
    for (const [name, value] of Object.entries(attributes)) dot.circle.setAttribute(name, value);
    dot.circle.onclick = () =>
      updateState({
        activeLeaf: dot.part.leaf,
        view: state.view === "depth" ? "depth" : "segments",
      });
  }
  getElement("dots").replaceChildren(...dots.map(({ circle }) => circle));
  getElement("plane-note").textContent =
    parts.length > MAX_DOT_COUNT ? `Only the ${MAX_DOT_COUNT} largest are drawn.` : "";
  layoutSegmentCount = state.segmentCount;
}

export function renderPhasePlane() {
  if (!getElement("phase").open) return;
  if (layoutSegmentCount !== state.segmentCount) updateLayout();
  const activePart = getSegments(state.segmentCount).byLeaf[state.activeLeaf];
  for (const { part, circle } of dots) circle.classList.toggle("active", part === activePart);
}

getElement("phase").ontoggle = renderPhasePlane;
