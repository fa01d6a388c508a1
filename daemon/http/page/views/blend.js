/* A blend, or classical eg: whether blending paid. */
import {barCell, byId, cell, figureCell, joined, named, row, show} from "../dom.js";
import {alike, count, counted, largest, number, percent, weightOfTrials} from "../numbers.js";

const LEVEL = 5e-4; /* errors whose ratio is this close to 1 count as equal */
const FEW_MODELS = 10; /* more of them run down beside the regret */

const measureOf = ({quantile}) => quantile ? "mean pinball loss" : "RMSE";

function errorOf(loss, trials, config) {
  const mean = loss / weightOfTrials(trials, config);
  return config.quantile ? mean : Math.sqrt(mean);
}

/* Each is {label, trials, theirs, ours, lead}: the two errors on the same trials, and 1, 0 or -1
 * as the blend is ahead, level or behind. */
function rivalsOf({t, blending: {best, total_loss, mean_loss}}, config) {
  const rival = (label, {trials, loss, blend_loss}) => {
    const [theirs, ours] = [loss, blend_loss].map(total => errorOf(total, trials, config));
    const lead = Math.abs(theirs - ours) <= LEVEL * theirs ? 0 : Math.sign(theirs - ours);
    return {label, trials, theirs, ours, lead};
  };
  const mean = {trials: t, loss: mean_loss, blend_loss: total_loss};
  return [best && rival(["the best model (", named(best.name), ")"], best),
    mean_loss !== null && rival("the plain mean", mean)].filter(Boolean);
}

const VERDICTS = {good: "paid", mixed: "paid only in part", bad: "did not pay",
  level: "made no difference"};

export function mood({config}, picture) {
  const leads = rivalsOf(picture, config).map(({lead}) => lead);
  if (leads.includes(1)) return leads.includes(-1) ? "mixed" : "good";
  return leads.includes(-1) ? "bad" : "level";
}

function margin({theirs, ours, lead}) {
  if (lead === 0) return "level with";
  if (theirs === 0) return "above";
  return ours > 2 * theirs ? `${number(ours / theirs, 2)} times`
    : `${percent(Math.abs(ours / theirs - 1))} ${lead > 0 ? "below" : "above"}`;
}

export function headline({config}, picture) {
  const rivals = rivalsOf(picture, config);
  if (rivals.length === 0) return "No model has had a trial yet.";
  const margins = rivals.map(rival => [`${margin(rival)} that of `, rival.label,
    rival.trials < picture.t && ` on its ${counted(rival.trials, "trial")}`]);
  const verdict = `${VERDICTS[mood({config}, picture)]}${config.half_life ? " lately" : ""}`;
  return [`Blending ${verdict}: its ${measureOf(config)} is `, joined(margins, ", and "), "."];
}

export function detail({pending, config: {half_life}}) {
  if (half_life)
    return `Errors are discounted, by half every ${number(half_life)} trials. They describe the ` +
      "recent past, and cannot be compared with those of a session that forgets at another rate.";
  if (pending === undefined) return "";
  return pending === 0 ? "No outcome is awaited."
    : `${counted(pending, "outcome")} ${pending === 1 ? "is" : "are"} still awaited.`;
}

function showErrors(picture, config) {
  const ours = errorOf(picture.blending.total_loss, picture.t, config);
  const rivals = rivalsOf(picture, config);
  const partial = rivals.find(({trials}) => trials < picture.t);
  const bars = [["the blend", ours, ""],
    ...rivals.toReversed().map(({label, theirs}) => [label, theirs, "rival"]),
    ...partial ? [["the blend, on that model's trials", partial.ours, ""]] : []];
  const errors = bars.map(([, error]) => error), format = alike(errors, 4);
  show("errors-title", `Error: ${config.half_life ? "discounted " : ""}${measureOf(config)}`);
  show("errors-note", "Lower is better.", partial &&
    " Models are ranked against the blend on their own trials, and the best took part in " +
    `${count(partial.trials)} of the ${count(picture.t)}.`);
  show("errors", bars.map(([label, error, className]) =>
    row(cell(label), barCell(error / largest(errors), className), figureCell(format(error)))));
}

function showWeights({t, blending: {experts}}, config) {
  const errors = experts.map(({loss, trials}) => trials > 0 ? errorOf(loss, trials, config) : null);
  const format = alike(errors, 4), areUneven = experts.some(({trials}) => trials < t);
  byId("experts-panel").classList.toggle("tall", experts.length > FEW_MODELS);
  show("experts-note", "For the next forecast.",
    areUneven && " Each error is on the model's own trials, so they cannot be compared.",
    experts.length < config.n &&
      ` These are the ${experts.length} heaviest of ${count(config.n)}.`);
  show("experts", experts.map(({name, weight}, i) =>
    row(cell(named(name)), figureCell(percent(weight)), barCell(weight / experts[0].weight),
      figureCell(errors[i] === null ? "–" : format(errors[i])))));
}

export function showPicture(picture, {config}) {
  showErrors(picture, config);
  showWeights(picture, config);
}
