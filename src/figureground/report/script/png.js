// A PNG encoder. A canvas cannot export 16-bit samples, and alters values by premultiplying alpha.

import { transformBytes } from "scene";

const SIGNATURE = Uint8Array.of(137, 80, 78, 71, 13, 10, 26, 10);
const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  return crc;
});

const encodeUint32 = (value) => Uint8Array.of(value >>> 24, value >>> 16, value >>> 8, value);
const updateCrc = (crc, byte) => CRC_TABLE[(crc ^ byte) & 255] ^ (crc >>> 8);

function encodeChunk(name, content) {
  const type = new TextEncoder().encode(name);
  const crc = ~content.reduce(updateCrc, type.reduce(updateCrc, ~0));
  return [encodeUint32(content.length), type, content, encodeUint32(crc)];
}

/** The length of `samples` selects greyscale or RGBA, and its element type 8 or 16 bits. */
export async function encodePng(samples, width, height) {
  const [sampleSize, rowLength] = [samples.BYTES_PER_ELEMENT, samples.length / height];
  const scanlines = new Uint8Array(height + sampleSize * samples.length);
  for (let index = 0, offset = 0; index < samples.length; index++) {
    if (index % rowLength === 0) offset++; // filter type 0 (none)
    if (sampleSize === 2) scanlines[offset++] = samples[index] >> 8;
    scanlines[offset++] = samples[index];
  }
  const format = [8 * sampleSize, rowLength === width ? 0 : 6, 0, 0, 0];
  const header = Uint8Array.of(...encodeUint32(width), ...encodeUint32(height), ...format);
  const compressed = await transformBytes(new CompressionStream("deflate"), scanlines);
  const chunks = [
    ...encodeChunk("IHDR", header),
    ...encodeChunk("IDAT", new Uint8Array(compressed)),
    ...encodeChunk("IEND", new Uint8Array()),
  ];
  return new Blob([SIGNATURE, ...chunks], { type: "image/png" });
}
