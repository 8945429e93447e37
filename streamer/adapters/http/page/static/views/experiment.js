// One test: its verdict, its arms' posteriors and their lifts.
import { Key } from "../charts/chart.js";
import { DensityChart } from "../charts/density.js";
import { Lifts } from "../charts/lift.js";
import { chance, count, estimated, figure, percent, words } from "../format.js";
import { html } from "../html.js";
import { useOutline } from "../outline.js";
import { Name, Section, Settings, Stale, Table, Waiting } from "../parts.js";
import { usePoll } from "../polling.js";
import { withQuery } from "../router.js";
import { AlertLog } from "./alerts.js";
import { reasonsOf, toneOfVerdict, verdictOf } from "./experiments.js";

const ARM_TONES = ["accent", "arm-2", "arm-3", "arm-4", "arm-5", "arm-6", "arm-7"];

function Arms({ record, experiment, toneOfArm }) {
  const { quantity } = experiment.goal;
  const interval = `${percent(experiment.level)} interval`;
  const titles = ["Subjects", quantity, interval, "Chance of being best", "Expected loss"];
  const head = html`<th>Arm</th>${titles.map((title) => html`<th class="number">${title}</th>`)}`;
  const arms = Object.entries(record.arms).sort(([a], [b]) => (b === record.control) - (a === record.control));
  const uncounted = Object.entries({ outside_start_and_end: record.outside_window, ...record.subjects });
  const notes = uncounted.filter(([, amount]) => amount).map(([name, amount]) => `${words(name)}: ${count(amount)}`);
  return html`
    <${Section} title="Arms" aside=${html`<span class="note">${notes.join(", ")}</span>`}>
      <${Table} label="Arms" head=${head}>
        ${arms.map(([name, arm]) => {
          const { value, range } = estimated(arm, quantity);
          const isNegligible = arm.expected_loss != null && arm.expected_loss < 1e-5 * Math.abs(arm.estimate);
          const loss = isNegligible ? "about 0" : figure(arm.expected_loss, quantity, 2);
          const cells = [count(arm.observations), value, range, chance(arm.probability_best), loss];
          return html`
            <tr key=${name}>
              <td>
                <${Key} tone=${toneOfArm(name)}><b><bdi>${name}</bdi></b><//>
                ${name === record.control && html` <span class="note">control</span>`}
              </td>
              ${cells.map((cell) => html`<td class="number">${cell}</td>`)}
            </tr>
          `;
        })}
      <//>
    <//>
  `;
}

export function Experiment({ query }) {
  const experiment = useOutline().experiment(query.experiment);
  const { data, error } = usePoll(withQuery("page/experiment", query));
  if (!data || !experiment) return html`<h1>Experiment</h1><${Waiting} error=${error} />`;

  const { record, curves, alerts } = data;
  const treatments = Object.keys(record.arms).filter((arm) => arm !== record.control);
  const toneOfArm = (arm) => ARM_TONES[treatments.indexOf(arm) % ARM_TONES.length] ?? "muted";
  const note = (text) => html`<span class="note">${text}</span>`;
  return html`
    <h1><${Name} record=${record} /></h1>
    <${Stale} error=${error} />
    <section class="card verdict ${toneOfVerdict(record)}" aria-label="Verdict">
      <h2>${verdictOf(record)}</h2>
      <p>${reasonsOf(record)}</p>
    </section>
    <div class="columns">
      <${Section} title="Posteriors" aside=${note(`${experiment.goal.better} is better`)}>
        <${DensityChart} curves=${curves} quantity=${experiment.goal.quantity} toneOf=${toneOfArm} withPrior=${false} />
      <//>
      <${Section} title="Lift" aside=${note(`with its ${percent(experiment.level)} interval`)}>
        <div class="card middle"><${Lifts} record=${record} guardrails=${experiment.guardrails} /></div>
      <//>
    </div>
    <${Arms} record=${record} experiment=${experiment} toneOfArm=${toneOfArm} />
    <${Section} title="Decisions"><${AlertLog} alerts=${alerts} withNames=${false} /><//>
    <${Settings} settings=${experiment.settings} />
  `;
}
