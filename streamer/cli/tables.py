"""Records as tables for people."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from rich.cells import cell_len

from streamer.alerts import wording
from streamer.cli.terminal import printable
from streamer.config import Config
from streamer.engine.judge.records import Record
from streamer.times import format_duration

_MOST_ROWS = {"rejected": 10, "alert": 200, "summary": 200}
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
        title, rows = (
            _streams(config, metric, shown) if metric else _alerts(shown) if kind == "alert" else _rejected(shown)
        )
        hidden = totals[kind, metric] - len(shown)
        sections.append([title, *_aligned(rows), *([f"  and {hidden:,} more; --json prints all"] if hidden else [])])
    print("\n\n".join("\n".join(lines) for lines in sections) or "No events were counted.")


def stream_name(record: Record) -> str:
    return " ".join([record["metric"], *(f"{name}={value}" for name, value in record["labels"].items())])


def _streams(config: Config, name: str, summaries: list[Record]) -> tuple[str, list[list[str]]]:
    metric, quantity = config.metrics[name], summaries[0]["quantity"]
    unit = f" per {format_duration(metric.per)}" if metric.is_clocked else ""
    claims = [f"P({alert.when})" for alert in metric.alerts.values()]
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
        rows.append([*summary["labels"].values(), *figures, *chances, _posterior(summary["posterior"])])
    return name, rows


def _chance(hypothesis: Record) -> str:
    state = "" if hypothesis["state"] == "inactive" else f", {hypothesis['state']}"
    return wording.chance(hypothesis["probability"]) + state


def _posterior(posterior: Record | None) -> str:
    if posterior is None:
        return "improper: too little data"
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
