/* The totals, and the regret against its bound. */
import {countAxis, linearAxis, plotLines} from "../charts.js";
import {show} from "../dom.js";
import {alike, count, number} from "../numbers.js";

const TOTALS = ["total_loss", "best_loss", "regret", "bound"];
const DRAWING_LEARNERS = ["fpl", "sketch"];
const WHY_NO_BOUND = {
  "ftl": "Following the leader has no bound.",
  "fpl-fixed": "No bound is proved for this learner.",
  "winnow": "There is no bound: the mistakes have passed it, so its assumption is false.",
};

function boundNote({bound, config: {learner, half_life}}) {
  if (half_life)
    return `The totals are discounted, by half every ${number(half_life)} trials, so they are ` +
      "smaller than plain sums. There is no bound, since the proofs weigh all trials alike.";
  if (bound === null)
    return WHY_NO_BOUND[learner] ?? "There is no bound, since a merge, a block or a loss " +
      "outside [0, 1] has broken what its proof assumes.";
  return DRAWING_LEARNERS.includes(learner) &&
    "The bound is on the expected regret, so one run may pass it.";
}

const isLowerBound = ({comparator}) => comparator.startsWith("a lower bound");

function showTotals(stats) {
  const {half_life} = stats.config, loss = half_life ? "discounted loss" : "loss";
  show("total_loss-label", half_life ? "Discounted loss" : "Total loss");
  show("best_loss-label", isLowerBound(stats) ? `Lower bound on the best ${loss}` : `Best ${loss}`);
  show("regret-label", half_life ? "Discounted regret" : "Regret",
    isLowerBound(stats) && ", at most");
  show("t", count(stats.t));
  const format = alike(TOTALS.map(total => stats[total]), 5, stats.regret);
  for (const total of TOTALS) show(total, stats[total] === null ? "none" : format(stats[total]));
}

function plotRegret(stats) {
  const {t, history} = stats, label = isLowerBound(stats) ? "regret, at most" : "regret";
  const xs = [0, ...history.t], regret = [0, ...history.regret], bound = [null, ...history.bound];
  const lines = [{label, tint: "blue", xs, ys: regret}];
  if (bound.some(value => value !== null))
    lines.push({label: "bound", tint: "orange", xs, ys: bound, borderDash: [6, 4]});
  plotLines("regret-plot",
    {x: countAxis("trial", 0, t), y: linearAxis("", [...regret, ...bound]), unit: "trial", lines});
}

export function showStats(stats) {
  if (stats.t === 0) return;
  show("regret-title", stats.bound === null ? "Regret" : "Regret and its bound");
  show("regret-note", `Against ${stats.comparator}. `,
    stats.regret < 0 && "Below 0, the learner is ahead. ", boundNote(stats));
  showTotals(stats);
  plotRegret(stats);
}
