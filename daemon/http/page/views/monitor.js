/* A monitor: whether it is in alarm, and which sensors it suspects. */
import {countAxis, fittingAxis, plotLines} from "../charts.js";
import {byId, cell, figureCell, joined, nameList, named, row, show} from "../dom.js";
import {count, counted, number} from "../numbers.js";

const KEPT_EPISODES = 100;

export const mood = ({state}) => ({normal: "good", alarm: "bad"})[state];

export function headline({state, alarms, config}) {
  if (state === "learning")
    return `Learning its baseline, which takes ${counted(config.baseline, "usable trial")}.`;
  if (state === "normal") return "Normal.";
  const {start, suspects} = alarms.at(-1);
  const label = suspects.length > 1 ? "suspects are" : "suspect is";
  return [`In alarm since trial ${count(start)}.`,
    suspects.length > 0 && [` The ${label} `, nameList(suspects), "."]];
}

export function detail({state, alarms}) {
  const ended = alarms.filter(({end}) => end !== null), last = ended.at(-1);
  if (!last) return state === "normal" && "It has raised no alarm.";
  const total = counted(ended.length, state === "alarm" ? "earlier alarm" : "alarm");
  return [`It has raised ${alarms.length === KEPT_EPISODES ? "at least " : ""}${total}. `,
    `The last ended at trial ${count(last.end)}`,
    last.suspects.length > 0 && [", and pointed to ", named(last.suspects[0])], "."];
}

function plotSurprise({t, alarms, surprises: {t: xs, surprise, threshold}}) {
  plotLines("surprise-plot", {
    x: countAxis("trial", xs[0] - 1, t),
    y: fittingAxis("surprise", [...surprise, ...threshold]),
    unit: "trial",
    lines: [
      {label: "surprise", tint: "blue", xs, ys: surprise},
      {label: "threshold", tint: "orange", xs, ys: threshold, borderDash: [6, 4]},
    ],
    spans: alarms.map(({start, end}) => [start, end ?? t]),
  });
}

function episodeRow({start, end, peak, suspects}) {
  return row(figureCell(count(start)), figureCell(end === null ? "now" : count(end)),
    figureCell(number(peak, 3)), cell(joined(suspects.map(named))));
}

export function showStats(stats) {
  const hasJudged = stats.surprises.t.length > 0;
  byId("surprise-panel").hidden = !hasJudged;
  if (hasJudged) plotSurprise(stats);
  byId("episodes-panel").hidden = stats.alarms.length === 0;
  show("episodes", stats.alarms.map(episodeRow).reverse());
}
