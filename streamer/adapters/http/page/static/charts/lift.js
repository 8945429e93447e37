// Each arm's lift over the control, as an interval on an axis that all share.
import { lift } from "../format.js";
import { html } from "../html.js";
import { Badge, toneOf } from "../parts.js";

export function Lifts({ record, guardrails = [] }) {
  const rows = Object.entries(record.arms)
    .filter(([arm]) => arm !== record.control)
    .flatMap(([arm, figures]) => [
      { title: arm, ...figures },
      ...guardrails.map(({ name }) => ({ title: `${arm}, guardrail ${name}`, ...figures.guardrails[name] })),
    ]);
  if (!rows.length) return html`<p class="note">No arm but the control has had a subject yet.</p>`;
  const reach = 1.1 * Math.max(0.001, ...rows.flatMap((row) => row.relative_lift_interval ?? []).map(Math.abs));
  const place = (value) => 50 + (50 * value) / reach;
  return html`
    <ul class="lifts">
      ${rows.map(({ title, decision, relative_lift: middle, relative_lift_interval: ends }) => html`
        <li>
          <bdi>${title}</bdi><${Badge} state=${decision} />
          <span class="last"><b>${lift(middle)}</b> ${ends && `(${ends.map(lift).join(" to ")})`}</span>
          <span class="track ${toneOf(decision)}" aria-hidden="true">
            ${ends && middle != null && html`
              <span class="range" style=${{ left: `${place(ends[0])}%`, right: `${100 - place(ends[1])}%` }}></span>
              <span class="dot" style=${{ left: `${place(middle)}%` }}></span>
            `}
          </span>
        </li>
      `)}
    </ul>
    <p class="scale" aria-hidden="true">
      <span>${lift(-reach)}</span><span>same as <bdi>${record.control}</bdi></span><span>${lift(reach)}</span>
    </p>
    ${rows.some((row) => row.relative_lift == null) &&
    html`<p class="note">A lift needs data in both arms, and a control that is clearly away from zero.</p>`}
  `;
}
