// The photo and the leaf map resampled to one display size, with tint and outline drawing.

import { imageHeight, imageWidth, leafMap, resamplePhoto } from "scene";

const HALO_COLOUR = [16, 16, 22];

export class Raster {
  constructor(width, height) {
    Object.assign(this, { width, height, photo: resamplePhoto(width, height) });
    const labels = new Int32Array(width * height);
    const pairs = [];
    for (let y = 0, index = 0; y < height; y++) {
      const rowOffset = Math.floor(((y + 0.5) * imageHeight) / height) * imageWidth;
      for (let x = 0; x < width; x++, index++) {
        labels[index] = leafMap[rowOffset + Math.floor(((x + 0.5) * imageWidth) / width)];
        if (x && labels[index - 1] !== labels[index]) pairs.push(index - 1, index);
        if (y && labels[index - width] !== labels[index]) pairs.push(index - width, index);
      }
    }
    this.leafMap = labels;
    /** Flat list of index pairs of adjacent pixels that belong to different leaves. */
    this.borderPairs = pairs;
  }

  /** Returns the photo blended with each leaf's [red, green, blue, opacity]. */
  applyTints(tints) {
    const pixels = this.photo.slice();
    for (let index = 0; index < this.leafMap.length; index++) {
      const tint = tints[this.leafMap[index]];
      for (let channel = 0; tint && channel < 3; channel++) {
        pixels[4 * index + channel] += (tint[channel] - pixels[4 * index + channel]) * tint[3];
      }
    }
    return pixels;
  }

  /** Outlines groups of leaves. A dark halo keeps the light line visible on any colour. */
  drawOutline(pixels, getGroup, colour, thickness) {
    const { borderPairs, leafMap: labels } = this;
    const outline = [];
    for (let k = 0; k < borderPairs.length; k += 2) {
      const [first, second] = [borderPairs[k], borderPairs[k + 1]];
      if (getGroup(labels[first]) !== getGroup(labels[second])) outline.push(second);
    }
    for (const index of outline) this.#fillSquare(pixels, index, HALO_COLOUR, thickness + 2);
    for (const index of outline) this.#fillSquare(pixels, index, colour, thickness);
  }

  drawToCanvas(canvas, pixels) {
    const { width, height } = this;
    Object.assign(canvas, { width, height });
    canvas.getContext("2d").putImageData(new ImageData(pixels, width, height), 0, 0);
  }

  #fillSquare(pixels, centreIndex, [red, green, blue], size) {
    const left = (centreIndex % this.width) - (size >> 1);
    const top = Math.floor(centreIndex / this.width) - (size >> 1);
    for (let y = Math.max(top, 0); y < Math.min(top + size, this.height); y++) {
      for (let x = Math.max(left, 0); x < Math.min(left + size, this.width); x++) {
        const offset = 4 * (y * this.width + x);
        pixels[offset] = red;
        pixels[offset + 1] = green;
        pixels[offset + 2] = blue;
        pixels[offset + 3] = 255;
      }
    }
  }
}
