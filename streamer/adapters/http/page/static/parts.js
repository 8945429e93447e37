// The small pieces that views share.
import { count, words } from "./format.js";
import { html } from "./html.js";
import { adjust, linkTo } from "./router.js";

const TONES = {
  firing: "bad",
  worse: "bad",
  invalid: "bad",
  pending: "warn",
  resolved: "good",
  better: "good",
  no_worse: "good",
  equivalent: "good",
};

export const toneOf = (state) => (Object.hasOwn(TONES, state) ? TONES[state] : "quiet");

export const Badge = ({ state, tone = toneOf(state), children }) =>
  html`<span class="badge ${tone}">${children ?? words(state)}</span>`;

export const Name = ({ record }) => html`
  <span class="name">
    <b>${record.experiment ?? record.metric}</b>
    ${Object.entries(record.labels).map(
      ([name, value]) => html`${" "}<span class="label"><i>${name}=</i><bdi>${value || '""'}</bdi></span>`,
    )}
  </span>
`;

export const NameLink = ({ record }) => html`<a class="cover" href=${linkTo(record)}><${Name} record=${record} /></a>`;

export const Section = ({ title, aside, children }) => html`
  <section aria-label=${title}>
    <div class="heading"><h2>${title}</h2>${aside}</div>
    ${children}
  </section>
`;

export const Tile = ({ title, value, note, tone = "" }) => html`
  <div class="card tile ${tone}"><dt>${title}</dt><dd>${value}</dd><dd class="note">${note}</dd></div>
`;

export const Empty = ({ children }) => html`<p class="card empty">${children}</p>`;

/** Stands in for an answer that has not come. */
export const Waiting = ({ error }) => html`<${Empty}>${error ? `Nothing to show: ${error}.` : "Loading…"}<//>`;

export const Stale = ({ error }) => error && html`<p class="card warn">These figures are old: ${error}.</p>`;

export const Table = ({ label, kind = "", head, children }) => html`
  <div class="card scroller" role="group" aria-label=${label}>
    <table class=${kind}><thead><tr>${head}</tr></thead><tbody>${children}</tbody></table>
  </div>
`;

export const offsetOf = (query) => Math.max(Number.parseInt(query.offset) || 0, 0);

export function Pager({ offset, size, total }) {
  if (!offset && total <= size) return null;
  const before = Math.max(Math.min(offset, total) - size, 0);
  return html`
    <div class="pager">
      <span>${count(Math.min(offset + 1, total))} to ${count(Math.min(offset + size, total))} of ${count(total)}</span>
      <button disabled=${!offset} onClick=${() => adjust({ offset: before })}>Previous</button>
      <button disabled=${offset + size >= total} onClick=${() => adjust({ offset: offset + size })}>Next</button>
    </div>
  `;
}

export function Settings({ settings }) {
  const text = (value) => (typeof value === "string" ? value.replace(/\s+/g, " ") : JSON.stringify(value));
  const given = Object.entries(settings).filter(([, value]) => value != null);
  return html`
    <${Section} title="Config">
      <dl class="card settings">
        ${given.map(([key, value]) => html`<div><dt>${key}</dt><dd><code>${text(value)}</code></dd></div>`)}
      </dl>
    <//>
  `;
}
