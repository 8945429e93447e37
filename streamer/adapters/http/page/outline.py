"""What the page needs to know of the config."""

from streamer.adapters.files.replay import ROWS_PER_STEP
from streamer.alerts import wording
from streamer.config import Alert, Config, Experiment, Metric
from streamer.config.metrics import Measuring
from streamer.engine.judge.records import Record
from streamer.times import SECOND, format_duration


def outline(config: Config, *, is_recording: bool) -> Record:
    return {
        "name": config.name,
        "is_recording": is_recording,
        "is_embedded": not config.kafka,
        "sources": [
            # Files without times are judged in batches of rows, which stand in for steps.
            {"name": name, "rows_per_second": ROWS_PER_STEP * SECOND / each.step if is_untimed else None}
            for name, each in config.used_sources.items()
            for is_untimed in [is_recording and not each.time]
        ],
        "metrics": [_metric(name, metric) for name, metric in config.metrics.items()],
        "experiments": [_experiment(name, experiment) for name, experiment in config.experiments.items()],
    }


def _metric(name: str, metric: Metric) -> Record:
    quantities = [metric.inference.quantities[0], *(alert.hypothesis.quantity for alert in metric.alerts.values())]
    return {
        "name": name,
        "source": metric.source,
        "quantities": list(dict.fromkeys(quantities)),
        "unit": f"per {format_duration(metric.per)}" if metric.is_clocked else "",
        "level": metric.interval_level,
        "alerts": [_alert(*each) for each in metric.alerts.items()],
        "settings": _settings(metric)
        | {"where": metric.where, "half_life": format_duration(metric.half_life) if metric.half_life else "never"},
    }


def _alert(name: str, alert: Alert) -> Record:
    hypothesis = alert.hypothesis
    return {
        "name": name,
        "kind": alert.kind,
        "quantity": hypothesis.quantity,
        "claim": wording.claim(hypothesis),
        "limits": sorted({hypothesis.lower, hypothesis.upper}),
    }


def _experiment(name: str, experiment: Experiment) -> Record:
    keys = ("where", "outcome", "arm", "unit", "better", "margin", "probability")
    return {
        "name": name,
        "source": experiment.source,
        "labels": list(experiment.by),
        "level": experiment.interval_level,
        "goal": {"quantity": experiment.inference.quantities[0], "better": experiment.better},
        "guardrails": [
            {"name": guardrail, "quantity": each.inference.quantities[0], "better": each.better}
            for guardrail, each in experiment.guardrails.items()
        ],
        "settings": _settings(experiment) | {key: getattr(experiment, key) for key in keys},
    }


def _settings(measuring: Measuring) -> Record:
    keys = ("model", "value", "trials", "exposure", "known_sd", "known_mean", "prior")
    return {key: getattr(measuring, key) for key in keys}
