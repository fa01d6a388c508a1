/* The chosen session: its stats every second, and its picture as often as the daemon allows.
 *
 * Each script in views/ fills the template of its name, with showStats(stats) and
 * showPicture(picture, stats) if it has them. The first on the page gives the answer in words: its
 * headline(stats, picture) and detail(stats, picture) return parts for `show`, and its
 * mood(stats, picture), if any, the class that colours them. */
import {eraseCharts} from "./charts.js";
import {ask, attempt, poll} from "./daemon.js";
import {byId, element, named, show, showNotice} from "./dom.js";
import {count, duration, number} from "./numbers.js";
import {follow} from "./place.js";
import {OLD_SECONDS, noteTime} from "./status.js";
import * as blend from "./views/blend.js";
import * as correlation from "./views/correlation.js";
import * as monitor from "./views/monitor.js";
import * as prediction from "./views/prediction.js";
import * as theory from "./views/theory.js";
import {showWelcome} from "./welcome.js";

const COSTLY_SECONDS = 2.5;
const IDLE_SECONDS = 60;

let chosen = null; /* {session, stop, wasShown, wasCutOff} */
/* One instance of it: {stats, idleSince, views, picture, whyNotDrawn, isDrawing}. */
let shown = null;

function viewsFor({learner, space, center}) {
  if (learner === "monitor") return {monitor};
  if (learner === "blend" || (learner === "eg" && space === "classical")) return {blend, theory};
  return center ? {correlation, theory, prediction} : {prediction, theory};
}

const needsPicture = ({stats, views}) => stats.t > 0 && views.some(view => view.showPicture);

/* Such a picture would otherwise pass for live for a moment after each drawing. */
const lags = ({stats, picture}) => picture?.rest >= COSTLY_SECONDS && picture.t !== stats.t;

/* ---- Showing ---- */

function showSettings({learner, space, n, k, seed, want, scale, center, ...tuning}) {
  const settings = Object.entries({n, ...(k > 1 && {k}), ...tuning}).map(([name, value]) =>
    `${name} = ${typeof value === "number" ? number(value) : value}`);
  const words = [learner, space === "real" || ["monitor", "blend"].includes(learner) ? "" : space,
    center && "centred", scale && "scaled", ...settings];
  show("settings", words.filter(Boolean).map(word => element("li", "", word)));
}

function clear() {
  shown = null;
  eraseCharts();
  byId("views").replaceChildren();
  byId("session").hidden = true;
  noteTime("stats", undefined);
  noteTime("picture", undefined);
}

function begin(stats) {
  clear();
  const views = viewsFor(stats.config);
  shown = {stats, views: Object.values(views)};
  show("name", named(chosen.session));
  showSettings(stats.config);
  for (const name of Object.keys(views))
    byId("views").append(byId(`${name}-view`).content.cloneNode(true));
  byId("views").className = "undrawn";
  byId("session").hidden = false;
}

/* A monitor whose feed has died stays "normal". The page knows only how long it has watched. */
function idleNote({stats, idleSince}) {
  const seconds = (stats.asOf - idleSince) / 1000;
  return seconds >= IDLE_SECONDS && ` No trial has come for at least ${duration(seconds)}.`;
}

function asOfNote({stats, picture, whyNotDrawn}) {
  if (!picture) return !needsPicture(shown) && stats.t > 0 && `As of trial ${count(stats.t)}.`;
  const age = (Date.now() - picture.asOf) / 1000, asOf = `As of trial ${count(picture.t)}`;
  if (picture.t === stats.t || !(whyNotDrawn || lags(shown) || age >= OLD_SECONDS))
    return `${asOf}.`;
  return [`${asOf}, ${duration(age)} ago.`, whyNotDrawn ? ` Not drawn again: ${whyNotDrawn}.`
    : lags(shown) && ` It is costly to draw, so the daemon waits ${duration(picture.rest)}.`];
}

