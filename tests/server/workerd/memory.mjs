// Notes each Wasm instance as it is made, so it must be imported before the Worker.
const instances = [];

WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
  construct(Instance, args) {
    instances.push(new Instance(...args));
    return instances.at(-1);
  },
});

/** More than one instance means that a panic restarted the Worker. */
export function memory() {
  return {
    wasm_bytes: instances.at(-1).exports.memory.buffer.byteLength,
    instances: instances.length,
  };
}
