/* Asking the daemon, and putting its answers on the page. Names only ever become text nodes. */

const POLL_MILLISECONDS = 1000;

export const byId = id => document.getElementById(id);

/* Text that is unchanged is left alone, so that it can be selected. */
export function show(target, text) {
  const node = typeof target === "string" ? byId(target) : target;
  if (node.textContent !== text) node.textContent = text;
}

export function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), {textContent: text, className});
}

export const count = value => value.toLocaleString("en-US");

export function number(value, digits = 5) {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e9))
    return Number(value.toPrecision(Math.min(digits, 3))).toExponential().replace("+", "");
  return size >= 10 ** digits ? count(Math.round(value))
    : value.toLocaleString("en-US", {maximumSignificantDigits: digits});
}

/* fetch refuses a relative address if the page's own has a user name in it. */
export function get(path, signal) {
  return fetch(new URL(path, location.origin + location.pathname), {signal});
}

/* A view's reply, with `rest`: the seconds for which the daemon will repeat it. */
export async function ask(view, parameters, signal) {
  const response = await get(`api/${view}?${new URLSearchParams(parameters)}`, signal);
  if (response.headers.get("Content-Type") !== "application/json")
    return {ok: false, error: {message: (await response.text()).trim()}};
  return {...await response.json(), rest: Number(response.headers.get("Rest"))};
}

/* A step that gets no answer leaves the page as it is: the header says when the daemon has gone. */
export async function attempt(step, signal) {
  try {
    await step();
  } catch (error) {
    if (!signal?.aborted) console.warn(error);
  }
}

/* Runs `step` again and again, except in a hidden tab, until the signal aborts. */
export async function poll(step, signal) {
  while (!signal?.aborted) {
    if (!document.hidden) await attempt(step, signal);
    await new Promise(resolve => setTimeout(resolve, POLL_MILLISECONDS));
  }
}

/* The chosen session is kept in the fragment, so that it can be linked to. */
export const fragmentFor = session => `#${new URLSearchParams({session})}`;
export const chosenSession = () => new URLSearchParams(location.hash.slice(1)).get("session");
