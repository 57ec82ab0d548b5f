// What frame.py packed into the page.

import { byId } from "finedeme/scripts/dom.js";

const ARRAYS = { f4: Float32Array, i4: Int32Array, u1: Uint8Array, u2: Uint16Array };

/** The bytes that an element holds, compressed and in base 64. @param {string} id */
export async function bytesOf(id) {
  const letters = atob(byId(id).textContent ?? "");
  const packed = new Uint8Array(letters.length);
  for (let i = 0; i < letters.length; i++) packed[i] = letters.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** The page's data. @returns {Promise<any>} */
export async function unpack() {
  const bytes = await bytesOf("data");
  const end = bytes.indexOf(0);
  return JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)), (_, value) => {
    if (!value?.$array) return value;
    const array = new ARRAYS[/** @type {keyof ARRAYS} */ (value.$array)](value.length);
    const [target, width] = [new Uint8Array(array.buffer), array.BYTES_PER_ELEMENT];
    let source = end + 1 + value.start;
    for (let plane = 0; plane < width; plane++) {
      for (let i = plane; i < target.length; i += width) target[i] = bytes[source++];
    }
    return array;
  });
}
