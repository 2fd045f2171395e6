// An approximate cut-out that unmixes the edge pixels. `figureground select` does the full matting.

const EDGE_RADIUS = 2;
const SAMPLE_OFFSETS = [-6, -3, 0, 3, 6];

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/** Returns the mean colour, variance and sample count near a pixel: [background, foreground]. */
function computeLocalStatistics({ width, height, photo, leafMap }, getMask, index) {
  const sums = [new Float64Array(5), new Float64Array(5)];
  for (const dy of SAMPLE_OFFSETS) {
    for (const dx of SAMPLE_OFFSETS) {
      const [x, y] = [(index % width) + dx, Math.floor(index / width) + dy];
      const sample = y * width + x;
      if (x < 0 || y < 0 || x >= width || y >= height) continue;
      if (leafMap[sample] < 0 || sample === index) continue;
      const sum = sums[getMask(sample)];
      for (let channel = 0; channel < 3; channel++) {
        sum[channel] += photo[4 * sample + channel];
        sum[3] += photo[4 * sample + channel] ** 2;
      }
      sum[4]++;
    }
  }
  return sums.map(([red, green, blue, squares, count]) => {
    const mean = [red / count, green / count, blue / count];
    return { mean, variance: squares / count - dot(mean, mean), count };
  });
}

/** Writes the estimated foreground colour and alpha of pixel `index` into `pixels`. */
function unmixPixel(raster, getMask, index, pixels) {
  const [background, foreground] = computeLocalStatistics(raster, getMask, index);
  if (!background.count || !foreground.count) return;
  const offset = 4 * index;
  const direction = foreground.mean.map((value, channel) => value - background.mean[channel]);
  const residual = background.mean.map((value, channel) => raster.photo[offset + channel] - value);
  const contrast = dot(direction, direction) + 1;
  const coverage = Math.min(Math.max(1.3 * (dot(residual, direction) / contrast) - 0.15, 0), 1);
  // Fall back to the binary mask where the two colour distributions overlap.
  const variance = foreground.variance + background.variance + 20;
  const confidence = 1 / (1 + ((2 * variance) / contrast) ** 2);
  const alpha = confidence * coverage + (1 - confidence) * getMask(index);
  for (let channel = 0; channel < 3; channel++) {
    pixels[offset + channel] = raster.photo[offset + channel] + (1 - alpha) * direction[channel];
  }
  pixels[offset + 3] = alpha * raster.photo[offset + 3];
  if (!pixels[offset + 3]) pixels.fill(0, offset, offset + 3);
}

/** Returns the RGBA pixels of the leaves that are set in `leafMask`. */
export function renderCutout(raster, leafMask) {
  const { borderPairs, leafMap } = raster;
  const getMask = (index) => leafMask[leafMap[index]] ?? 0;
  const pixels = raster.photo.slice();
  const packed = new Uint32Array(pixels.buffer);
  for (let index = 0; index < packed.length; index++) if (!getMask(index)) packed[index] = 0;
  const edgePixels = new Set();
  for (let k = 0; k < borderPairs.length; k += 2) {
    const [first, second] = [borderPairs[k], borderPairs[k + 1]];
    if (getMask(first) === getMask(second) || leafMap[first] < 0 || leafMap[second] < 0) continue;
    for (let step = -EDGE_RADIUS; step < EDGE_RADIUS; step++) {
      edgePixels.add(second + step * (second - first));
    }
  }
  for (const index of edgePixels)
    if (leafMap[index] >= 0) unmixPixel(raster, getMask, index, pixels);
  return pixels;
}
