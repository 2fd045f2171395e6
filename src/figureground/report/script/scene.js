// Loads the scene that data.py serialized, and the embedded photo.

export const getElement = (id) => document.getElementById(id);

export async function transformBytes(stream, bytes) {
  return new Response(new Blob([bytes]).stream().pipeThrough(stream)).arrayBuffer();
}

export const scene = JSON.parse(getElement("scene").textContent);
export const { width: imageWidth, height: imageHeight, leaves } = scene;
export const isVolume = scene.shape.length === 3;
export const totalArea = leaves.area.reduce((sum, area) => sum + area, 0);

const compressed = Uint8Array.from(atob(scene.leafMap), (character) => character.charCodeAt(0));
/** The leaf index of each pixel in row-major order; -1 outside the mask. */
export const leafMap = new Int32Array(
  await transformBytes(new DecompressionStream("deflate"), compressed),
);

const photo = getElement("photo");
if (!photo.complete) await new Promise((resolve) => photo.addEventListener("load", resolve));

/** Returns the photo's RGBA pixels at the given size. */
export function resamplePhoto(width, height) {
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  context.imageSmoothingQuality = "high";
  context.drawImage(photo, 0, 0, width, height);
  return context.getImageData(0, 0, width, height).data;
}
