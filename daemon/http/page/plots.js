/* The charts, drawn by Chart.js. */
import {count, number} from "./common.js";

const LONGEST_LABEL = 24;
const DECADES = 6; /* below the largest eigenvalue, before zeros make a logarithmic axis useless */

export const colour = name => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

export function erase(canvas) {
  Chart.getChart(canvas)?.destroy();
}

/* Makes the canvas's chart, or updates it, which keeps a tooltip open and a hidden line hidden. */
export function draw(canvas, {type, data, options, plugins}) {
  Chart.defaults.color = colour("faint");
  Chart.defaults.borderColor = colour("rule");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  options = {animation: false, maintainAspectRatio: false, ...options};
  const chart = Chart.getChart(canvas);
  if (!chart) return new Chart(canvas, {type, data, options, plugins});
  data.datasets.forEach((dataset, i) => Object.assign(chart.data.datasets[i], dataset));
  chart.data.labels = data.labels;
  chart.options = options;
  chart.update();
  return chart;
}

function shorten(name) {
  const letters = [...name];
  return letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL).join("")}…` : name;
}

/* An axis with one step for each name. Names are skipped only where they would touch. */
export function nameAxis(names, ticks = {}) {
  return {
    type: "category",
    labels: names,
    offset: true,
    grid: {display: false, drawBorder: false},
    ticks: {callback: i => shorten(names[i]), font: {size: 11, lineHeight: 1}, ...ticks},
  };
}

function numberAxis(title, extra = {}) {
  const isPower = value => Math.abs(Math.log10(value) - Math.round(Math.log10(value))) < 1e-9;
  const axis = {type: "linear", title: {display: Boolean(title), text: title}, ...extra};
  axis.ticks = {maxRotation: 0, callback: value => number(value), ...axis.ticks};
  if (axis.type === "logarithmic")
    axis.afterBuildTicks = scale => { scale.ticks = scale.ticks.filter(t => isPower(t.value)); };
  else
    axis.ticks.maxTicksLimit = 7;
  return axis;
}

function line(label, name, xs, ys, extra) {
  const data = xs.map((x, i) => ({x, y: ys[i]}));
  return {label, data, borderColor: colour(name), backgroundColor: colour(name), borderWidth: 2,
    pointRadius: xs.length <= 2 ? 3 : 0, ...extra};
}

function lineOptions(scales, unit, hasLegend) {
  const callbacks = {
    title: ([item]) => item && `${unit} ${count(item.raw.x)}`,
    label: item => `${item.dataset.label} ${number(item.raw.y)}`,
  };
  return {
    scales,
    interaction: {mode: "index", intersect: false},
    plugins: {
      legend: {display: hasLegend, align: "end", labels: {boxWidth: 18, boxHeight: 1}},
      tooltip: {callbacks, filter: item => item.raw.y !== null},
    },
  };
}

export function plotRegret(canvas, history) {
  const t = [0, ...history.t], regret = [0, ...history.regret], bound = [null, ...history.bound];
  const datasets = [
    line("regret", "blue", t, regret, {fill: "origin", backgroundColor: `${colour("blue")}1c`}),
    line("bound", "orange", t, bound, {borderDash: [6, 4]}),
  ];
  const ticks = {precision: 0, includeBounds: false};
  const scales = {
    x: numberAxis("trial", {min: 0, max: Math.max(t.at(-1), 1), ticks}),
    y: numberAxis("", {beginAtZero: true}),
  };
  const hasBound = bound.some(value => value !== null);
  draw(canvas, {type: "line", data: {datasets}, options: lineOptions(scales, "trial", hasBound)});
}

/* The vertical axis is logarithmic if the values span decades and are not mostly noughts. */
export function plotSpectrum(canvas, {n, spectrum: {rank, value}}) {
  const floor = value[0] / 10 ** DECADES;
  const visible = value.filter(y => y >= floor);
  const isSteep = visible.length > value.length / 2 && value[0] > 30 * visible.at(-1);
  const isLong = rank.length < n;
  const scales = {
    x: numberAxis("rank", {type: isLong ? "logarithmic" : "linear", min: 1, max: n,
      ticks: {precision: 0}}),
    y: numberAxis("", isSteep ? {type: "logarithmic", min: Math.max(floor, visible.at(-1) / 2)}
      : {beginAtZero: true}),
  };
  const clip = {left: 5, right: 5, top: 5, bottom: 3};
  const datasets = [line("weight", "blue", rank, value, {pointRadius: n > 64 ? 1.5 : 2.5, clip})];
  draw(canvas, {type: "line", data: {datasets}, options: lineOptions(scales, "rank", false)});
}

export function plotWeights(canvas, {heaviest: {name, weight}}) {
  const datasets = [{data: weight, backgroundColor: colour("blue"), maxBarThickness: 28}];
  const tooltip = {callbacks: {label: item => number(item.raw)}, displayColors: false};
  draw(canvas, {
    type: "bar",
    data: {labels: name, datasets},
    options: {
      indexAxis: "y",
      interaction: {mode: "index", axis: "y", intersect: false},
      scales: {x: numberAxis("weight"), y: nameAxis(name)},
      plugins: {legend: {display: false}, tooltip},
    },
  });
}
