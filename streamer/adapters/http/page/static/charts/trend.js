// A band small enough for a row of a table.
import { figure } from "../format.js";
import { html } from "../html.js";
import { useOutline } from "../outline.js";
import { usePoll } from "../polling.js";
import { linkTo } from "../router.js";
import { extentOf } from "./extent.js";

const [WIDTH, HEIGHT, MARGIN] = [160, 32, 2];

/** Returns a function that draws the trend of any of those records' streams. */
export function useTrends(records) {
  const outline = useOutline();
  const wanted = records.map(({ metric, labels }) => ({ metric, labels }));
  const { data, body } = usePoll(wanted.length ? "page/trends" : null, { body: JSON.stringify(wanted) });
  // The answer may be for the rows of a moment ago.
  const bands = new Map(data && JSON.parse(body).map((stream, row) => [linkTo(stream), data[row]]));
  return (record, tone, { withFigure } = {}) => {
    const { alerts = [], quantities = [] } = outline.metric(record.metric) ?? {};
    const limits = alerts.filter((alert) => alert.quantity === quantities[0]).flatMap((alert) => alert.limits);
    const band = bands.get(linkTo(record));
    const trend = html`<${Trend} band=${band} limits=${limits} tone=${tone} />`;
    if (!withFigure) return trend;
    const latest = band && html`<p><b>${figure(band.mean.at(-1), quantities[0])}</b> <span class="note">now</span></p>`;
    return html`<div class="latest">${trend}${latest}</div>`;
  };
}

function Trend({ band, limits, tone = "" }) {
  const frame = (content) =>
    html`<svg class="trend ${tone}" viewBox="0 0 ${WIDTH} ${HEIGHT}" preserveAspectRatio="none"
      aria-hidden="true">${content}</svg>`;
  if (!band || band.seconds.length < 2) return frame();
  const [[least, most], first, last] = [extentOf(band, limits), band.seconds[0], band.seconds.at(-1)];
  const y = (value) => HEIGHT - MARGIN - ((HEIGHT - 2 * MARGIN) * (value - least)) / (most - least);
  const x = (row) => (WIDTH * (band.seconds[row] - first)) / (last - first);
  const points = (values) => values.flatMap((value, row) => (value == null ? [] : `${x(row)},${y(value)}`));
  return frame(html`
    <polygon points=${[...points(band.upper), ...points(band.lower).reverse()].join(" ")} />
    ${limits.map((limit) => html`<line x1="0" x2=${WIDTH} y1=${y(limit)} y2=${y(limit)} />`)}
    <polyline points=${points(band.mean).join(" ")} />
  `);
}
