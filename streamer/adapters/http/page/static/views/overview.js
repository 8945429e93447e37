// The first view: what needs attention, then everything else.
import { count } from "../format.js";
import { html } from "../html.js";
import { useOutline } from "../outline.js";
import { address } from "../router.js";
import { Firing, RecentAlerts } from "./alerts.js";
import { SomeExperiments } from "./experiments.js";
import { Streams } from "./streams.js";

export function Overview({ query, firing }) {
  const { metrics, experiments, is_recording: isRecording } = useOutline();
  const more =
    firing.data?.next && html`<a href=${address("alerts", { which: "firing" })}>All ${count(firing.data.total)}</a>`;
  return html`
    <h1 class="unseen">Overview</h1>
    ${metrics.length > 0 && html`<${Firing} answer=${firing} more=${more} />`}
    ${isRecording && html`<${RecentAlerts} />`}
    ${experiments.length > 0 && html`<${SomeExperiments} />`}
    ${metrics.length > 0 && html`<${Streams} query=${query} />`}
    ${!isRecording && html`<${RecentAlerts} />`}
  `;
}
