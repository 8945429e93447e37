// The alerts that fire now, and the log of their changes.
import { useTrends } from "../charts/trend.js";
import { count, counted, duration, moment, seconds, words } from "../format.js";
import { html } from "../html.js";
import { useOutline } from "../outline.js";
import { Badge, Empty, NameLink, offsetOf, Pager, Section, Waiting } from "../parts.js";
import { usePoll } from "../polling.js";
import { address, withQuery } from "../router.js";

const ROWS = 25;
const PAST = { firing: "fired", resolved: "resolved" };

/** `answer` is that of page/alerts. */
export function Firing({ answer: { data, error, now }, more }) {
  const { is_recording: isRecording, metrics, sourceOf } = useOutline();
  const trend = useTrends(data?.items ?? []);
  const age = ({ time, metric }) =>
    isRecording ? `since ${moment(seconds(time), sourceOf(metric))}` : `for ${duration(now - seconds(time))}`;
  const rules = metrics.flatMap((metric) => metric.alerts).length;
  const calm = isRecording ? "No alert is firing at the end of the files." : "No alert is firing.";
  return html`
    <${Section} title=${isRecording ? "Firing at the end" : "Firing"} aside=${more}>
      ${!data || (error && !data.total) ? html`<${Waiting} error=${error} />`
        : !rules ? html`<${Empty}>The config has no alerts.<//>`
        : !data.total ? html`<p class="card calm"><b>${calm}</b> ${counted(rules, "rule")} in the config.</p>`
        : html`
          <ul class="firing">
            ${data.items.map((alert) => html`
              <li key=${alert.id} class="card bad">
                <div>
                  <p class="line">
                    <${Badge} state="firing">${alert.alert}<//><${NameLink} record=${alert} />
                    <span class="note">${age(alert)}</span>
                  </p>
                  <p>${alert.explanation}</p>
                  ${Object.entries(alert.annotations).map(([name, text]) => html`<p class="note">${name}: ${text}</p>`)}
                </div>
                ${trend(alert, "bad", { withFigure: true })}
              </li>
            `)}
          </ul>
        `}
    <//>
  `;
}

function newsOf({ alert, winner, labels: { arm, guardrail } }) {
  if (alert === "winner") return `${winner} wins`;
  return [arm && `${arm} is`, words(alert), guardrail && `on ${guardrail}`].filter(Boolean).join(" ");
}

export function AlertLog({ alerts, withNames = true }) {
  const { sourceOf } = useOutline();
  if (!alerts.length) return html`<${Empty}>None so far.<//>`;
  return html`
    <ul class="card log">
      ${alerts.map((alert) => html`
        <li key=${alert.id}>
          <p class="line">
            ${alert.experiment
              ? html`<${Badge} state=${alert.alert}>${withNames ? words(alert.alert) : newsOf(alert)}<//>`
              : html`<${Badge} state=${alert.state}>${alert.alert} ${PAST[alert.state]}<//>`}
            ${withNames && html`<${NameLink} record=${alert} />`}
            <time class="note last" datetime=${alert.time}>${moment(seconds(alert.time), sourceOf(alert.metric))}</time>
          </p>
          <p>${alert.explanation}</p>
        </li>
      `)}
    </ul>
  `;
}

export function RecentAlerts() {
  const { data } = usePoll("page/alerts?which=all&limit=3", { everyMs: 2000 });
  if (!data?.total) return null;
  const all = html`<a href=${address("alerts", { which: "all" })}>All ${count(data.total)}</a>`;
  return html`<${Section} title="Latest alerts" aside=${all}><${AlertLog} alerts=${data.items} /><//>`;
}

export function Alerts({ query }) {
  const which = query.which === "firing" ? "firing" : "all";
  const tab = (name, title) =>
    html`<a href=${address("alerts", { which: name })} aria-current=${name === which}>${title}</a>`;
  return html`
    <div class="heading"><h1>Alerts</h1><div class="tabs">${tab("all", "History")}${tab("firing", "Firing")}</div></div>
    <${AlertPage} key=${which} which=${which} offset=${offsetOf(query)} />
  `;
}

function AlertPage({ which, offset }) {
  const answer = usePoll(withQuery("page/alerts", { which, offset, limit: ROWS }));
  if (!answer.data) return html`<${Waiting} error=${answer.error} />`;
  return html`
    ${which === "firing" ? html`<${Firing} answer=${answer} />` : html`<${AlertLog} alerts=${answer.data.items} />`}
    <${Pager} offset=${offset} size=${ROWS} total=${answer.data.total} />
  `;
}
