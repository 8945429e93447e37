"""Recorded traffic, with the limit at twice each series' mean."""

import csv
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.detection import engine
from benchmarks.detection.traffic import counted

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
SECONDS = {"1s": 1, "5m": 300}
FILES = {
    "azure_llm/AzureLLMInferenceTrace_code.csv": "1s",
    "azure_llm/AzureLLMInferenceTrace_conv.csv": "1s",
    "nab/elb_request_count_8c0756.csv": "5m",
    "nab/Twitter_volume_GOOG.csv": "5m",
}


class Series(NamedTuple):
    name: str
    step: str
    counts: np.ndarray
    incidents: list[range]

    def config(self, **metric):
        return engine.configure(engine.rate(self.step) | metric, f"rate > {2 * self.counts.mean()}", self.step)


def load(file):
    path, step = DATA / file, FILES[file]
    with path.open() as lines:
        header, *rows = csv.reader(lines)
    steps = _steps([row[0] for row in rows], step)
    counts = np.bincount(steps - steps.min(), [float(row[1]) for row in rows] if header[1] == "value" else None)
    windows = json.loads((DATA / "nab" / "incident_windows.json").read_text()).get(path.name, [])
    ends = [_steps(window, step) - steps.min() for window in windows]
    return Series(path.stem, step, counts, [range(first, last + 1) for first, last in ends])


def _steps(times, step):
    return np.array(times, "datetime64[ns]").astype("datetime64[s]").astype(int) // SECONDS[step]


def pages(series, **metric):
    """The pages outside labelled incidents, and the incidents that get one."""
    alerts = engine.play(series.config(**metric), counted(series.counts[None]))
    steps = alerts.step[alerts.fires].tolist()
    outside = sum(not any(step in incident for incident in series.incidents) for step in steps)
    return outside, sum(any(step in incident for step in steps) for incident in series.incidents)


def delays_of_rise(series, onsets):
    """0 where the alert is firing already, as it is in some labelled incidents, and the rise keeps it so."""
    steps = np.arange(len(series.counts))
    counts = series.counts * np.where(steps >= onsets[:, None], 5, 1)
    alerts = engine.play(series.config(), counted(counts))
    delays = engine.delays(alerts, onsets, len(onsets))
    is_firing_at_end = np.bincount(alerts.stream, minlength=len(onsets)) % 2 == 1
    return np.where(np.isinf(delays) & is_firing_at_end, 0, delays)


def every_onset(series):
    return np.arange(len(series.counts) // 10, len(series.counts) // 2)


def real_table(random):
    yield (
        *("series", "pages outside incidents", "with `dispersion: 1`", "labelled incidents caught"),
        *("onsets", "caught", "already firing", "median steps", "slowest"),
    )
    for series in map(load, FILES if DATA.is_dir() else []):
        outside, caught = pages(series)
        onsets = every_onset(series)
        delays = np.concatenate([delays_of_rise(series, part) for part in np.array_split(onsets, len(onsets) // 200)])
        yield (
            *(series.name, outside, pages(series, dispersion=1)[0]),
            f"{caught} of {len(series.incidents)}" if series.incidents else "no labels",
            *(len(onsets), np.isfinite(delays).sum(), (delays == 0).sum()),
            *(f"{np.median(delays[delays > 0]):g}", f"{delays.max():g}"),
        )
