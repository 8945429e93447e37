const sorted = (values) => values.filter((each) => each != null).sort((a, b) => a - b);

/**
 * The values to show of a band: the limits, most of the band, and some of it at every point.
 * A few vague points, such as a new stream's first, may not flatten the rest.
 */
export function extentOf({ lower, upper }, limits) {
  const [lowers, uppers] = [sorted(lower), sorted(upper).reverse()];
  const usual = [lowers, uppers].flatMap((ends) => [ends[Math.floor(ends.length / 10)], ends.at(-1)]);
  const needed = sorted([...limits, ...usual, lower.at(-1), upper.at(-1)]);
  if (!needed.length) return [0, 1];
  const [least, most] = [needed[0], needed.at(-1)];
  const reach = (most - least) / 2 || Math.abs(most) / 100 || 1;
  const from = Math.max(Math.min(lowers[0] ?? least, least), least - reach);
  const to = Math.min(Math.max(uppers[0] ?? most, most), most + reach);
  return from < to ? [from, to] : [from - reach, to + reach];
}
