/* Whether the page is live. Each part of it reports when its figures were last known to be true,
 * and a clock judges them, so a request that never returns is noticed like one that fails. */
import {byId, joined, show} from "./dom.js";
import {duration} from "./numbers.js";

export const OLD_SECONDS = 4;
const TICK_MILLISECONDS = 250;

const PARTS = {
  load: {words: "the daemon's figures", selector: "#load"},
  list: {words: "the list", selector: "#sessions"},
  stats: {words: "the session's figures", selector: "#session"},
  picture: {words: "the picture", selector: ".drawn"},
};

const reports = new Map();
let trouble = null;

/* `asOf` is undefined for a part that shows nothing. One that `lags` is old at any age. */
export function noteTime(part, asOf, lags = false) {
  reports.set(part, {asOf, lags});
  judge();
}

/* What ails the daemon as a whole, or null: {label, text, isCutOff, needsToken}. */
export function noteTrouble(found) {
  trouble = found;
  judge();
}

const ageOf = part => (Date.now() - reports.get(part)?.asOf) / 1000;
const isOld = part =>
  ageOf(part) >= (trouble?.isCutOff || reports.get(part)?.lags ? 0 : OLD_SECONDS);

function agesInWords(old) {
  if (old.includes("load")) {
    const age = ageOf(old.includes("stats") && ageOf("stats") > ageOf("load") ? "stats" : "load");
    const isPictureOlder = ageOf("picture") > age + OLD_SECONDS;
    const picture = isPictureOlder ? `, and the picture ${duration(ageOf("picture"))}` : "";
    return `These figures are ${duration(age)} old${picture}.`;
  }
  const ages = old.map(part => `${PARTS[part].words}, ${duration(ageOf(part))} old`);
  return old.length > 0 && ["Not live: ", joined(ages, "; "), "."];
}

function judge() {
  const old = Object.keys(PARTS).filter(isOld);
  for (const [part, {selector}] of Object.entries(PARTS))
    for (const node of document.querySelectorAll(selector))
      node.classList.toggle("old", old.includes(part));

  const isLive = !trouble && old.length === 0 && reports.has("load");
  show("link", trouble?.label ?? (isLive ? "live" : old.length > 0 ? "behind" : "connecting"));
  byId("link").classList.toggle("well", isLive);
  show("trouble", trouble?.text);
  show("ages", agesInWords(old));
  byId("sign-in").hidden = !trouble?.needsToken;
  byId("warning").hidden = !trouble && old.length === 0;
}

export function watchStatus() {
  byId("sign-in").addEventListener("click", () => location.reload());
  document.addEventListener("visibilitychange", judge);
  setInterval(judge, TICK_MILLISECONDS);
}
