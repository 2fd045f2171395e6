// The download buttons, and the commands shown beside them.

import { formatCutCommand, formatSelectCommand } from "command";
import { renderCutout } from "cutout";
import { formatDownloadSize } from "messages";
import { getSegments, savedSegmentCount } from "parts";
import { encodePng } from "png";
import { Raster } from "raster";
import { getElement, imageHeight, imageWidth, leafMap } from "scene";
import { computeLeafMask } from "selection";
import { state } from "state";

const renderers = {
  cutout: (leafMask) => renderCutout(new Raster(imageWidth, imageHeight), leafMask),
  mask: (leafMask) => Uint8Array.from(leafMap, (leaf) => (leafMask[leaf] ? 255 : 0)),
  labels() {
    const { byLeaf } = getSegments(state.segmentCount);
    return Uint16Array.from(leafMap, (leaf) => byLeaf[leaf]?.number ?? 0);
  },
};

async function downloadPng(kind) {
  const stem = document.title.replace(/\.[^.]*$/, "");
  const filename = `${stem}-${kind}${kind === "labels" ? `-${state.segmentCount}` : ""}.png`;
  const samples = renderers[kind](computeLeafMask(state.steps));
  const href = URL.createObjectURL(await encodePng(samples, imageWidth, imageHeight));
  Object.assign(document.createElement("a"), { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function copyCommand() {
  getSelection().selectAllChildren(getElement("command"));
  try {
    await navigator.clipboard.writeText(getElement("command").textContent);
    getElement("copy").textContent = "Copied";
  } catch {
    getElement("copy").textContent = "Press Ctrl+C or ⌘C to copy";
  }
}

/** Wraps each option in a span, so that the browser does not break the line after its dash. */
function showCommand(id, command) {
  const createNode = (textContent, index) =>
    index % 2 ? Object.assign(document.createElement("span"), { textContent }) : textContent;
  getElement(id).replaceChildren(...command.split(/(?<= )(--?[a-z]+)/).map(createNode));
}

export function renderDownloads(leafMask) {
  const isEmpty = !leafMask.includes(1);
  const labelsFitPng = getSegments(state.segmentCount).parts.at(-1).number < 2 ** 16;
  for (const button of getElement("downloads").children) {
    button.disabled = button.value === "labels" ? !labelsFitPng : isEmpty;
  }
  getElement("download-size").textContent = formatDownloadSize(!isEmpty);
  getElement("full-size").hidden = isEmpty;
  showCommand("command", isEmpty ? "" : formatSelectCommand(state.steps));
  getElement("copy").textContent = "Copy the command";
  getElement("custom-cut").hidden = state.segmentCount === savedSegmentCount;
  showCommand("cut-command", formatCutCommand(state.segmentCount));
}

for (const button of getElement("downloads").children)
  button.onclick = () => downloadPng(button.value);
getElement("copy").onclick = copyCommand;
