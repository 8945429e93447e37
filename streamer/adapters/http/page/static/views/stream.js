// One stream: its past, its prior and posterior, and its alerts.
import { BandChart } from "../charts/band.js";
import { DensityChart } from "../charts/density.js";
import { chance, count, estimated, exact, figure, percent, words } from "../format.js";
import { html } from "../html.js";
import { useOutline } from "../outline.js";
import { Name, Section, Settings, Stale, Tile, toneOf, Waiting } from "../parts.js";
import { usePoll } from "../polling.js";
import { address, withQuery } from "../router.js";
import { AlertLog } from "./alerts.js";

function law({ family, ...parameters }) {
  const numbers = Object.entries(parameters).filter(([, value]) => typeof value === "number");
  const text = numbers.map(([name, value]) => `${name} ${figure(value, "", 4, 1)}`).join(", ");
  return text ? `${words(family)}(${text})` : words(family);
}

function RuleTile({ rule: { name, kind, quantity, claim }, state, probability }) {
  const lingers = state === "inactive" && probability > 0.5;
  const note =
    kind === "threshold"
      ? `The chance that the ${quantity} is ${claim} is ${chance(probability)}.`
      : `Fires on a change to ${claim}.${lingers ? " It weighs recent data, while the estimate remembers more." : ""}`;
  const value = state === "inactive" ? "quiet" : state;
  return html`<${Tile} title="alert ${name}" tone=${toneOf(state)} value=${value} note=${note} />`;
}

export function Stream({ query }) {
  const outline = useOutline();
  const { data, error } = usePoll(withQuery("page/stream", query));
  const metric = outline.metric(query.metric);
  if (!data || !metric) return html`<h1>Stream</h1><${Waiting} error=${error} />`;

  const { summary, quantity, band, curves, alerts } = data;
  const interval = [band.lower.at(-1), band.upper.at(-1)];
  const { value, range } = estimated({ estimate: band.mean.at(-1), interval }, quantity);
  const rules = metric.alerts.filter((rule) => rule.quantity === quantity);
  const limits = rules.flatMap(({ name, limits }) =>
    limits.map((limit) => ({ value: limit, label: `${name} ${exact(limit, quantity)}` })),
  );
  const tab = (name) =>
    html`<a href=${address("stream", { ...query, quantity: name })} aria-current=${name === quantity}>${name}</a>`;
  return html`
    <div class="heading">
      <h1><${Name} record=${summary} /></h1>
      ${metric.quantities.length > 1 && html`<div class="tabs">${metric.quantities.map(tab)}</div>`}
    </div>
    <${Stale} error=${error} />
    <dl class="tiles">
      <${Tile} title="${quantity} ${metric.unit}" value=${value} note="${percent(metric.level)} interval: ${range}" />
      ${metric.alerts.map((rule) => html`<${RuleTile} rule=${rule} ...${summary.hypotheses[rule.name]} />`)}
      <${Tile} title="events" value=${count(summary.observations)} note=${summary.error ?? `from ${metric.source}`} />
    </dl>
    <${Section} title=${outline.is_recording ? "History" : "Recent past"}
      aside=${html`<span class="note wide">Drag to zoom, double-click to see all</span>`}>
      <${BandChart} band=${band} quantity=${quantity} level=${metric.level} limits=${limits}
        alerts=${alerts} source=${outline.sourceOf(metric.name)} />
    <//>
    <div class="columns">
      <${Section} title="Prior and posterior"
        aside=${html`<span class="note">${summary.posterior && law(summary.posterior)}</span>`}>
        <${DensityChart} curves=${curves} quantity=${quantity} limits=${limits} />
      <//>
      ${metric.alerts.length > 0 && html`
        <${Section} title="Alerts"><${AlertLog} alerts=${alerts} withNames=${false} /><//>
      `}
    </div>
    <${Settings} settings=${metric.settings} />
  `;
}
