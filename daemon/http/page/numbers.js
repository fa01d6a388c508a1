/* Numbers as text. Those that are read together share one power of ten. */

const MOST_DIGITS = 10;

export const count = value => value.toLocaleString("en-US");
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export const fixed = (value, decimals) => value.toLocaleString("en-US",
  {minimumFractionDigits: decimals, maximumFractionDigits: decimals, signDisplay: "negative"});

const decade = value => Math.floor(Math.log10(Math.abs(value)));
const suffix = power => power ? `e${power}` : "";
export const largest = values => Math.max(0, ...values.map(Math.abs));

/* The power of ten in which to write numbers of up to this size: 0 for everyday ones. */
export const powerFor = size =>
  size === 0 || (size >= 1e-4 && size < 1e6) ? 0 : 3 * Math.floor(decade(size) / 3);

/* Of a value that has been divided by 10^power. */
export const scaled = (value, power, digits = 12) => value === 0 ? "0"
  : value.toLocaleString("en-US", {maximumSignificantDigits: digits}) + suffix(power);

export function number(value, digits = 5) {
  const power = powerFor(Math.abs(value)), part = value / 10 ** power;
  return scaled(part, power, Math.max(digits, decade(part) + 1));
}

/* A format for values that are to be compared: one power of ten and one count of decimals, enough
 * for `digits` of the largest and, within reason, for three of `finest`. */
export function alike(values, digits, finest = 0) {
  const size = largest(values), power = powerFor(size), top = size ? decade(size) : digits - 1;
  const wanted = Math.min(top - digits + 1, finest ? decade(finest) - 2 : Infinity);
  const last = Math.max(wanted, top - MOST_DIGITS + 1);
  const areWhole = power === 0 && values.every(value => Number.isInteger(value ?? 0));
  const decimals = areWhole ? 0 : Math.max(power - last, 0);
  return value => value === 0 ? "0" : decade(value) < last ? number(value, 2)
    : fixed(value / 10 ** power, decimals) + suffix(power);
}

/* Only all and nothing read as 100% and 0%. */
export function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return `${fixed(100 * share, share === 0 || share >= 1 ? 0 : 1)}%`;
}

export function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/* The sum of the weights of t trials, which with a half-life is less than t. */
export function weightOfTrials(t, {half_life}) {
  const rate = Math.LN2 / half_life;
  return half_life ? Math.expm1(-rate * t) / Math.expm1(-rate) : t;
}
