// The frame around every view.
import { count, counted } from "./format.js";
import { html, printable } from "./html.js";
import { Outline, useOutline } from "./outline.js";
import { Waiting } from "./parts.js";
import { IsLive, usePoll } from "./polling.js";
import { address, useRoute } from "./router.js";
import { useEffect, useRef, useState } from "./vendor/hooks.js";
import { render } from "./vendor/preact.js";
import { Alerts } from "./views/alerts.js";
import { Experiment } from "./views/experiment.js";
import { Experiments } from "./views/experiments.js";
import { Overview } from "./views/overview.js";
import { Sources, Vitals } from "./views/sources.js";
import { Stream } from "./views/stream.js";

const VIEWS = new Map([
  ["alerts", Alerts],
  ["experiment", Experiment],
  ["experiments", Experiments],
  ["sources", Sources],
  ["stream", Stream],
]);

function troubleOf({ data, error }) {
  if (error) return `Out of touch: ${error}. What is shown may be old.`;
  if (data?.shards_restoring) return `Restoring the state: ${count(100 * data.restore_progress)}% done.`;
  return data?.trouble && `The service is not ready: ${data.trouble}.`;
}

function Frame({ isPaused, setPaused }) {
  const { name, experiments, is_recording: isRecording } = useOutline();
  const { view, query } = useRoute();
  const firing = usePoll("page/alerts?limit=5");
  const sources = usePoll("api/v1/sources");
  const status = usePoll("api/v1/status", { everyMs: 2000 });
  const [trouble, total] = [troubleOf(status), firing.data?.total];

  // A stream or a test is named by its query, while the other views are only adjusted by theirs.
  const place = ["stream", "experiment"].includes(view) ? address(view, query) : view;
  const [main, firstPlace] = [useRef(), useRef(place)];
  useEffect(() => {
    if (place === firstPlace.current) return;
    firstPlace.current = null;
    main.current.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [place]);
  useEffect(() => {
    const subject = view === "stream" ? query.metric : (query.experiment ?? view);
    document.title = printable([subject, name].filter(Boolean).join(" · "));
  }, [place, name]);

  const link = (to, title) => html`<a href=${address(to)} aria-current=${to === view ? "page" : null}>${title}</a>`;
  const [tone, state] = trouble ? ["warn", "Not live"] : isPaused ? ["quiet", "Paused"] : ["good", "Live"];
  return html`
    <header>
      <div class="bar">
        <a class="brand" href=${address("")}><img src="page/icon.svg" alt="streamer" />${name}</a>
        <nav>
          ${link("", "Overview")}
          ${link("alerts", html`Alerts${total > 0 && html` <span class="badge solid">${count(total)}</span>`}`)}
          ${experiments.length > 0 && link("experiments", "Experiments")}
          ${link("sources", "Sources")}
        </nav>
        ${isRecording
          ? html`<span class="badge quiet">Replay</span>`
          : html`<button class="live ${tone}" title=${isPaused ? "Go on" : "Pause the page"}
              onClick=${() => setPaused(!isPaused)}>${state}</button>`}
      </div>
      <${Vitals} answer=${sources} undelivered=${status.data?.undelivered_alerts} />
    </header>
    <p class="unseen" role="status">${total != null && `${counted(total, "alert")} firing`}</p>
    <main ref=${main} tabindex="-1">
      ${trouble && html`<p class="card warn" role="alert">${trouble}</p>`}
      <${VIEWS.get(view) ?? Overview} key=${place} query=${query} firing=${firing} sources=${sources} />
    </main>
  `;
}

function App() {
  const { data: outline, error } = usePoll("page/outline", { everyMs: 10_000 });
  const [isPaused, setPaused] = useState(false);
  if (!outline) return html`<main><${Waiting} error=${error} /></main>`;
  return html`
    <${Outline.Provider} value=${outline}>
      <${IsLive.Provider} value=${!isPaused && !outline.is_recording}>
        <${Frame} isPaused=${isPaused} setPaused=${setPaused} />
      <//>
    <//>
  `;
}

render(html`<${App} />`, document.getElementById("app"));
