// Posteriors side by side, with their prior.
import { exact, figure } from "../format.js";
import { html } from "../html.js";
import { Empty } from "../parts.js";
import { useMemo } from "../vendor/hooks.js";
import uPlot from "../vendor/uplot.js";
import { axis, Chart, colour, drawLimit, faint, Key } from "./chart.js";

/** A pole at the edge would flatten everything else. */
function tallest([x, ...curves]) {
  const edge = (x.at(-1) - x[0]) / 100;
  const isInner = (_, row) => x[row] > x[0] + edge && x[row] < x.at(-1) - edge;
  const tops = curves.map((y) => {
    const top = Math.max(...y);
    return top === y[0] || top === y.at(-1) ? Math.max(...y.filter(isInner)) : top;
  });
  return Math.max(...tops);
}

export function DensityChart({ curves, quantity, toneOf = () => "accent", limits = [], withPrior = true }) {
  const lines = curves ? curves.posteriors.map((each) => ({ ...each, tone: toneOf(each.name) })) : [];
  if (curves?.prior) lines.unshift({ name: "prior", y: curves.prior, tone: "muted", isPrior: true });
  const data = useMemo(() => curves && [curves.x, ...lines.map((line) => line.y)], [curves]);
  if (!curves) return html`<${Empty}>There is no proper posterior yet.<//>`;

  const { is_discrete: isDiscrete } = curves;
  const series = lines.map(({ tone, isPrior }) => ({
    stroke: () => colour(tone),
    fill: isPrior && !isDiscrete ? undefined : () => faint(tone),
    dash: isPrior && !isDiscrete ? [6, 5] : undefined,
    width: 2,
    pxAlign: 0,
    points: { show: false },
    ...(isDiscrete && { paths: uPlot.paths.bars({ size: [0.35, 24], align: isPrior ? -1 : 1 }) }),
  }));
  const widened = (_, first, last) => [-1, 1].map((side) => (first + last) / 2 + side * (0.6 * (last - first) || 1));
  const options = {
    padding: [12, 20, 0, 20],
    cursor: { drag: { x: false } },
    scales: {
      x: { time: false, ...(isDiscrete && { range: widened }) },
      y: { range: (plot, _, most) => [0, 1.12 * ((isDiscrete ? most : tallest(plot.data)) || 1)] },
    },
    axes: [axis({ size: 32, space: 70, values: (_, ticks) => ticks.map((x) => exact(x, quantity)) }), { show: false }],
    series: [{}, ...series],
    hooks: { draw: [(plot) => limits.forEach((limit, slot) => drawLimit(plot, "x", limit, slot))] },
  };
  const caption = (row) => html`
    ${lines.map(({ name, tone, isPrior, y }) => html`
      <${Key} tone=${tone} kind=${isPrior ? "dashed" : ""}>
        <bdi>${name}</bdi>${row != null && html`<b>${figure(y[row], isDiscrete ? "proportion" : "")}</b>`}
      <//>
    `)}
    ${withPrior && !curves.prior && html`<span>The prior is improper, and has no curve.</span>`}
    <span class="last">${row == null ? quantity : `at ${figure(curves.x[row], quantity, 4)}`}</span>
  `;
  const names = lines.map((line) => line.name).join(", ");
  return html`
    <${Chart} key=${names} label="Distribution of the ${quantity}: ${names}"
      options=${options} data=${data} caption=${caption} />
  `;
}
