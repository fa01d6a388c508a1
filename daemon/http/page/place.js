/* Where the viewer is. It is kept in the fragment, so that a link, a reload and Back restore it.
 *
 *   session  the chosen one
 *   search   text that the listed names hold
 *   state    that of the listed monitors
 *   after    the name before the list's page; if absent, the list goes to the chosen session */

const listeners = [];

export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/* A change to undefined removes that part. */
export function fragmentWith(changes) {
  const parts = Object.entries({...place(), ...changes}).filter(([, text]) => text !== undefined);
  return `#${new URLSearchParams(parts)}`;
}

function announce() {
  for (const listener of listeners) listener(place());
}

/* `how` is "assign", or "replace" for a move that Back should skip. */
export function move(changes, how = "assign") {
  location[how](fragmentWith(changes));
  announce();
}

/* The listener is called now, and at least once after each move. */
export function follow(listener) {
  listeners.push(listener);
  listener(place());
}

addEventListener("hashchange", announce);
