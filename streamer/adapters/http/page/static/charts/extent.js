/** The values to show of a band. Its widest tenth, such as a new stream's first points, may not flatten the rest. */
export function extentOf({ mean, lower, upper }, limits) {
  const sorted = (values) => values.filter((each) => each != null).sort((a, b) => a - b);
  const [lowers, uppers] = [sorted(lower), sorted(upper).reverse()];
  const usual = [lowers, uppers].map((ends) => ends[Math.floor(ends.length / 10)]);
  const needed = sorted([...mean, ...limits, ...usual, lower.at(-1), upper.at(-1)]);
  if (!needed.length) return [0, 1];
  const [least, most] = [needed[0], needed.at(-1)];
  const reach = (most - least) / 2 || Math.abs(most) / 100 || 1;
  const [start, end] = [Math.max(lowers[0] ?? least, least - reach), Math.min(uppers[0] ?? most, most + reach)];
  const [from, to] = [Math.min(start, least), Math.max(end, most)];
  return from < to ? [from, to] : [from - reach, to + reach];
}
