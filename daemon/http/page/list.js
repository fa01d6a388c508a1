/* The sessions, a page at a time. */
import {ask, byId, chosenSession, count, element, fragmentFor, poll, show} from "./common.js";

const TYPING_MILLISECONDS = 150;
const LONGEST_NAME = 128; /* bytes */

let prefix = "";
let starts = [""]; /* `after`, for each page up to this one */
let next = null;
let watching = new AbortController();

/* The daemon lists what comes after a name, so this makes the last one before `text`. */
function nameBefore(text) {
  const letters = [...text];
  let code = letters.pop().codePointAt(0) - 1;
  if (code >= 0x7f && code < 0xa0) code = 0x7e;
  if (code === 0xdfff) code = 0xd7ff;
  if (code < 0x20) return letters.join("");
  const name = letters.join("") + String.fromCodePoint(code);
  const room = LONGEST_NAME - new TextEncoder().encode(name).length;
  return room >= 4 ? `${name}\u{10ffff}` : name;
}

function newRow(session) {
  const link = Object.assign(element("a"), {href: fragmentFor(session)});
  link.append(element("b", session), element("span", "", "note"));
  const row = element("li");
  row.append(link);
  return row;
}

function markChosen() {
  for (const link of byId("sessions").querySelectorAll("a"))
    link.setAttribute("aria-current", link.firstChild.textContent === chosenSession());
}

/* Rows are kept while the names are, so that focus and clicks survive a refresh. */
function showRows(entries) {
  const rows = byId("sessions").children;
  const isShown = (entry, i) => rows[i].querySelector("b").textContent === entry.session;
  if (rows.length !== entries.length || !entries.every(isShown))
    byId("sessions").replaceChildren(...entries.map(entry => newRow(entry.session)));
  entries.forEach(({learner, n, t}, i) =>
    show(rows[i].querySelector("span"), `${learner} · n = ${count(n)} · t = ${count(t)}`));
  markChosen();
}

async function refresh(signal) {
  const reply = await ask("list", {after: starts.at(-1)}, signal);
  if (!reply.ok) {
    show("list-note", reply.error.message);
    return;
  }
  const entries = reply.sessions.filter(entry => entry.session.startsWith(prefix));
  next = reply.next?.startsWith(prefix) ? reply.next : null;
  showRows(entries);
  show("list-note", entries.length > 0 ? "" : "No sessions to show.");
  show("page-number", `page ${starts.length}`);
  byId("previous").disabled = starts.length === 1;
  byId("next").disabled = next === null;
  byId("pager").hidden = starts.length === 1 && next === null;
  if (!chosenSession() && entries.length > 0) location.replace(fragmentFor(entries[0].session));
}

function turnTo(pages) {
  starts = pages;
  byId("previous").disabled = byId("next").disabled = true;
  byId("sessions").scrollTop = 0;
  watching.abort();
  const {signal} = watching = new AbortController();
  poll(() => refresh(signal), signal);
}

function search() {
  prefix = byId("prefix").value;
  turnTo([prefix && nameBefore(prefix)]);
}

export function watchList() {
  let typing;
  byId("prefix").addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(search, TYPING_MILLISECONDS);
  });
  byId("previous").addEventListener("click", () => turnTo(starts.slice(0, -1)));
  byId("next").addEventListener("click", () => turnTo([...starts, next]));
  addEventListener("hashchange", markChosen);
  search();
}
