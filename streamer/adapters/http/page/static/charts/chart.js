// Keeps a uPlot in step with its data, its box and the colour scheme, and gives it a cursor for the keyboard.
import { html } from "../html.js";
import { useEffect, useLayoutEffect, useRef, useState } from "../vendor/hooks.js";
import uPlot from "../vendor/uplot.js";

const FONT_PX = 12;
const DARK = matchMedia("(prefers-color-scheme: dark)");

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
export const faint = (name) => `${colour(name)}2b`;

export const axis = (options) => ({
  stroke: () => colour("muted"),
  font: `${FONT_PX}px system-ui, sans-serif`,
  grid: { stroke: () => colour("grid"), width: 1 },
  ticks: { show: false },
  ...options,
});

/** A dashed line with a label: upright for a value on the scale "x", level for one on "y". Each has its own `slot`. */
export function drawLimit(plot, scale, { value, label }, slot) {
  const { ctx, bbox } = plot;
  if (value < plot.scales[scale].min || value > plot.scales[scale].max) return;
  const [at, unit] = [Math.round(plot.valToPos(value, scale, true)), uPlot.pxRatio];
  ctx.save();
  ctx.strokeStyle = ctx.fillStyle = colour("bad");
  ctx.lineWidth = unit;
  ctx.font = `${FONT_PX * unit}px system-ui, sans-serif`;
  ctx.textBaseline = "bottom";
  ctx.setLineDash([5 * unit, 4 * unit]);
  ctx.beginPath();
  if (scale === "y") {
    ctx.moveTo(bbox.left, at);
    ctx.lineTo(bbox.left + bbox.width, at);
    ctx.textAlign = "left";
    ctx.fillText(label, bbox.left + 6 * unit + ((slot % 3) * bbox.width) / 3, at - 3 * unit);
  } else {
    ctx.moveTo(at, bbox.top);
    ctx.lineTo(at, bbox.top + bbox.height);
    const side = at > bbox.left + bbox.width / 2 ? -1 : 1;
    ctx.textAlign = side < 0 ? "right" : "left";
    ctx.fillText(label, at + 6 * side * unit, bbox.top + (1 + 1.2 * slot) * FONT_PX * unit);
  }
  ctx.stroke();
  ctx.restore();
}

/** `options` are read once: give the chart a new `key` for others. `caption` gets the row under the cursor, or null. */
export function Chart({ label, options, data, caption }) {
  const [box, plot, isZoomed] = [useRef(), useRef(), useRef(false)];
  const [row, setRow] = useState(null);
  useLayoutEffect(() => {
    const size = () => ({ width: box.current.clientWidth, height: box.current.clientHeight });
    const hooks = {
      ...options.hooks,
      setCursor: [({ cursor }) => setRow(cursor.idx)],
      setSelect: [() => (isZoomed.current = true)],
    };
    const cursor = { y: false, points: { show: false }, ...options.cursor };
    plot.current = new uPlot({ ...options, ...size(), hooks, cursor, legend: { show: false } }, data, box.current);
    const repaint = () => plot.current.redraw(false);
    const observer = new ResizeObserver(() => plot.current.setSize(size()));
    observer.observe(box.current);
    DARK.addEventListener("change", repaint);
    return () => {
      DARK.removeEventListener("change", repaint);
      observer.disconnect();
      plot.current.destroy();
    };
  }, []);
  useEffect(() => {
    plot.current.setData(data, !isZoomed.current);
    if (isZoomed.current) plot.current.redraw();
  }, [data]);

  function onKeyDown(event) {
    const last = data[0].length - 1;
    const next = { ArrowLeft: (row ?? last + 1) - 1, ArrowRight: (row ?? -1) + 1, Home: 0, End: last }[event.key];
    if (next === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    plot.current.setCursor({ left: plot.current.valToPos(data[0][Math.min(Math.max(next, 0), last)], "x"), top: 1 });
  }

  return html`
    <figure class="card">
      <div class="plot" ref=${box} role="img" aria-label=${label} tabindex="0" onKeyDown=${onKeyDown}
        onBlur=${() => plot.current.setCursor({ left: -10, top: -10 })}
        onDblClick=${() => (isZoomed.current = false)}></div>
      <figcaption>${caption(row < data[0].length ? row : null)}</figcaption>
    </figure>
  `;
}

export const Key = ({ tone, kind = "", children }) =>
  html`<span class="key"><span class="swatch ${kind}" style=${{ color: `var(--${tone})` }}></span>${children}</span>`;
