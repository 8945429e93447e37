// The table of all streams. The service searches, sorts and pages it.
import { useTrends } from "../charts/trend.js";
import { count, counted, estimated } from "../format.js";
import { html } from "../html.js";
import { useOutline } from "../outline.js";
import { Badge, Empty, NameLink, offsetOf, Pager, Section, Stale, Table, Waiting } from "../parts.js";
import { usePoll } from "../polling.js";
import { adjust, linkTo, withQuery } from "../router.js";
import { useEffect, useRef } from "../vendor/hooks.js";

const ROWS = 25;
const MOST_SEARCHED = 200;
const TYPING_PAUSE_MS = 120;

function Search({ text = "" }) {
  const [input, timer] = [useRef(), useRef()];
  useEffect(() => {
    // The address lags behind the keys, and must not undo them.
    if (document.activeElement !== input.current) input.current.value = text;
  }, [text]);
  useEffect(() => {
    function onKeyDown(event) {
      if (event.key !== "/" || event.target === input.current) return;
      event.preventDefault();
      input.current.select();
    }
    addEventListener("keydown", onKeyDown);
    return () => {
      removeEventListener("keydown", onKeyDown);
      clearTimeout(timer.current);
    };
  }, []);
  function onInput({ target }) {
    clearTimeout(timer.current);
    timer.current = setTimeout(() => adjust({ q: target.value, offset: 0 }), TYPING_PAUSE_MS);
  }
  return html`
    <input ref=${input} type="search" aria-label="Search streams" aria-keyshortcuts="/" placeholder="Search (press /)"
      maxlength=${MOST_SEARCHED} autocapitalize="off" spellcheck=${false} onInput=${onInput} />
  `;
}

function Column({ title, first, sort, kind }) {
  const second = first.startsWith("-") ? first.slice(1) : `-${first}`;
  const order = ![first, second].includes(sort) ? null : sort.startsWith("-") ? "descending" : "ascending";
  return html`
    <th class=${kind} aria-sort=${order}>
      <button onClick=${() => adjust({ sort: sort === first ? second : first, offset: 0 })}>${title}</button>
    </th>
  `;
}

function Row({ summary, trend }) {
  const { value, range } = estimated(summary, summary.quantity);
  const alerts = Object.entries(summary.hypotheses);
  const active = alerts.filter(([, { state }]) => state !== "inactive");
  const isFiring = active.some(([, { state }]) => state === "firing");
  return html`
    <tr>
      <td><${NameLink} record=${summary} /></td>
      <td class="wide">${trend(summary, isFiring ? "bad" : "")}</td>
      <td class="number"><b>${value}</b> <span class="note">${useOutline().metric(summary.metric)?.unit}</span></td>
      <td class="number wide note">${range}</td>
      <td class="number wide">${count(summary.observations)}</td>
      <td>
        ${active.map(([name, { state }]) => html`
          <${Badge} state=${state}><span class="wide">${name} </span>${state}<//>
        `)}
        ${!active.length && html`<span class="note">${alerts.length ? "quiet" : "–"}</span>`}
      </td>
    </tr>
  `;
}

export function Streams({ query }) {
  const { metrics, is_embedded: isEmbedded, is_recording: isRecording, sources } = useOutline();
  const { q, metric, sort = "state" } = query;
  const offset = offsetOf(query);
  const { data, error } = usePoll(withQuery("api/v1/streams", { q, metric, sort, offset, limit: ROWS }));
  const trend = useTrends(data?.items ?? []);
  const controls = html`
    <span class="note" role="status">${data && counted(data.total, "stream")}</span>
    <div class="controls">
      <${Search} text=${q} />
      ${metrics.length > 1 && html`
        <select aria-label="Metric" value=${metric ?? ""}
          onChange=${({ target }) => adjust({ metric: target.value, offset: 0 })}>
          <option value="">All metrics</option>
          ${metrics.map(({ name }) => html`<option value=${name}>${name}</option>`)}
        </select>
      `}
    </div>
  `;
  const head = html`
    <${Column} title="Stream" first="name" sort=${sort} />
    <th class="wide">Trend</th>
    <${Column} title="Estimate" first="-estimate" sort=${sort} kind="number" />
    <th class="number wide">Credible interval</th>
    <${Column} title="Events" first="-observations" sort=${sort} kind="number wide" />
    <${Column} title="Alerts" first="state" sort=${sort} />
  `;
  const wayIn = isEmbedded && !isRecording && html` POST JSON Lines to <code>api/v1/events/${sources[0].name}</code>.`;
  const nothing = q || metric ? "No stream matches." : html`No event has been counted yet.${wayIn}`;
  return html`
    <${Section} title="Streams" aside=${controls}>
      <${Stale} error=${data && error} />
      ${!data ? html`<${Waiting} error=${error} />`
        : !data.total ? html`<${Empty}>${nothing}<//>`
        : html`
          <${Table} label="Streams" kind="streams" head=${head}>
            ${data.items.map((summary) => html`<${Row} key=${linkTo(summary)} summary=${summary} trend=${trend} />`)}
          <//>
          <${Pager} offset=${offset} size=${ROWS} total=${data.total} />
        `}
    <//>
  `;
}
