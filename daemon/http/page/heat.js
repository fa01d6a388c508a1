/* The heat map: a scatter chart of hidden points, for axes and tooltips, with cells painted in. */
import {colour, draw} from "./charts.js";
import {byId, nameText} from "./dom.js";
import {count, number} from "./numbers.js";

const KEY_HEIGHT = 46;
const LONGEST_LABEL = 24;
const WIDTH_PER_LETTER = 15; /* of the whole plot, since Chart.js cuts off an axis at half of it */

/* ---- Labels ---- */

function sharedLength(a, b) {
  const place = a.findIndex((letter, i) => letter !== b[i]);
  return place < 0 ? a.length : place;
}

/* A long name keeps the letters nearest to its ends, and to each place where it parts from another
 * name. */
function shorten(names, longest) {
  const spelled = names.map(name => [...name]);
  return spelled.map(letters => {
    if (letters.length <= longest) return letters.join("");
    const marks = [...new Set([0, ...spelled.map(other => sharedLength(letters, other))])];
    const distances = letters.map((_, i) => Math.min(...marks.map(mark => Math.abs(i - mark))));
    const reach = Math.max(distances.toSorted((a, b) => a - b)[longest - 2], 1);
    const isKept = i => distances[i] < reach;
    return letters.map((letter, i) => isKept(i) ? letter : isKept(i - 1) ? "…" : "").join("");
  });
}

/* One step for each name. Names are skipped only where they would touch. */
function nameAxis(names, labels, ticks) {
  return {
    type: "category",
    labels: names,
    offset: true,
    min: 0,
    max: names.length - 1,
    grid: {display: false, drawBorder: false},
    ticks: {callback: i => labels[i], font: {size: 11, lineHeight: 1}, ...ticks},
  };
}

/* ---- Painting ---- */

function paintCells(context, {left, top, width, height}, {cells, limit}) {
  const [positive, negative, zero] = ["blue", "orange", "zero"].map(colour);
  const edge = (start, length, i) => Math.round(start + length * i / cells.length);
  const gap = cells.length <= 32 ? 1 : 0;
  cells.forEach((row, i) => row.forEach((value, j) => {
    if (value === null) return;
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

function paintKey(context, {left, width}, top, {cells, limit}) {
  const [start, length] = [left + width / 5, width * 3 / 5];
  const stops = [["zero", 0], ["blue", limit]];
  if (cells.flat().some(value => value < 0)) stops.unshift(["orange", -limit]);
  const gradient = context.createLinearGradient(start, 0, start + length, 0);
  Object.assign(context, {fillStyle: colour("faint"), textAlign: "center", textBaseline: "top",
    font: `11px ${Chart.defaults.font.family}`});
  stops.forEach(([name, value], i) => {
    const place = i / (stops.length - 1);
    gradient.addColorStop(place, colour(name));
    context.fillText(number(value, 3), start + place * length, top + 15);
  });
  context.fillStyle = gradient;
  context.fillRect(start, top, length, 10);
}

const painter = {
  id: "heat",
  beforeDatasetsDraw({ctx: context, chartArea, height}, _, map) {
    context.save();
    paintCells(context, chartArea, map);
    paintKey(context, chartArea, height - KEY_HEIGHT + 14, map);
    context.restore();
    return false; /* the points are not drawn */
  },
};

/* A cell of modulus `limit` has the full colour, and a null one is left blank. */
export function plotHeat(id, {first, last, cells}, limit) {
  const room = Math.floor(byId(id).parentNode.clientWidth / WIDTH_PER_LETTER);
  const names = first.map(nameText), labels = shorten(names, Math.min(room, LONGEST_LABEL));
  const data = cells.flatMap((row, y) => row.map((value, x) => ({x, y, value})));
  const run = i => first[i] === last[i] ? names[i] : `${names[i]} … ${nameText(last[i])}`;
  const callbacks = {
    title: ([{raw}]) => [`row ${run(raw.y)}`, `column ${run(raw.x)}`],
    label: ({raw}) => raw.value === null ? "undefined" : number(raw.value),
  };
  const areNumbers = typeof first[0] === "number", down = {autoSkipPadding: areNumbers ? 12 : 0};
  /* Chart.js sets a turned label beside its tick, not on it. */
  const across = areNumbers ? {maxRotation: 0}
    : {minRotation: 90, maxRotation: 90, labelOffset: -6};
  draw(id, {
    type: "scatter",
    data: {labels: names, datasets: [{data, parsing: false}]},
    plugins: [painter],
    options: {
      layout: {padding: {bottom: KEY_HEIGHT}},
      interaction: {mode: "nearest", intersect: false},
      scales: {x: nameAxis(names, labels, {...down, ...across}), y: nameAxis(names, labels, down)},
      plugins: {
        heat: {cells, limit},
        legend: {display: false},
        tooltip: {callbacks, displayColors: false},
      },
    },
  });
}

export function blockNote({cells}, n) {
  const run = count(Math.ceil(n / cells.length));
  return cells.length < n && ` Each cell is the strongest in a block of up to ${run} × ${run}.`;
}
