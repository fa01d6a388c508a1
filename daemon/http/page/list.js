/* The sessions, a page at a time. */
import {ask, poll} from "./daemon.js";
import {byId, element, named, show} from "./dom.js";
import {count} from "./numbers.js";
import {follow, fragmentWith, move, place} from "./place.js";
import {noteTime} from "./status.js";

const TYPING_MILLISECONDS = 150;
const LONGEST_NAME = 128; /* bytes */

let query = {}; /* {search, state, after} */
let page = null; /* the reply to it */
let wanted = null; /* a session that the list has yet to bring into view */
let watching = new AbortController();

/* The daemon lists only forwards, so this maps each page's `after` to that of the page before. */
const earlierPages = new Map();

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

/* ---- Rows ---- */

const rows = () => [...byId("sessions").children];

function newRow(session) {
  const link = element("a", "", element("b", "", named(session)), element("span", "note"));
  return Object.assign(element("li", "", link), {session});
}

function linkRows() {
  for (const {session, firstChild: link} of rows()) {
    link.href = fragmentWith({session});
    link.setAttribute("aria-current", session === place().session);
  }
}

/* A row that stays is never moved, so that it keeps the focus. One that goes passes it on. */
function showRows(entries) {
  const list = byId("sessions"), names = new Set(entries.map(entry => entry.session));
  const focused = rows().findIndex(row => row.contains(document.activeElement));
  for (const row of rows())
    if (!names.has(row.session)) row.remove();
  entries.forEach(({session, learner, n, t, state}, i) => {
    if (list.children[i]?.session !== session)
      list.insertBefore(newRow(session), list.children[i] ?? null);
    show(list.children[i].querySelector(".note"),
      state ? element("span", `state ${state}`, state) : `${learner} · `,
      `n\u00a0=\u00a0${count(n)} · t\u00a0=\u00a0${count(t)}`);
  });
  linkRows();
  if (focused >= 0 && !list.contains(document.activeElement))
    ((list.children[focused] ?? list.lastChild)?.firstChild ?? byId("search")).focus();
}

/* ---- Pages ---- */

function emptyNote({search, state, after}) {
  const what = `${after ? "more " : ""}${state ? `monitors in ${state}` : "sessions"}`;
  return search ? [`No ${what} match “`, named(search), "”."] : `No ${what}.`;
}

/* A button that is `disabled` would lose the focus. */
function showPager() {
  const isFirst = !query.after, isLast = !page.next;
  show("previous", isFirst || earlierPages.has(query.after) ? "Previous" : "First");
  byId("previous").setAttribute("aria-disabled", isFirst);
  byId("next").setAttribute("aria-disabled", isLast);
  byId("pager").hidden = isFirst && isLast && !byId("pager").contains(document.activeElement);
}

function bringIntoView() {
  const session = wanted, list = byId("sessions");
  const row = rows().find(row => row.session === session);
  wanted = null;
  if (row) {
    const lowest = row.offsetTop + row.offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), row.offsetTop);
  } else if (session && page.next && place().after === undefined && !query.search && !query.state) {
    move({after: nameBefore(session)}, "replace");
  }
}

async function refresh(signal) {
  const reply = await ask("list", query, signal);
  if (!reply.ok && reply.error.status !== 400) {
    show("list-note", reply.error.code && reply.error.message);
    if (!page) showRows([]);
    return;
  }
  /* Text that no name could hold matches none. */
  page = reply.ok ? reply : {sessions: [], asOf: Date.now()};
  noteTime("list", page.asOf);
  showRows(page.sessions);
  show("list-note", page.sessions.length === 0 && emptyNote(query));
  showPager();
  bringIntoView();
  if (!place().session && page?.sessions.length > 0)
    move({session: page.sessions[0].session}, "replace");
}

function turnTo(next) {
  if (next.search !== query.search) byId("search").value = next.search;
  if (next.search !== query.search || next.state !== query.state) earlierPages.clear();
  byId("alarms").checked = Boolean(next.state);
  byId("sessions").scrollTop = 0;
  [query, page] = [next, null];
  watching.abort();
  const {signal} = watching = new AbortController();
  poll(() => refresh(signal), signal);
}

function onMove({session, search = "", state = "", after = ""}) {
  wanted = session;
  linkRows();
  if (search !== query.search || state !== query.state || after !== query.after)
    turnTo({search, state, after});
  else if (page)
    bringIntoView();
}

export function watchList() {
  let typing;
  byId("search").addEventListener("input", ({target}) => {
    clearTimeout(typing);
    typing = setTimeout(() => move({search: target.value || undefined, after: ""}, "replace"),
      TYPING_MILLISECONDS);
  });
  byId("alarms").addEventListener("change", ({target}) =>
    move({state: target.checked ? "alarm" : undefined, after: ""}));
  byId("previous").addEventListener("click", () => {
    if (query.after) move({after: earlierPages.get(query.after) ?? ""});
  });
  byId("next").addEventListener("click", () => {
    if (!page?.next) return;
    earlierPages.set(page.next, query.after);
    move({after: page.next});
  });
  follow(onMove);
}
