"""Plays arrays of statistics through the engine, as `streamer replay` does once it has folded its files."""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from streamer.config.parsing import validate_config
from streamer.engine.judge.judge import Judge
from streamer.engine.log import Cut, Progress, Rows, Tally, hash_keys, partition_name

ROWS_PER_CUT = 50_000
PROPORTION = {"model": "proportion", "value": "failed"}
NORMAL = {"model": "normal", "value": "size"}


class Alerts(NamedTuple):
    stream: np.ndarray
    step: np.ndarray
    fires: np.ndarray


def rate(step="1s"):
    return {"model": "rate", "per": step}


def configure(metric, alert, step="1s"):
    document = {
        "shards": 1,
        "sources": {"events": {"time": "ts", "step": step}},
        "metrics": {"watched": {"by": ["run"], "half_life": "never", "alerts": {"alert": alert}} | metric},
    }
    return validate_config(document, {})


def cut(config, columns, start, end, blind_until=None):
    """`columns` are the model's statistics, each with a row for each stream and a column for each step."""
    metric = config.metrics["watched"]
    keys, part = [str(stream) for stream in range(len(columns[0]))], [column[:, start:end] for column in columns]
    events = part[0 if metric.is_clocked or metric.model in ("normal", "lognormal") else 1].astype(np.int64)
    stream, step = np.nonzero(events)
    rows = Rows(stream, start + step, events[stream, step], [column[stream, step].astype(float) for column in part])
    tallies = {"watched": Tally(keys, hash_keys(keys), rows)}
    place = "events", partition_name("events", 0), None, Progress(passed=end), {"events": 1}
    return Cut(*place, config.definitions_id, blind_until=blind_until, tallies=tallies)


def play(config, columns):
    judge, (streams, steps), records = Judge(config, [0]), columns[0].shape, []
    stride = max(ROWS_PER_CUT // streams, 1)
    for start in range(0, steps, stride):
        judge.apply(judge.offset, cut(config, columns, start, min(start + stride, steps)))
        records += judge.settle()
    return alerts_of([record for record in records if record["type"] == "alert"], config.sources["events"].step)


def alerts_of(records, step_length):
    times = np.array([datetime.fromisoformat(record["time"]).timestamp() * 1e6 for record in records])
    return Alerts(
        np.array([int(record["labels"]["run"]) for record in records], int),
        np.rint(times / step_length).astype(int) - 1,
        np.array([record["state"] == "firing" for record in records], bool),
    )


def delays(alerts, onsets, streams):
    """The steps from each stream's onset up to and including its next firing, or infinity."""
    delay = (alerts.step - np.broadcast_to(onsets, streams)[alerts.stream] + 1).astype(float)
    counts = alerts.fires & (delay > 0)
    first = np.full(streams, np.inf)
    np.minimum.at(first, alerts.stream[counts], delay[counts])
    return first
