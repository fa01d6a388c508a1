/* A centred session: which features move together, and where their variance lies. */
import {barCell, byId, cell, element, figureCell, joined, nameList, named, row, show}
  from "../dom.js";
import {blockNote, plotHeat} from "../heat.js";
import {count, counted, fixed, number, percent, weightOfTrials} from "../numbers.js";

const WEAK = 0.3;
const SLIGHT_LOADING = 0.1; /* of the heaviest */

const unbroken = text => element("span", "unbroken", text);

/* About the largest |r| that unrelated features would show: Fisher's z has the deviation
 * 1/√(rows - 3), and the largest of m in size is near √(2 ln 2m) deviations. */
function chanceLevel(t, config) {
  const rows = weightOfTrials(t, config), pairs = config.n * (config.n - 1) / 2;
  return rows > 3 ? Math.tanh(Math.sqrt(2 * Math.log(2 * pairs) / (rows - 3))) : Infinity;
}

export function headline({config}, {t, correlation: {pairs: [pair]}}) {
  if (!pair) return "Fewer than two features have varied, so there is no correlation yet.";
  const names = nameList(pair.names), r = unbroken(`r = ${fixed(pair.r, 3)}`);
  const strongest = ["The strongest pair is ", names, ", with ", r];
  if (Math.abs(pair.r) < WEAK) return ["No two features move together much. ", strongest, "."];
  if (Math.abs(pair.r) < chanceLevel(t, config))
    return [strongest, ", which chance could give on so few rows."];
  return [strongest, pair.r > 0 ? ": they move together." : ": they move oppositely."];
}

export function detail({config: {learner, k, half_life}}, picture) {
  const share = picture?.correlation.share ?? null;
  const which = learner === "pca" ? "leading" : "steadiest";
  const subject = k === 1 ? `The ${which} component holds`
    : `The ${count(k)} ${which} components hold`;
  return [share !== null && `${subject} ${percent(share)} of the variance. `,
    half_life && `Rows are discounted, by half every ${number(half_life)} trials.`];
}

function componentRow({share, heaviest}, i) {
  const loadings = heaviest
    .filter(({value}) => Math.abs(value) >= SLIGHT_LOADING * Math.abs(heaviest[0].value))
    .map(({name, value}) => [named(name), element("span", "note", `\u00a0${fixed(value, 2)}`)]);
  return row(figureCell(count(i + 1)), figureCell(percent(share)), barCell(share),
    cell(joined(loadings)));
}

export function showPicture({correlation}, {config: {n, k, scale}}) {
  const {heat_map, constants, pairs, components, share} = correlation;
  byId("correlation-panel").hidden = byId("pairs-panel").hidden = pairs.length === 0;
  byId("components-panel").hidden = share === null;
  show("correlation-note", "Pearson's r, which does not depend on the units.",
    blockNote(heat_map, n),
    constants > 0 && ` Left blank: ${counted(constants, "feature")} that never varied.`);
  if (pairs.length > 0) plotHeat("correlation-plot", heat_map, 1);
  show("pairs", pairs.map(({names, r}) =>
    row(names.map(name => cell(named(name))), figureCell(fixed(r, 3)))));
  show("components-note",
    k > components.length && `The first ${components.length} of ${count(k)}. `,
    scale ? "Each feature is divided by its scale."
      : ["These follow the units. To weigh features alike, use ", unbroken("--standardize"), "."]);
  show("components", share !== null && components.map(componentRow));
}
