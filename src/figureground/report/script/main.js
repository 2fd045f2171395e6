// Entry point. Renders the whole page from the state after every change.

import { renderDownloads } from "downloads";
import { renderButtons } from "interaction";
import * as messages from "messages";
import { renderPhasePlane } from "phase_plane";
import { getElement, isVolume } from "scene";
import { computeLeafMask } from "selection";
import { renderSlider } from "slider";
import { getPart, state, updateState } from "state";
import { renderViewer } from "viewer";

/** Button groups, by the state key that they set. */
const toggleGroups = { view: getElement("views"), backdrop: getElement("backdrops") };

function renderPage() {
  const leafMask = computeLeafMask(state.steps);
  for (const [key, { children }] of Object.entries(toggleGroups)) {
    for (const button of children) button.setAttribute("aria-pressed", button.value === state[key]);
  }
  toggleGroups.backdrop.hidden = state.view !== "cutout";
  getElement("caption").textContent = messages.captions[state.view];
  getElement("part-info").textContent = messages.formatPart(getPart(state.activeLeaf), leafMask);
  getElement("selection-info").textContent = messages.formatSelection(leafMask);
  renderButtons(leafMask);
  renderSlider();
  renderDownloads(leafMask);
  renderPhasePlane();
  renderViewer(leafMask);
}

for (const [key, { children }] of Object.entries(toggleGroups)) {
  for (const button of children) button.onclick = () => updateState({ [key]: button.value });
}
getElement("summary").textContent = messages.summary;
Object.assign(getElement("slice"), { textContent: messages.sliceNotice, hidden: !isVolume });

addEventListener("statechange", renderPage);
addEventListener("pageshow", renderPage);
new ResizeObserver(renderPage).observe(getElement("viewport"));
renderPage();
