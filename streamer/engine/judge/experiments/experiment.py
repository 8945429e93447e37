"""Takes one experiment through closed steps. It has a test for each set of labels, and lives on one shard."""

from collections import defaultdict
from collections.abc import Mapping
from copy import deepcopy

import numpy as np

from streamer import experiments
from streamer.arrays import Ints
from streamer.config.experiments import Experiment
from streamer.config.verdicts import build_settings
from streamer.engine.judge.experiments.cells import MOST_TESTS, Cells
from streamer.engine.judge.experiments.records import News, change_record, contradicted
from streamer.engine.judge.experiments.subjects import Subjects
from streamer.engine.judge.pending import Pending
from streamer.engine.judge.records import Record, labels_of
from streamer.engine.judge.snapshot import SavedExperiment
from streamer.engine.log import Rows, Tally
from streamer.inference.statistics import Counts, Statistics
from streamer.times import format_time

_MOST_SUBJECTS = 1e12
"""In a step, which keeps their sums far from overflow."""
_REFUSALS = {
    "too_many_arms": f"the field {{arm}} has more than {experiments.MOST_ARMS} values; it should name the variant",
    "too_many_tests": f"`by` has more than {MOST_TESTS:,} combinations of values; it should name the rollout",
}


class ExperimentJudge:
    def __init__(
        self, name: str, config: Experiment, step_length: int, saved: SavedExperiment | None, *, is_timed: bool
    ) -> None:
        self.name, self.config, self._step_length = name, config, step_length
        self._settings = build_settings(config, step_length, is_timed=is_timed)
        saved = saved or SavedExperiment(str(config.source), config.fingerprint, config.rules)
        self._cells = Cells({config.control, *(config.split or ())}, saved.cells, saved.admitted)
        self._pending = {
            part: Pending(tap.width, None if config.unit else tap.inference.statistics)
            for part, tap in config.taps.items()
        }
        for part, rows in saved.pending.items():
            self._pending[part].add(rows)
        sum_types = {part: bool if each.model == "proportion" else float for part, each in config.measures.items()}
        self._subjects = Subjects(config.within, step_length, sum_types, saved.subjects) if config.unit else None
        self._tests = {key: experiments.Experiment(self._settings, state) for key, state in saved.tests.items()}
        if not config.by and not self._tests:
            self._tests[""] = experiments.Experiment(self._settings)
        self._due = {key: step for key, test in self._tests.items() if (step := test.due_step) is not None}
        self._records: dict[str, Record] = {}
        self._refused_for = saved.refused_for
        self._last_seen = deepcopy(saved.last_seen)
        self.alerts = list(saved.alerts)
        self.is_reopened = saved.rules != config.rules
        if self.is_reopened:
            self.alerts.clear()
            for test in self._tests.values():
                test.reopen()
        self.changed_at: dict[str, int] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._tests

    @property
    def pending_rows(self) -> int:
        return sum(map(len, self._pending.values()))

    @property
    def refusal(self) -> str | None:
        """Why it has stopped counting."""
        return self._refused_for and _REFUSALS[self._refused_for].format(arm=self.config.arm)

    @property
    def keys(self) -> list[str]:
        return sorted(self._tests)

    def add(self, tallies: Mapping[str, Tally], open_step: int | None) -> None:
        if self._refused_for:
            return
        for part, tally in tallies.items():
            cells = self._cells.numbers_of(tally.keys) if self.config.taps[part].by else None
            self._pending[part].add(tally.rows, cells, open_step)

    def close(self, end: int) -> list[Record]:
        """Folds in the steps before `end`, and returns their alerts."""
        if self._refused_for:
            return []
        rows = {part: pending.take_before(end) for part, pending in self._pending.items()}
        if excess := self._cells.first_excess(rows["/" if self._subjects else ""]):
            end = excess[0]
            rows = {part: each[each.step < end] for part, each in rows.items()}
        self._note_arrivals(rows["/" if self._subjects else ""])
        counted, measures = self._join(rows, end) if self._subjects else self._side_by_side(rows)
        alerts = []
        for key, chosen in self._by_test(counted, end):
            alerts += self._advance(key, counted[chosen], [each[chosen] for each in measures], end)
        if excess:
            alerts += self._refuse(*excess)
        self.alerts += alerts
        return alerts

    def record(self, key: str, time: int | None) -> Record:
        if key not in self._records:
            self._records[key] = self._tests[key].record()
        record, seen = self._dressed(key, self._records[key], time), self._last_seen.get(key, {})
        ends = {arm: format_time((step + 1) * self._step_length) for arm, step in seen.items()}
        record["arms"] = {arm: figures | {"last_seen": ends.get(arm)} for arm, figures in record["arms"].items()}
        if outgrown := contradicted(self.config, record):
            record["explanation"] += f" The figures no longer bear out the decision on {', '.join(outgrown)}."
        return record

    def goal_statistics(self, key: str) -> dict[str, Statistics]:
        return self._tests[key].goal_statistics()

    def save(self) -> SavedExperiment:
        return SavedExperiment(
            str(self.config.source),
            self.config.fingerprint,
            self.config.rules,
            self._cells.keys,
            sorted(self._cells.admitted),
            {part: pending.all() for part, pending in self._pending.items()},
            self._subjects.save() if self._subjects else None,
            {key: test.save() for key, test in self._tests.items()},
            self._last_seen,
            self.alerts,
            self._refused_for,
        )

    def _note_arrivals(self, rows: Rows) -> None:
        latest = np.full(len(self._cells.keys), rows.step.min(initial=0))
        np.maximum.at(latest, rows.stream, rows.step)
        cells = np.flatnonzero(np.bincount(rows.stream))
        for cell, step in zip(cells.tolist(), latest[cells].tolist(), strict=True):
            self._last_seen.setdefault(self._cells.tests[cell], {})[self._cells.arms[cell]] = step

    def _join(self, rows: Mapping[str, Rows], end: int) -> tuple[Rows, list[Statistics]]:
        """A row for each subject that counts, and its statistics under each measure."""
        assert self._subjects
        assignments, outcomes = rows["/"], [rows[part] for part in self.config.measures]
        if self._settings.start is not None:
            # Whoever was seen before the start can still join after it.
            assignments = assignments[assignments.step + self._subjects.wait_steps >= self._settings.start]
        counted = self._subjects.advance(assignments, outcomes, self._cells.ranks(assignments.stream), end)
        if len(assignments) or any(map(len, outcomes)):
            self.changed_at |= dict.fromkeys(self._tests, end * self._step_length)
        measures = [
            measure.inference.observe(sums, np.ones(len(sums)))
            for measure, sums in zip(self.config.measures.values(), counted.statistics, strict=True)
        ]
        return counted, measures

    def _side_by_side(self, rows: Mapping[str, Rows]) -> tuple[Rows, list[Statistics]]:
        """A row for each cell and step of the goal, and the statistics that each measure has for it."""
        parts = list(rows.values())
        pairs = np.concatenate([np.column_stack([part.stream, part.step]) for part in parts])
        distinct, group = np.unique(pairs, axis=0, return_inverse=True)
        groups = np.split(group.ravel(), np.cumsum([len(part) for part in parts])[:-1])
        subjects = np.bincount(groups[0], parts[0].observations, len(distinct)).astype(np.int64)
        measures = [
            measure.inference.statistics(*part.statistics).pooled(own, len(distinct))
            for measure, part, own in zip(self.config.measures.values(), parts, groups, strict=True)
        ]
        if isinstance(goal := measures[0], Counts) and (self.config.trials or self.config.exposure):
            # A row is then a total, and the traffic's split is in the totals' sizes.
            subjects = np.ceil(np.minimum(goal.extent, _MOST_SUBJECTS)).astype(np.int64)
        counts = subjects > 0
        return Rows(distinct[:, 0], distinct[:, 1], subjects, [])[counts], [each[counts] for each in measures]

    def _by_test(self, rows: Rows, end: int) -> list[tuple[str, Ints]]:
        """The rows of each test that has any, or that has a date to keep."""
        order = np.argsort(rows.stream, kind="stable")
        cells, starts = np.unique(rows.stream[order], return_index=True)
        chosen = defaultdict(list, {key: [order[:0]] for key, step in self._due.items() if step < end})
        for cell, own in zip(cells.tolist(), np.split(order, starts[1:]), strict=False):
            chosen[self._cells.tests[cell]].append(own)
        return [(key, np.concatenate(parts)) for key, parts in chosen.items()]

    def _advance(self, key: str, rows: Rows, measures: list[Statistics], end: int) -> list[Record]:
        if key not in self._tests:
            self._tests[key] = experiments.Experiment(self._settings)
        test, (cells, arm) = self._tests[key], np.unique(rows.stream, return_inverse=True)
        arm_names = [self._cells.arms[cell] for cell in cells.tolist()]
        guardrails = dict(zip(self.config.guardrails, measures[1:], strict=True))
        changes = test.advance(
            experiments.Block(arm_names, arm, rows.step, rows.observations, measures[0], guardrails), end
        )
        self._due.pop(key, None)
        if test.due_step is not None:
            self._due[key] = test.due_step
        self.changed_at[key] = end * self._step_length
        self._records.pop(key, None)
        return [self._alert(key, change, test.record(change)) for change in changes]

    def _refuse(self, step: int, reason: str) -> list[Record]:
        self._refused_for = reason
        for pending in self._pending.values():
            pending.take_before(np.iinfo(np.int64).max)
        self._cells = Cells(set(), [], [])
        self._subjects = None
        self.changed_at = dict.fromkeys(self._tests, (step + 1) * self._step_length)
        standing: Record = {"labels": {}, "arms": {}} | self._refusal_fields()
        return [change_record(self.name, self.config, News("invalid"), standing, (step + 1) * self._step_length)]

    def _alert(self, key: str, change: experiments.Change, fields: Record) -> Record:
        standing, time = self._dressed(key, fields, None), (change.step + 1) * self._step_length
        return change_record(self.name, self.config, News(change.after, change.arm, change.guardrail), standing, time)

    def _dressed(self, key: str, fields: Record, time: int | None) -> Record:
        record: Record = {"type": "experiment", "experiment": self.name, "labels": labels_of(self.config, key)}
        record |= {"time": None if time is None else format_time(time)} | fields | self._refusal_fields()
        return record | (
            {"subjects": {"waiting": self._subjects.waiting} | self._subjects.counts} if self._subjects else {}
        )

    def _refusal_fields(self) -> Record:
        if not self._refused_for:
            return {}
        explanation = f"The experiment has stopped counting: {self.refusal}."
        return {"verdict": "invalid", "winner": None, "reason": self._refused_for, "explanation": explanation}
