// Figures and times in words. Times are in UTC, as in the alerts' own text.
const formats = new Map();

function number(value, options) {
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Intl.NumberFormat("en", options));
  return formats.get(key).format(value).replace("-", "−");
}

export const count = (value) => number(value, { maximumFractionDigits: 0 });
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => number(share, { style: "percent", maximumFractionDigits: 4 });

export function figure(value, quantity, digits = 3, leastDigits = digits) {
  if (value == null) return "–";
  const [scaled, unit] = quantity === "proportion" ? [100 * value, "%"] : [value, ""];
  const size = Math.abs(scaled);
  const isExtreme = size >= 1e15 || (size > 0 && size < 1e-5);
  if (!isExtreme && size >= 10 ** (digits - 1)) return count(scaled) + unit;
  const notation = isExtreme ? "scientific" : "standard";
  return number(scaled, { notation, minimumSignificantDigits: leastDigits, maximumSignificantDigits: digits }) + unit;
}

/** With no trailing zeros: for limits and ticks. */
export const exact = (value, quantity) => figure(value, quantity, 12, 1);

/** An estimate and its interval, to as many digits as it takes to tell the ends apart. */
export function estimated({ estimate, interval }, quantity) {
  const [lower, upper] = interval ?? [];
  let digits = 3;
  while (lower < upper && digits < 12 && figure(lower, quantity, digits) === figure(upper, quantity, digits)) digits++;
  const [value, ...ends] = [estimate, lower, upper].map((each) => figure(each, quantity, digits));
  return { value, range: lower == null && upper == null ? "–" : ends.join(" to ") };
}

/** Never rounds to certainty. */
export function chance(probability) {
  if (probability == null) return "–";
  return probability > 0.999 ? "> 99.9%" : probability < 0.001 ? "< 0.1%" : `${(100 * probability).toFixed(1)}%`;
}

export function lift(value) {
  const options = { style: "percent", signDisplay: "exceptZero", minimumFractionDigits: 1, maximumFractionDigits: 1 };
  return value == null ? "–" : number(value, options);
}

export function duration(seconds) {
  const units = [["d", 86400], ["h", 3600], ["min", 60]];
  const [name, unit] = units.find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${count(Math.max(seconds, 0) / unit)} ${name}`;
}

export const seconds = (time) => Date.parse(time) / 1000;

/** A file without times has rows in their place. */
export function moment(at, source) {
  if (source?.rows_per_second) return `row ${count(at * source.rows_per_second)}`;
  return `${new Date(at * 1000).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

export const words = (name) => name.replaceAll("_", " ");
