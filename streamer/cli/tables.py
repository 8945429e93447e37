"""Records as tables for people."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable

from rich.cells import cell_len

from streamer.alerts import wording
from streamer.cli.terminal import printable
from streamer.config import Config
from streamer.engine.judge.records import Record
from streamer.times import format_duration

_MOST_ROWS = {"rejected": 10, "alert": 200, "summary": 200, "experiment": 50}
"""For summaries, of each metric."""


def print_tables(config: Config, records: Iterable[Record]) -> None:
    kept: dict[tuple[str, str], list[Record]] = defaultdict(list)
    totals: Counter[tuple[str, str]] = Counter()
    for record in records:
        table = record["type"], record["metric"] if record["type"] == "summary" else ""
        totals[table] += 1
        if totals[table] <= _MOST_ROWS[record["type"]]:
            kept[table].append(record)
    sections = []
    for (kind, metric), shown in kept.items():
        if kind == "experiment":
            sections += [_experiment(config, record) for record in shown]
        else:
            title, rows = (
                _streams(config, metric, shown) if metric else _alerts(shown) if kind == "alert" else _rejected(shown)
            )
            sections.append([title, *_aligned(rows)])
        if hidden := totals[kind, metric] - len(shown):
            sections[-1].append(f"  and {hidden:,} more; --json prints all")
    print("\n\n".join("\n".join(lines) for lines in sections) or "No events were counted.")


def stream_name(record: Record) -> str:
    return " ".join(
        [record.get("metric") or record["experiment"], *(f"{name}={value}" for name, value in record["labels"].items())]
    )


def _streams(config: Config, name: str, summaries: list[Record]) -> tuple[str, list[list[str]]]:
    metric, quantity = config.metrics[name], summaries[0]["quantity"]
    unit = f" per {format_duration(metric.per)}" if metric.is_clocked else ""
    claims = [f"{alert}: P({settings.when})" for alert, settings in metric.alerts.items()]
    rows = [
        [
            *metric.by,
            "observations",
            quantity + unit,
            f"{100 * metric.interval_level:g}% interval",
            *claims,
            "posterior",
        ]
    ]
    for summary in summaries:
        lower, upper = summary["interval"] or (None, None)
        interval, digits = wording.span(lower, upper, quantity)
        figures = [f"{summary['observations']:,}", wording.figure(summary["estimate"], quantity, digits), interval]
        chances = map(_chance, summary["hypotheses"].values())
        rows.append(
            [
                *summary["labels"].values(),
                *figures,
                *chances,
                _posterior(summary["posterior"], is_discrete=metric.has_discrete_prior),
            ]
        )
    return name, rows


def _experiment(config: Config, record: Record) -> list[str]:
    experiment = config.experiments[record["experiment"]]
    rows = [["arm", "subjects", "measure", "estimate", "interval", "lift", "lift's interval", "P(best)", "decision"]]
    for name, arm in record["arms"].items():
        rows.append([name, f"{arm['observations']:,}", "goal", *_arm(arm, experiment.inference.quantities[0])])
        for guardrail, figures in arm["guardrails"].items():
            rows.append(["", "", guardrail, *_arm(figures, experiment.guardrails[guardrail].inference.quantities[0])])
    counts = {"subjects outside start and end": record["outside_window"]} | record.get("subjects", {})
    notes = ", ".join(f"{name.replace('_', ' ')}: {count:,}" for name, count in counts.items() if count)
    words = [line for text in (record["explanation"], notes) for line in textwrap.wrap(printable(text), 110)]
    return [printable(f"{stream_name(record)}: {record['verdict']}"), *_aligned(rows), *(f"  {line}" for line in words)]


def _arm(figures: Record, quantity: str) -> list[str]:
    lower, upper = figures["interval"] or (None, None)
    interval, digits = wording.span(lower, upper, quantity)
    lifts = [figures["relative_lift"], *(figures["relative_lift_interval"] or ())] if figures["decision"] else [None]
    lift, *bounds = ("" if each is None else f"{each:+z,.1%}" for each in lifts)
    best = wording.chance(figures["probability_best"]) if "probability_best" in figures else ""
    estimate = wording.figure(figures["estimate"], quantity, digits)
    return [estimate, interval, lift, " to ".join(bounds), best, figures["decision"] or "control"]


def _chance(hypothesis: Record) -> str:
    state = "" if hypothesis["state"] == "inactive" else f", {hypothesis['state']}"
    return wording.chance(hypothesis["probability"]) + state


def _posterior(posterior: Record | None, *, is_discrete: bool) -> str:
    if posterior is None:
        return "none: the prior rules the data out" if is_discrete else "improper: too little data or spread"
    family = posterior["family"].title().replace("_", "")
    parameters = [f"{value:.9g}" for value in posterior.values() if isinstance(value, float | int)]
    return f"{family}({', '.join(parameters)})" if parameters else family


def _alerts(alerts: list[Record]) -> tuple[str, list[list[str]]]:
    rows = [
        [each["time"] or "", each["state"], each["alert"], stream_name(each), each["explanation"]] for each in alerts
    ]
    return "Alerts", [["time", "state", "alert", "stream", "explanation"], *rows]


def _rejected(records: list[Record]) -> tuple[str, list[list[str]]]:
    rows = [[each["position"], f"{each['count']:,}", each["metric"] or "all", each["reason"]] for each in records]
    return "Rejected", [["position", "events", "metric", "reason"], *rows]


def _aligned(rows: list[list[str]]) -> list[str]:
    """Never wraps or shortens a cell, so that the table can be searched and pasted."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    padded = ([cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)] for row in rows)
    return ["  " + "  ".join(row).rstrip() for row in padded]
