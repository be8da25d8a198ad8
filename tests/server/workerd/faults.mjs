// The faults that a test has asked for, and their effect on one call to a binding.
const FIELDS = "target when error stall_ms gate times skip tag matching".split(" ");

let faults = [];

export function addFault(fault) {
  const unknown = Object.keys(fault).find((field) => !FIELDS.includes(field));
  if (unknown) throw new Error(`A fault has no field ${unknown}. It has: ${FIELDS}`);
  // A null field is an absent one, except that null times are always.
  const given = Object.entries(fault).filter(([name, value]) => value !== null || name === "times");
  faults.push({ target: "d1", when: "before", times: 1, skip: 0, ...Object.fromEntries(given) });
}

export function openGate(gate) {
  for (const fault of faults) if (fault.gate === gate) fault.gate = undefined;
}

/** Later calls go unharmed, and those at a gate stay there. */
export function spareLaterCalls() {
  for (const fault of faults) fault.times = 0;
}

export function clearFaults() {
  for (const fault of faults) fault.gate = undefined;
  faults = [];
}

/** Uses up the first fault that fits a call. `texts` is what `matching` is looked for in. */
export function takeFault(target, tag, texts) {
  const fault = faults.find(
    (fault) =>
      fault.target === target &&
      fault.times !== 0 &&
      (fault.tag === undefined || fault.tag === tag) &&
      (fault.matching === undefined || texts.some((text) => `${text}`.includes(fault.matching))),
  );
  if (!fault || fault.skip-- > 0) return undefined;
  if (fault.times !== null) fault.times--;
  return fault;
}

async function strike(fault) {
  if (fault.stall_ms) await scheduler.wait(fault.stall_ms);
  // Polled, since workerd drops a request that waits only on another request's promise.
  while (fault.gate !== undefined) await scheduler.wait(5);
  if (fault.error !== undefined) throw new Error(fault.error);
}

/** Makes the call under the fault, if there is one, and notes in `record` how it ended. */
export async function suffer(fault, record, call) {
  try {
    if (fault?.when === "before") await strike(fault);
    const result = await call();
    if (fault?.when === "after") await strike(fault);
    return result;
  } catch (error) {
    record.error = error.message;
    throw error;
  } finally {
    record.done = true;
  }
}