function showAnswer() {
  const {stats, picture, whyNotDrawn, views: [view]} = shown;
  if (picture?.t === stats.t) picture.asOf = Math.max(picture.asOf, stats.asOf);
  noteTime("picture", picture?.asOf, lags(shown));
  const isReady = picture || !view.showPicture;
  show("headline", isReady ? view.headline(stats, picture) : stats.t === 0 ? "No trials yet."
    : whyNotDrawn ? `Not drawn: ${whyNotDrawn}.` : "Drawing…");
  show("detail", view.detail?.(stats, picture));
  show("as-of", asOfNote(shown), idleNote(shown));
  byId("answer").className = (isReady && view.mood?.(stats, picture)) || "";
}

function showStats() {
  byId("views").hidden = shown.stats.t === 0;
  for (const view of shown.views) view.showStats?.(shown.stats);
}

function showPicture() {
  byId("views").className = "";
  for (const view of shown.views) view.showPicture?.(shown.picture, shown.stats);
}

/* ---- Asking ---- */

const isCutOff = ({status}) => status === 0 || status === 401;

/* The daemon refuses if the session is no longer that instance, so two are never mixed. */
async function refreshPicture(instance, signal) {
  const {session, instance: id} = instance.stats;
  const reply = await ask("picture", {session, instance: id}, signal);
  if (instance !== shown || ["conflict", "not_found"].includes(reply.error?.code)) return;
  /* A drawing may outlast its request. If the daemon is out of reach, the warning says so. */
  shown.whyNotDrawn = isCutOff(reply.error ?? {}) ? undefined : reply.error?.message;
  if (reply.ok && reply.t > 0 && reply.t !== shown.picture?.t) {
    shown.picture = reply;
    showPicture();
  }
  showAnswer();
}

/* The stats do not wait for a picture, and a session that has learned nothing needs no new one. */
async function drawMeanwhile(instance, signal) {
  if (instance.isDrawing || !needsPicture(instance) || instance.stats.t === instance.picture?.t)
    return;
  instance.isDrawing = true;
  await attempt(() => refreshPicture(instance, signal), signal);
  instance.isDrawing = false;
}

function showRefusal({code, status, message}) {
  const name = named(chosen.session);
  if (code !== "not_found") {
    chosen.wasCutOff = true;
    /* The warning above already says that the daemon is out of reach. */
    showNotice(isCutOff({status}) ? "" : ["Cannot read ", name, `: ${message}`]);
    return;
  }
  clear();
  if (!chosen.wasShown) showNotice("There is no session ", name, ".");
  else if (!chosen.wasCutOff) showNotice("Session ", name, " was deleted.");
  else showNotice("Session ", name, " was deleted, or the daemon has restarted without it.");
}

/* A store that is restored from a backup keeps its instances, but goes back in time. */
const continues = (earlier, stats) => stats.instance === earlier?.instance &&
  (stats.t > earlier.t || (stats.t === earlier.t && stats.total_loss === earlier.total_loss));

async function refreshStats(signal) {
  const stats = await ask("stats", {session: chosen.session}, signal);
  if (!stats.ok) {
    showRefusal(stats.error);
    return;
  }
  Object.assign(chosen, {wasShown: true, wasCutOff: false});
  showNotice();
  const earlier = shown?.stats, isNew = !continues(earlier, stats);
  if (isNew) begin(stats);
  shown.stats = stats;
  if (isNew || stats.t !== earlier.t) shown.idleSince = stats.asOf;
  if (isNew || stats.t !== earlier.t || stats.state !== earlier.state) showStats();
  noteTime("stats", stats.asOf);
  showAnswer();
  drawMeanwhile(shown, signal);
}

function choose({session}) {
  if (chosen && session === chosen.session) return;
  chosen?.stop.abort();
  chosen = {session, stop: new AbortController()};
  const {signal} = chosen.stop;
  document.title = session ? `${session} · matlunch` : "matlunch";
  clear();
  showNotice(session && ["Waiting for ", named(session), "…"]);
  poll(() => (session ? refreshStats : showWelcome)(signal), signal);
}

export function watchChosenSession() {
  follow(choose);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    if (shown) showStats();
    if (shown?.picture) showPicture();
  });
}
