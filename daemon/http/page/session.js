/* The chosen session: its totals every second, and its picture as often as the daemon allows. */
import {ask, attempt, byId, chosenSession, count, element, number, poll, show} from "./common.js";
import {plotHeat} from "./heat.js";
import {erase, plotRegret, plotSpectrum, plotWeights} from "./plots.js";

const WORDS = {
  density: {
    spectrum: "Spectrum",
    spectrumNote: "The density's eigenvalues, largest first.",
    map: "Density",
    mapNote: "The learner's next prediction.",
  },
  weights: {
    spectrum: "Spectrum",
    spectrumNote: "The weights, largest first.",
    map: "Weights",
    mapNote: "The learner's next prediction: the diagonal of its density.",
  },
  direction: {
    spectrum: "Spread of the direction",
    spectrumNote: "This learner forms no spectrum. These are u's squared entries, largest first.",
    map: "Direction",
    mapNote: "The learner's next prediction is uu*, for one drawn direction u.",
  },
};

/* The watch in progress: {session, signal, stats, picture, isDrawing}. */
let watch = null;
let watching = new AbortController();

function showNotice(text) {
  show("notice", text);
  byId("notice").hidden = !text;
}

/* ---- Totals ---- */

function showSettings({learner, space, n, k, seed, want, ...tuning}) {
  const settings = Object.entries({n, ...(k > 1 && {k}), ...tuning}).map(([name, value]) =>
    `${name} = ${typeof value === "number" ? number(value) : value}`);
  byId("settings").replaceChildren(...[learner, space, ...settings].map(s => element("li", s)));
}

function showStats(stats) {
  show("t", count(stats.t));
  for (const total of ["total_loss", "best_loss", "regret", "bound"])
    show(total, stats[total] === null ? "none" : number(stats[total]));
  show("regret-note", `Against ${stats.comparator}.`);
  plotRegret(byId("regret-plot"), stats.history);
}

/* A name may be deleted and opened again with other settings. */
function beginSession({config}) {
  show("name", watch.session);
  showSettings(config);
  watch.picture = null;
  showBlank("Drawing…");
}

async function refreshStats({session, signal}) {
  const reply = await ask("stats", {session}, signal);
  showNotice(reply.ok ? "" : reply.error.message);
  if (!reply.ok) {
    if (reply.error.code === "not_found") watch.stats = null;
    byId("session").hidden = !watch.stats;
    return;
  }
  const earlier = watch.stats;
  const isNew = JSON.stringify(reply.config) !== JSON.stringify(earlier?.config);
  watch.stats = reply;
  byId("session").hidden = false;
  if (isNew) beginSession(reply);
  if (isNew || reply.t !== earlier.t) showStats(reply);
  drawMeanwhile(watch);
}

/* ---- The picture ---- */

function showBlank(reason) {
  for (const panel of ["spectrum", "map"]) {
    show(`${panel}-title`, WORDS.density[panel]);
    show(`${panel}-note`, reason);
    erase(byId(`${panel}-plot`));
  }
  show("age", "");
}

function reductionNote({n, heaviest, heat_map}) {
  const shown = (heaviest?.name ?? heat_map.first).length, run = count(Math.ceil(n / shown));
  if (shown === n) return "";
  return heaviest ? ` These are the ${shown} heaviest of ${count(n)}.`
    : ` Each cell is the strongest entry in a block of up to ${run} × ${run}.`;
}

function showPicture(picture, config) {
  const words = WORDS[picture.field];
  show("spectrum-title", words.spectrum);
  show("spectrum-note", words.spectrumNote);
  show("map-title", words.map);
  const modulus = config.space === "complex" ? " Complex entries are shown by modulus." : "";
  show("map-note", words.mapNote + reductionNote(picture) + modulus);
  const pace = picture.rest < 2 ? ""
    : ` It is costly to draw, so the daemon waits ${count(Math.round(picture.rest))} s each time.`;
  show("age", `The prediction is shown as it was after trial ${count(picture.t)}.${pace}`);
  plotSpectrum(byId("spectrum-plot"), picture);
  (picture.heaviest ? plotWeights : plotHeat)(byId("map-plot"), picture);
}

async function refreshPicture({session, signal}) {
  const reply = await ask("picture", {session}, signal);
  const config = watch.stats?.config;
  if (!reply.ok && !watch.picture) {
    showBlank(`Not drawn: ${reply.error.message}.`);
  } else if (reply.ok && reply.seed === config?.seed && reply.n === config.n &&
             reply.t !== watch.picture?.t) {
    watch.picture = reply;
    showPicture(reply, config);
  }
}

/* The totals do not wait for a picture, and a session that has learned nothing needs no new one. */
async function drawMeanwhile(watched) {
  if (watched.isDrawing || watched.stats.t === watched.picture?.t) return;
  watched.isDrawing = true;
  await attempt(() => refreshPicture(watched), watched.signal);
  watched.isDrawing = false;
}

/* ---- Choosing ---- */

function choose() {
  watching.abort();
  watching = new AbortController();
  const session = chosenSession();
  watch = {session, signal: watching.signal};
  document.title = session ? `${session} · matlunch` : "matlunch";
  byId("session").hidden = true;
  showNotice(session ? `Waiting for ${session}…`
    : "No session yet. To make one: matlunch stream FILE --learner kt");
  if (session) poll(() => refreshStats(watch), watch.signal);
}

export function watchChosenSession() {
  addEventListener("hashchange", choose);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", choose);
  choose();
}
