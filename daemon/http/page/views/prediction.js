/* A learner's next prediction: its density, its weights or its direction. */
import {colour, countAxis, fittingAxis, logarithmicAxis, plotLines} from "../charts.js";
import {barCell, byId, cell, figureCell, nameList, named, row, show} from "../dom.js";
import {blockNote, plotHeat} from "../heat.js";
import {count, counted, largest, number, percent, weightOfTrials} from "../numbers.js";

const NEARLY_EVEN = 1.5; /* the ratio of the largest weight to the least */

const WORDS = {
  density: {
    map: "Density",
    mapNote: "The learner's next prediction.",
    spectrum: "Spectrum",
    spectrumNote: "The density's eigenvalues, largest first.",
  },
  weights: {spectrum: "All the weights", spectrumNote: "Largest first."},
  direction: {
    map: "Direction",
    mapNote: "The learner's next prediction is uu*, for one drawn direction u.",
    spectrum: "Spread of the direction",
    spectrumNote: "This learner forms no spectrum. These are u's squared entries, largest first.",
  },
};

export function headline({config: {n}}, {field, heaviest, spectrum: {value}}) {
  const leading = heaviest.slice(0, 3).filter(entry => entry.value > heaviest[0].value / 3);
  const names = nameList(leading.map(({name}) => name)), even = percent(1 / n);
  if (field === "direction") return ["Its next direction lies most along ", names, "."];
  if (value[0] === value.at(-1)) return `It favours nothing: every weight is ${even}.`;
  if (value[0] < NEARLY_EVEN * value.at(-1))
    return `It favours nothing much: its weights run from ${percent(value.at(-1))} to ` +
      `${percent(value[0])}.`;
  if (field === "weights")
    return ["It favours ", named(heaviest[0].name), `, with ${percent(value[0])} of the weight.`];
  return [`It puts ${percent(value[0])} of its weight on one direction, of ${count(n)}. `,
    "Its heaviest ", leading.length > 1 ? "features are " : "feature is ", names, "."];
}

export function detail({t, total_loss, config}) {
  if (t === 0) return "";
  if (config.learner === "winnow")
    return `It has made ${counted(total_loss, "mistake")} in ${counted(t, "trial")}.`;
  const mean = total_loss / weightOfTrials(t, config);
  const its = config.half_life ? "Its discounted" : "Its";
  return config.learner === "eg" ? `${its} RMSE is ${number(Math.sqrt(mean), 4)}.`
    : `${its} mean loss is ${number(mean, 4)} a trial.`;
}

function showSpectrum({field, spectrum: {rank, value}}, n) {
  const isThinned = rank.length < n, y = fittingAxis("weight", value);
  const isBelow = value.map(weight => weight < y.floor * 0.9999);
  show("spectrum-title", WORDS[field].spectrum);
  show("spectrum-note", WORDS[field].spectrumNote,
    isThinned && ` ${rank.length} of the ${count(n)} are drawn.`,
    isBelow.includes(true) && ` Hollow points are below ${number(y.floor)}, and may be 0.`);
  plotLines("spectrum-plot", {
    x: isThinned ? logarithmicAxis("rank", rank, Math.log10(n)) : countAxis("rank", 1, n),
    y,
    unit: "rank",
    lines: [{label: "weight", tint: "blue", xs: rank, ys: value, borderWidth: 1.5,
      pointRadius: n > 64 ? 2 : 3,
      pointBackgroundColor: isBelow.map(below => colour(below ? "card" : "blue"))}],
  });
}

function showMap({field, heat_map}, {n, space, center}) {
  show("map-title", WORDS[field].map);
  show("map-note", WORDS[field].mapNote, center && " It follows the units.", blockNote(heat_map, n),
    space === "complex" && " Complex entries are shown by modulus.");
  plotHeat("map-plot", heat_map, largest(heat_map.cells.flat()));
}

function showWeights({heaviest}, n) {
  show("weights-note", "The learner's next prediction.",
    heaviest.length < n && ` These are the ${heaviest.length} heaviest of ${count(n)}.`);
  show("weights", heaviest.map(({name, value}) =>
    row(cell(named(name)), figureCell(percent(value)), barCell(value / heaviest[0].value))));
}

export function showPicture(picture, {config}) {
  byId("map-panel").hidden = !picture.heat_map;
  byId("weights-panel").hidden = Boolean(picture.heat_map);
  if (picture.heat_map) showMap(picture, config);
  else showWeights(picture, config.n);
  showSpectrum(picture, config.n);
}
