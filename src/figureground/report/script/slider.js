// The controls for the number of segments.

import { formatCount } from "messages";
import { maxSegmentCount, minSegmentCount, savedSegmentCount } from "parts";
import { getElement } from "scene";
import { isSegmentView, state, updateState } from "state";

// Few, roughly logarithmic stops, so that each one is reachable on a touch screen.
const PRESETS = [
  1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 75, 100, 150, 200, 300, 500, 1000, 3000,
];
const presets = PRESETS.filter((count) => minSegmentCount < count && count < maxSegmentCount);
const stops = [...new Set([minSegmentCount, ...presets, savedSegmentCount, maxSegmentCount])];
stops.sort((a, b) => a - b);
const [slider, countInput, savedButton] = ["slider", "count", "saved"].map(getElement);

function setSegmentCount(requested) {
  const clamped = Math.min(Math.max(Math.round(requested), minSegmentCount), maxSegmentCount);
  const segmentCount = requested === savedSegmentCount ? requested : clamped || state.segmentCount;
  updateState({ segmentCount });
}

export function renderSlider() {
  const { segmentCount } = state;
  getElement("cut-controls").hidden = !isSegmentView();
  slider.value = stops.findLastIndex((stop) => stop <= segmentCount);
  slider.setAttribute("aria-valuetext", formatCount(segmentCount, "segment"));
  countInput.value = segmentCount;
  getElement("decrement").disabled = segmentCount <= minSegmentCount;
  getElement("increment").disabled = segmentCount >= maxSegmentCount;
  getElement("unsaved").hidden = segmentCount === savedSegmentCount;
}

slider.max = stops.length - 1;
slider.oninput = () => setSegmentCount(stops[slider.value]);
countInput.onchange = () => setSegmentCount(countInput.valueAsNumber);
getElement("decrement").onclick = () => setSegmentCount(state.segmentCount - 1);
getElement("increment").onclick = () => setSegmentCount(state.segmentCount + 1);
savedButton.onclick = () => setSegmentCount(savedSegmentCount);
savedButton.textContent = `${savedSegmentCount} saved`;
savedButton.style.setProperty(
  "--fraction",
  stops.indexOf(savedSegmentCount) / (stops.length - 1 || 1),
);
