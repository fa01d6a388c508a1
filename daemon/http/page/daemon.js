/* Asking the daemon. */

const POLL_MILLISECONDS = 1000;
const PATIENCE_MILLISECONDS = 30000;

/* The response with its `body`, or status 0 if none came. It throws only once `signal` aborts. */
export async function get(path, signal, patience = PATIENCE_MILLISECONDS) {
  try {
    /* fetch refuses a relative address if the page's own has a user name in it. */
    const response = await fetch(new URL(path, location.origin + location.pathname), {
      headers: {"X-Requested-With": "fetch"}, /* so that a wrong token raises no prompt */
      signal: AbortSignal.any([AbortSignal.timeout(patience), ...signal ? [signal] : []]),
    });
    return {status: response.status, headers: response.headers, body: await response.text()};
  } catch {
    return {status: 0, headers: new Headers(), body: "no answer from the daemon"};
  } finally {
    signal?.throwIfAborted();
  }
}

/* A view's reply, with `asOf`, the time at which it was true, and `rest`, the seconds for which
 * the daemon repeats it. A failure that is not a refusal on the wire has a `status` for a code. */
export async function ask(view, parameters, signal) {
  const {status, headers, body} =
    await get(`api/${view}?${new URLSearchParams(parameters)}`, signal);
  if (headers.get("Content-Type") !== "application/json")
    return {ok: false, error: {status, message: body.trim()}};
  const asOf = Date.now() - 1000 * headers.get("Age");
  return {ok: true, ...JSON.parse(body), asOf, rest: Number(headers.get("Rest"))};
}

export async function attempt(step, signal) {
  try {
    await step();
  } catch (error) {
    if (!signal?.aborted) console.error(error);
  }
}

/* A tab that comes back into view need not wait. */
function pause() {
  const over = new AbortController();
  return new Promise(resolve => {
    setTimeout(resolve, POLL_MILLISECONDS);
    document.addEventListener("visibilitychange", resolve, {signal: over.signal});
  }).finally(() => over.abort());
}

/* Runs `step` again and again, except in a hidden tab, until the signal aborts. */
export async function poll(step, signal) {
  while (!signal?.aborted) {
    if (!document.hidden) await attempt(step, signal);
    await pause();
  }
}
