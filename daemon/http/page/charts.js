/* Line charts, drawn by Chart.js. */
import {byId} from "./dom.js";
import {count, largest, number, powerFor, scaled} from "./numbers.js";

const STEEP = 30; /* the ratio of values beyond which a logarithmic axis reads better */
const MOST_DECADES = 12;

export const colour = name => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

export function eraseCharts() {
  for (const chart of Object.values(Chart.instances)) chart.destroy();
}

/* Makes the canvas's chart, or updates it, which keeps a tooltip open and a hidden line hidden. */
export function draw(id, {type, data, options, plugins}) {
  Chart.defaults.color = colour("faint");
  Chart.defaults.borderColor = colour("rule");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  options = {animation: false, maintainAspectRatio: false, ...options};
  const chart = Chart.getChart(byId(id));
  if (!chart) {
    new Chart(byId(id), {type, data, options, plugins});
    return;
  }
  chart.data.datasets = data.datasets.map((set, i) =>
    Object.assign(chart.data.datasets[i] ?? {}, set));
  chart.data.labels = data.labels;
  chart.options = options;
  chart.update();
}

/* ---- Axes: {position, scale}, where `position` maps a value onto the scale of Chart.js ----
 *
 * Chart.js gives no ticks to very small values, and may give a logarithmic axis only one. So it
 * is only ever shown values of an everyday size, on a linear scale. */

function scale(text, label, limits, ticks) {
  return {
    type: "linear",
    title: {display: Boolean(text), text},
    ticks: {callback: label, maxRotation: 0, maxTicksLimit: 7, ...ticks},
    ...limits,
  };
}

export function linearAxis(title, values) {
  const power = powerFor(largest(values));
  return {
    position: value => value / 10 ** power,
    scale: scale(title, tick => scaled(tick, power), {beginAtZero: true}),
  };
}

export function countAxis(title, min, max) {
  const ticks = {precision: 0, includeBounds: false, autoSkipPadding: 16};
  return {position: value => value, scale: scale(title, count, {min, max}, ticks)};
}

/* Values below its `floor`, noughts among them, are placed on it. */
export function logarithmicAxis(title, values, max = Math.ceil(Math.log10(largest(values)))) {
  const least = Math.log10(Math.min(...values.filter(value => value > 0)));
  const lowest = Math.max(Math.floor(least), Math.ceil(max) - MOST_DECADES);
  const stepSize = Math.ceil((max - lowest) / 6);
  const min = max - lowest > 6 ? max - stepSize * Math.ceil((max - lowest) / stepSize) : lowest;
  const isEveryday = min >= -4 && max <= 6;
  const label = tick => isEveryday ? scaled(10 ** tick, 0) : `1e${tick}`;
  return {
    floor: 10 ** min,
    position: value => Math.max(Math.log10(Math.max(value, 0)), min),
    scale: scale(`${title} (logarithmic)`, label, {min, max}, {stepSize, maxTicksLimit: 8}),
  };
}

/* Logarithmic if most of the values are above 0, and those span decades. */
export function fittingAxis(title, values) {
  const positive = values.filter(value => value > largest(values) / 10 ** MOST_DECADES);
  const isSteep = 2 * positive.length > values.length &&
    Math.max(...positive) > STEEP * Math.min(...positive);
  return (isSteep ? logarithmicAxis : linearAxis)(title, values);
}

/* ---- Lines ---- */

/* Paints the spans [from, to] behind the lines. The shortest are widened to be seen. */
const shading = {
  id: "shading",
  beforeDatasetsDraw({ctx: context, chartArea: {left, top, height}, scales: {x}}, _, {spans}) {
    context.save();
    context.fillStyle = `${colour("red")}30`;
    for (const [from, to] of spans) {
      const start = Math.max(x.getPixelForValue(from), left), end = x.getPixelForValue(to);
      if (end >= left) context.fillRect(start - 1, top, end - start + 2, height);
    }
    context.restore();
  },
};

/* Each line is {label, tint, xs, ys}, with any further options of a dataset. A y may be null. */
export function plotLines(id, {x, y, unit, lines, spans = []}) {
  const datasets = lines.map(({tint, xs, ys, ...rest}) => ({
    data: xs.map((at, i) =>
      ({x: x.position(at), y: ys[i] === null ? null : y.position(ys[i]), at, value: ys[i]})),
    borderColor: colour(tint),
    backgroundColor: colour(tint),
    borderWidth: 2,
    pointRadius: xs.length <= 2 ? 3 : 0,
    clip: 6,
    ...rest,
  }));
  const callbacks = {
    title: ([item]) => item && `${unit} ${count(item.raw.at)}`,
    label: ({dataset, raw}) => `${dataset.label} ${number(raw.value)}`,
  };
  const options = {
    scales: {x: x.scale, y: y.scale},
    layout: {padding: {right: 6}},
    interaction: {mode: "index", intersect: false},
    plugins: {
      shading: {spans},
      legend: {display: lines.length > 1, align: "end", labels: {boxWidth: 18, boxHeight: 1}},
      tooltip: {callbacks, filter: item => item.raw.y !== null},
    },
  };
  draw(id, {type: "line", data: {datasets}, options, plugins: [shading]});
}
