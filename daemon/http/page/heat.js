/* The heat map: a scatter chart of hidden points, for axes and tooltips, with cells painted in. */
import {number} from "./common.js";
import {colour, draw, nameAxis} from "./plots.js";

const KEY_HEIGHT = 46;

/* The diagonal of a large density would leave all else blank, so the scale fits the rest. */
function scaleOf(cells) {
  const largest = values => Math.max(...values.map(Math.abs));
  const all = largest(cells.flat());
  const others = largest(cells.flatMap((row, i) => row.filter((_, j) => j !== i)));
  const limit = others > all * 1e-6 && others < all / 2 ? others : all;
  return {limit, isClipped: limit < all, isSigned: cells.flat().some(value => value < 0)};
}

function paintCells(context, {left, top, width, height}, cells, limit) {
  const [positive, negative] = [colour("blue"), colour("orange")];
  const edge = (start, length, i) => Math.round(start + length * i / cells.length);
  const gap = cells.length <= 32 ? 1 : 0;
  const zero = colour("zero");
  cells.forEach((row, i) => row.forEach((value, j) => {
    const [x, y] = [edge(left, width, j), edge(top, height, i)];
    const box = [x, y, edge(left, width, j + 1) - x - gap, edge(top, height, i + 1) - y - gap];
    context.globalAlpha = 1;
    context.fillStyle = zero;
    context.fillRect(...box);
    context.globalAlpha = Math.min(Math.abs(value) / limit, 1);
    context.fillStyle = value < 0 ? negative : positive;
    context.fillRect(...box);
  }));
  context.globalAlpha = 1;
}

function paintKey(context, {left, width}, top, {limit, isClipped, isSigned}) {
  const [start, length] = [left + width / 5, width * 3 / 5];
  const stops = [["zero", "0"], ["blue", `${isClipped ? "≥ " : ""}${number(limit, 3)}`]];
  if (isSigned) stops.unshift(["orange", number(-limit, 3)]);
  const gradient = context.createLinearGradient(start, 0, start + length, 0);
  Object.assign(context, {fillStyle: colour("faint"), textAlign: "center", textBaseline: "top",
    font: `11px ${Chart.defaults.font.family}`});
  stops.forEach(([name, label], i) => {
    const place = i / (stops.length - 1);
    gradient.addColorStop(place, colour(name));
    context.fillText(label, start + place * length, top + 15);
  });
  context.fillStyle = gradient;
  context.fillRect(start, top, length, 10);
}

const painter = {
  id: "heat",
  beforeDatasetsDraw({ctx: context, chartArea, height}, _, {cells}) {
    const scale = scaleOf(cells);
    context.save();
    paintCells(context, chartArea, cells, scale.limit);
    paintKey(context, chartArea, height - KEY_HEIGHT + 14, scale);
    context.restore();
    return false; /* the points are not drawn */
  },
};

export function plotHeat(canvas, {heat_map: {first, last, cells}}) {
  const data = cells.flatMap((row, y) => row.map((value, x) => ({x, y, value})));
  const run = i => first[i] === last[i] ? first[i] : `${first[i]} … ${last[i]}`;
  const callbacks = {
    title: ([{raw}]) => [`row ${run(raw.y)}`, `column ${run(raw.x)}`],
    label: ({raw}) => number(raw.value),
  };
  const isShort = first.every(name => name.length <= 4);
  const axis = ticks => ({
    ...nameAxis(first, {autoSkipPadding: isShort ? 12 : 0, ...ticks}),
    min: 0,
    max: first.length - 1,
  });
  /* Chart.js sets a turned label beside its tick, not on it. */
  const across = isShort ? {maxRotation: 0} : {minRotation: 90, maxRotation: 90, labelOffset: -6};
  const tooltip = {callbacks, displayColors: false};
  draw(canvas, {
    type: "scatter",
    data: {labels: first, datasets: [{data, parsing: false}]},
    plugins: [painter],
    options: {
      layout: {padding: {bottom: KEY_HEIGHT}},
      interaction: {mode: "nearest", intersect: false},
      scales: {x: axis(across), y: axis()},
      plugins: {heat: {cells}, legend: {display: false}, tooltip},
    },
  });
}
