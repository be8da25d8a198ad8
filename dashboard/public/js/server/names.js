// What can be told from a lease's name alone.

/**
 * The directories above a name, from the top.
 * @param {string} name
 */
export const directoriesAbove = (name) =>
  [...name.slice(0, -1).matchAll(/\//g)].map(({ index }) => name.slice(0, index + 1));

/**
 * The queue and id that a name has if it is a task.
 * @param {string} name
 */
export function asTask(name) {
  const queue = directoriesAbove(name).at(-1);
  return queue && !name.endsWith("/") ? { queue, id: name.slice(queue.length) } : null;
}
