// A stream's estimate and credible band over time, with its limits and the times when it alerted.
import { count, estimated, exact, moment, percent, seconds } from "../format.js";
import { html } from "../html.js";
import { useMemo, useRef } from "../vendor/hooks.js";
import uPlot from "../vendor/uplot.js";
import { axis, Chart, colour, drawLimit, faint, Key } from "./chart.js";
import { extentOf } from "./extent.js";

// For each least gap between ticks in seconds: the tick, then what is added at a new year, month, day, hour and minute.
const TICKS = [
  [365 * 86400, "{YYYY}", null, null, null, null, null, null, 1],
  [28 * 86400, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [86400, "{D} {MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
  [1, "{HH}:{mm}:{ss}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
  [0.001, "{mm}:{ss}.{fff}", null, null, null, null, null, null, 1],
];

/** No closer than a second, while more than one is in view. */
const tickSpace = (_plot, _axis, first, last, width) =>
  Math.max(90, last - first > 1 ? (0.99 * width) / (last - first) : 0);

/** From each incident's onset to its end. `alerts` are newest first, and a resolution has its firing's onset. */
function incidents(alerts) {
  const ends = new Map();
  for (const record of alerts.toReversed()) {
    const { alert, onset, state, time } = record;
    // The resolution of an earlier firing may have come and gone between two samples.
    const goesOn = state === "firing" && record === alerts.find((each) => each.alert === alert);
    ends.set(`${alert} ${onset}`, [seconds(onset), goesOn ? Infinity : seconds(time)]);
  }
  return [...ends.values()];
}

function shade(plot, [start, end]) {
  const { min, max } = plot.scales.x;
  if (end < min || start > max) return;
  const [left, right] = [Math.max(start, min), Math.min(end, max)].map((at) => plot.valToPos(at, "x", true));
  plot.ctx.save();
  plot.ctx.fillStyle = colour("bad");
  plot.ctx.globalAlpha = 0.1;
  plot.ctx.fillRect(left, plot.bbox.top, Math.max(right - left, 2 * uPlot.pxRatio), plot.bbox.height);
  plot.ctx.restore();
}

function visibleExtent(plot, limits) {
  const [first, last] = plot.series[0].idxs ?? [];
  const [, upper, lower] = plot.data.map((column) => column.slice(first, last + 1));
  const [least, most] = extentOf({ lower, upper }, limits.map((limit) => limit.value));
  const margin = (most - least) / 10;
  return [least < 0 ? least - margin : Math.max(least - margin, 0), most + margin];
}

export function BandChart({ band, quantity, level, limits, alerts, source }) {
  const data = useMemo(() => [band.seconds, band.upper, band.lower, band.mean], [band]);
  const marks = useRef();
  marks.current = { limits, spans: incidents(alerts) };
  const rows = source?.rows_per_second;
  const edge = { width: 0, pxAlign: 0, points: { show: false } };
  const points = { show: (plot) => plot.data[0].length < 3 };
  const line = { stroke: () => colour("accent"), width: 2, pxAlign: 0, points };
  const options = {
    tzDate: (at) => uPlot.tzDate(new Date(at * 1000), "Etc/UTC"),
    padding: [12, 28, 0, 0],
    scales: {
      x: { time: !rows, range: (_, first, last) => (first < last ? [first, last] : [first - 10, last]) },
      y: { range: (plot) => visibleExtent(plot, marks.current.limits) },
    },
    axes: [
      axis({ space: tickSpace, values: rows ? (_, ticks) => ticks.map((at) => count(at * rows)) : TICKS }),
      axis({
        values: (_, ticks) => ticks.map((value) => exact(value, quantity)),
        size: (_, texts) => 16 + 7 * Math.max(3, ...(texts ?? []).map((text) => text.length)),
      }),
    ],
    series: [{}, edge, edge, line],
    bands: [{ series: [1, 2], fill: () => faint("accent") }],
    hooks: {
      drawClear: [(plot) => marks.current.spans.forEach((span) => shade(plot, span))],
      draw: [(plot) => marks.current.limits.forEach((limit, slot) => drawLimit(plot, "y", limit, slot))],
    },
  };

  function caption(row) {
    const at = row ?? band.seconds.length - 1;
    const interval = [band.lower[at], band.upper[at]];
    const { value, range } = estimated({ estimate: band.mean[at], interval }, quantity);
    return html`
      <${Key} tone="accent">Estimate <b>${value}</b><//>
      <${Key} tone="accent" kind="area">${percent(level)} band <b>${range}</b><//>
      ${alerts.length > 0 && html`<${Key} tone="bad" kind="area">Alert, from its onset<//>`}
      <span class="last">${moment(band.seconds[at], source)}</span>
    `;
  }

  return html`<${Chart} label="The ${quantity} over time" options=${options} data=${data} caption=${caption} />`;
}
