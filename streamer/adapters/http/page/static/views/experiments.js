// A card for each test.
import { Lifts } from "../charts/lift.js";
import { count, counted } from "../format.js";
import { html } from "../html.js";
import { Badge, Empty, NameLink, offsetOf, Pager, Section, toneOf, Waiting } from "../parts.js";
import { usePoll } from "../polling.js";
import { address, linkTo, withQuery } from "../router.js";

const CARDS = 12;

export const verdictOf = ({ verdict, winner, ended }) =>
  ({
    winner: `${winner} wins`,
    equivalent: "No difference that matters",
    invalid: "This test cannot be trusted",
    undecided: ended ? "Ended with no winner" : "Too early to say",
  })[verdict];

/** That the control wins is no good news. */
export const toneOfVerdict = ({ verdict, winner, control }) =>
  verdict !== "winner" ? toneOf(verdict) : winner === control ? "warn" : "good";

/** Without its first sentence, where that says what the headline does. */
export function reasonsOf(record) {
  const lead = ["Undecided. ", `${verdictOf(record)}. `].find((each) => record.explanation.startsWith(each));
  return record.explanation.slice(lead?.length);
}

const subjectsOf = (record) => Object.values(record.arms).reduce((sum, arm) => sum + arm.observations, 0);

const Cards = ({ records }) => html`
  <ul class="cards">
    ${records.map((record) => html`
      <li key=${linkTo(record)} class="card experiment">
        <div>
          <p class="line">
            <${NameLink} record=${record} /><${Badge} tone=${toneOfVerdict(record)}>${verdictOf(record)}<//>
            <span class="note">${counted(subjectsOf(record), "subject")}</span>
          </p>
          <p>${reasonsOf(record)}</p>
        </div>
        <div><${Lifts} record=${record} /></div>
      </li>
    `)}
  </ul>
`;

export function SomeExperiments() {
  const { data } = usePoll("api/v1/experiments?limit=3");
  if (!data?.total) return null;
  const all = data.next && html`<a href=${address("experiments")}>All ${count(data.total)}</a>`;
  return html`<${Section} title="Experiments" aside=${all}><${Cards} records=${data.items} /><//>`;
}

export function Experiments({ query }) {
  const offset = offsetOf(query);
  const { data, error } = usePoll(withQuery("api/v1/experiments", { offset, limit: CARDS }));
  return html`
    <h1>Experiments</h1>
    ${!data ? html`<${Waiting} error=${error} />`
      : !data.total ? html`<${Empty}>No subject has been counted yet.<//>`
      : html`<${Cards} records=${data.items} /><${Pager} offset=${offset} size=${CARDS} total=${data.total} />`}
  `;
}
