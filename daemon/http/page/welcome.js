/* The page when no session is chosen, which says how to make one on this daemon. */
import {ask} from "./daemon.js";
import {element, showNotice} from "./dom.js";
import {place} from "./place.js";

const REACHED_BY_DEFAULT = ["127.0.0.1", "0.0.0.0", "::"];

const quoted = word => /^[\w/.:@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

function flagsFor({host, port, socket, needs_token}) {
  const door = !port ? ["--socket", socket ?? "PATH"]
    : [...REACHED_BY_DEFAULT.includes(host) ? [] : ["--host", host], "--port", port];
  return [...door, ...needs_token ? ["--token-file", "TOKEN_FILE"] : []].map(quoted).join(" ");
}

export async function showWelcome(signal) {
  const doors = await ask("doors", {}, signal), {search, state, after} = place();
  if (search || state || after)
    showNotice("No session is chosen.");
  else if (doors.ok)
    showNotice("No session yet. To make one, run this on the daemon's machine:",
      element("code", "", `matlunch stream FILE --learner pca ${flagsFor(doors)}`));
}
