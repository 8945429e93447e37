// What comes in: each source's counts and lag, and the events that were rejected.
import { count, counted, duration, moment, seconds } from "../format.js";
import { html } from "../html.js";
import { useOutline } from "../outline.js";
import { Empty, offsetOf, Pager, Section, Table, Waiting } from "../parts.js";
import { usePoll } from "../polling.js";
import { address, withQuery } from "../router.js";
import { useMemo, useRef } from "../vendor/hooks.js";

const ROWS = 25;
const RATE_SAMPLES = 10;
const WORRYING_LAG = 100_000;

/** Events a second, over the last few answers. */
function useRate(answer, events) {
  const samples = useRef([]);
  return useMemo(() => {
    if (!answer) return null;
    samples.current = [...samples.current.slice(-RATE_SAMPLES), { events, at: performance.now() / 1000 }];
    const [first, last] = [samples.current[0], samples.current.at(-1)];
    return last.at - first.at > 2 ? Math.max(last.events - first.events, 0) / (last.at - first.at) : null;
  }, [answer]);
}

/** `answer` is that of api/v1/sources. */
export function Vitals({ answer: { data, now }, undelivered }) {
  const { is_recording: isRecording } = useOutline();
  const sources = data?.items ?? [];
  const total = (field) => sources.reduce((sum, source) => sum + source[field], 0);
  const rate = useRate(data, total("events"));
  const vital = (title, text, isWorrying) =>
    html`<span class=${isWorrying ? "warn" : ""}>${title} <b>${text}</b></span>`;
  const losses = (title, amount) => vital(title, count(amount), amount > 0);
  const absent = sources.flatMap((source) => source.absent_fields);
  const times = sources.filter((source) => source.watermark).map((source) => seconds(source.watermark));
  const lag = [counted(total("lag_events"), "event"), ...(times.length ? [duration(now - Math.min(...times))] : [])];
  return html`
    <a class="vitals" href=${address("sources")}>
      ${data && html`
        ${vital("Events", count(total("events")))}
        ${!isRecording && vital("Rate", rate == null ? "…" : `${count(rate)}/s`)}
        ${!isRecording && vital("Lag", lag.join(", "), total("lag_events") > WORRYING_LAG)}
        ${losses("Rejected", total("rejected_events"))}
        ${!isRecording && total("late_events") > 0 && losses("Late", total("late_events"))}
        ${total("lost_events") > 0 && losses("Lost", total("lost_events"))}
        ${undelivered > 0 && losses("Undelivered alerts", undelivered)}
        ${absent.length > 0 && losses("Fields never seen", absent.length)}
      `}
      ${!data && "Events …"}
    </a>
  `;
}

function Rejections({ offset }) {
  const { data, error } = usePoll(withQuery("api/v1/rejected", { offset, limit: ROWS }));
  if (!data) return html`<${Waiting} error=${error} />`;
  if (!data.total) return html`<${Empty}>No event has been rejected lately.<//>`;
  return html`
    <ul class="card log">
      ${data.items.map((each) => html`
        <li>
          <p><b>${each.reason}</b></p>
          <p class="note">
            ${counted(each.count, "event")} left out of ${each.metric ?? "all"}, at <code>${each.position}</code>
          </p>
        </li>
      `)}
    </ul>
    <${Pager} offset=${offset} size=${ROWS} total=${data.total} />
  `;
}

export function Sources({ query, sources: { data, error } }) {
  const outline = useOutline();
  if (!data) return html`<h1>Sources</h1><${Waiting} error=${error} />`;
  const columns = {
    events: "Events",
    lag_events: "Lag",
    rejected_events: "Rejected",
    late_events: outline.is_recording ? "Would be late live" : "Late",
    lost_events: "Lost",
  };
  const head = html`
    <th>Source</th>${Object.values(columns).map((title) => html`<th class="number">${title}</th>`)}
    <th class="number">Judged up to</th>
  `;
  const reach = ({ source, watermark }) =>
    watermark ? moment(seconds(watermark), outline.sources.find((each) => each.name === source)) : "no event yet";
  return html`
    <h1>Sources</h1>
    <${Table} label="Sources" head=${head}>
      ${data.items.map((each) => html`
        <tr key=${each.source}>
          <td><b>${each.source}</b></td>
          ${Object.keys(columns).map((field) => html`<td class="number">${count(each[field])}</td>`)}
          <td class="number">${reach(each)}</td>
        </tr>
      `)}
    <//>
    ${data.items.filter((each) => each.absent_fields.length).map((each) => html`
      <p class="card warn">
        No event of ${each.source} has had these fields: <code>${each.absent_fields.join(", ")}</code>
      </p>
    `)}
    <${Section} title="Latest rejected events"><${Rejections} offset=${offsetOf(query)} /><//>
  `;
}
