"""`streamer.replay`: the engine for a notebook, with DataFrames in and out."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import pandas as pd
import pyarrow as pa

from streamer.adapters.config_file import load_config
from streamer.adapters.files.chunk import Chunk
from streamer.adapters.files.lookalikes import noting_lookalikes
from streamer.adapters.files.reading import read_file
from streamer.adapters.files.replay import Replay, wanted_by
from streamer.adapters.files.tables import Wanted, read_batches
from streamer.config import Config, validate_config
from streamer.engine.judge.records import Record
from streamer.errors import UsageError

Data: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_COLUMNS = {
    "summary": ["metric", "time", "observations", "quantity", "estimate", "lower", "upper"],
    "alert": ["time", "metric", "alert", "state", "estimate", "lower", "upper", "explanation"],
    "rejected": ["source", "metric", "position", "count", "reason"],
    "experiment": ["experiment", "arm", "observations", "estimate", "lower", "upper", "decision", "verdict"],
}


class Replayed(NamedTuple):
    """The records' fields as columns, with nested ones joined by dots, and `interval` as `lower` and `upper`."""

    summaries: pd.DataFrame
    alerts: pd.DataFrame
    rejected: pd.DataFrame
    experiments: pd.DataFrame
    """A row for each arm of each test."""


def replay(config: str | os.PathLike[str] | Mapping[str, Any], data: Data | Mapping[str, Data]) -> Replayed:
    """Runs a config, given as a path or a dict, over a file or a DataFrame. With several sources, pass one for each."""
    settings = validate_config(config, os.environ) if isinstance(config, Mapping) else load_config(config)
    by_source = _by_source(settings, data)
    run = Replay(settings, by_source)
    records = [
        record
        for source, each in by_source.items()
        for record in run.run(source, _chunks(each, wanted_by(settings, source)), lambda _: None)
    ]
    records += noting_lookalikes(run.summaries())
    return Replayed(*(_frame(kind, records) for kind in _COLUMNS))


def _by_source(config: Config, data: Data | Mapping[str, Data]) -> Mapping[str, Data]:
    sources = config.used_sources
    by_source = data if isinstance(data, Mapping) else dict.fromkeys(sources, data)
    if by_source.keys() - sources.keys() or (by_source is not data and len(sources) > 1):
        raise UsageError(f"pass a dict with a file or a DataFrame for each source: {', '.join(sources)}")
    return by_source


def _chunks(data: Data, wanted: Wanted) -> Iterator[Chunk]:
    if not isinstance(data, pd.DataFrame):
        return read_file(os.fspath(data), wanted, lambda _: None)
    frame = data.reset_index(allow_duplicates=True) if set(data.index.names) - {None, *data.columns} else data
    names = list(map(str, frame.columns))
    used = [place for place, name in enumerate(names) if wanted.paths_for(name, names)]
    columns = [_column(frame.iloc[:, place]) for place in used]
    table = pa.table(columns or [pa.nulls(len(frame))], names=[names[place] for place in used] or [""])
    return read_batches(table.schema, lambda _: table.to_batches(1 << 16), wanted, "row ")


def _column(values: "pd.Series[Any]") -> pa.Array:
    try:
        # pandas makes whole numbers floats to hold a gap, which would turn the arm 1 into 1.0.
        return pa.array(
            values.convert_dtypes() if values.dtype.kind == "f" and values.hasnans else values, from_pandas=True
        )
    except (pa.ArrowException, OverflowError):
        # Of a column of mixed types, only the cells that do not fit are to be rejected.
        return pa.array(values.astype("string"), pa.string(), from_pandas=True)


def _frame(kind: str, records: list[Record]) -> pd.DataFrame:
    frame = pd.json_normalize(
        [_flattened(row) for record in records if record["type"] == kind for row in _rows(record)]
    )
    labels = [name for name in frame.columns if name.startswith("labels.")]
    frame = frame.reindex(columns=list(dict.fromkeys([*_COLUMNS[kind][:1], *labels, *_COLUMNS[kind], *frame.columns])))
    for name in frame.columns.intersection(["time", "onset"]):
        frame[name] = pd.to_datetime(frame[name], format="ISO8601", utc=True)
    # Nullable types show a figure that does not exist as <NA>, never as NaN.
    return frame.astype(dict.fromkeys(frame.select_dtypes("float").columns, "Float64"))


def _rows(record: Record) -> list[Record]:
    if "arms" not in record:
        return [record]
    shared = {name: value for name, value in record.items() if name != "arms"}
    return [shared | {"arm": arm} | figures for arm, figures in record["arms"].items()]


def _flattened(record: Record) -> Record:
    bounds = dict(zip(("lower", "upper"), record.get("interval") or (), strict=False))
    return {name: value for name, value in record.items() if name not in ("type", "interval")} | bounds
