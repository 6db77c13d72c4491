// Makes Pyodide's snapshot compress better. `wasm/src/core/python.ts` undoes the difference.

/** Runs `start`, and also gives the module's memory as it was before any of its code had run. */
export async function withInitialMemory(start) {
  const { instantiate } = WebAssembly;
  let initial;
  WebAssembly.instantiate = async (...args) => {
    const made = await instantiate(...args);
    const exports = made.instance?.exports;
    if (exports?.Py_Initialize) initial = new Uint32Array(exports.memory.buffer).slice();
    return made;
  };
  try {
    return [await start(), initial];
  } finally {
    WebAssembly.instantiate = instantiate;
  }
}

function wipeFreeBlocks(heap) {
  const top = heap._sbrk(0);
  const blocks = [];
  for (const size of [65_536, 4096, 256, 24]) {
    for (let block = 0; block + size <= top; ) {
      block = heap._malloc(size);
      heap.HEAPU8.fill(0, block, block + size);
      blocks.push(block);
    }
  }
  for (const block of blocks) heap._free(block);
}

/** The snapshot as its difference (XOR) from the initial memory, which the wasm file already brings. */
export function compactSnapshot(pyodide, initial) {
  wipeFreeBlocks(pyodide._module);
  const snapshot = pyodide.makeMemorySnapshot();
  const heap = new Uint32Array(snapshot.buffer, new DataView(snapshot.buffer).getUint32(4, true));
  for (let word = 0; word < initial.length; word++) heap[word] ^= initial[word];
  return snapshot;
}
