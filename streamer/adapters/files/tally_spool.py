"""Holds cuts' tallies on disk, and gives them back in the order of steps."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamer.adapters.files.spool import Spool
from streamer.config import Tap
from streamer.engine.log import Rows, Tally, hash_keys

_BATCH_ROWS = 100_000


class TallySpool:
    """One table holds the rows of all taps, with a number for each key, so that rows are short."""

    def __init__(self, spool: Spool, taps: Mapping[str, Tap]) -> None:
        self._spool, self._taps = spool, taps
        self._key_numbers: dict[str, int] = {}

    def add(self, tallies: Mapping[str, Tally]) -> None:
        tables = [self._table(number, tallies[name]) for number, name in enumerate(self._taps)]
        self._spool.add(pa.concat_tables(tables, promote_options="default"))

    def in_order(self) -> Iterator[tuple[dict[str, Tally], int, float]]:
        """Tallies, with their last step, which can go on in the next, and the share of all rows given so far."""
        keys, rows_given = list(self._key_numbers), 0
        for batch in self._spool.in_order_of("step", _BATCH_ROWS):
            tallies = {
                name: _tally(tap, batch.filter(pc.equal(batch["tap"], number)), keys)
                for number, (name, tap) in enumerate(self._taps.items())
            }
            rows_given += len(batch)
            yield tallies, batch["step"][-1].as_py(), rows_given / self._spool.size

    def _table(self, tap_number: int, tally: Tally) -> pa.Table:
        numbers, rows = self._key_numbers, tally.rows
        key_numbers = np.array([numbers.setdefault(key, len(numbers)) for key in tally.keys], np.int32)
        return pa.table(
            {
                "tap": np.full(len(rows), tap_number, np.int32),
                "key": key_numbers[rows.stream],
                "step": rows.step,
                "observations": rows.observations,
                **({} if rows.subjects is None else {"subject": rows.subjects}),
                **{f"statistic_{place}": column for place, column in enumerate(rows.statistics)},
            }
        )


def _tally(tap: Tap, batch: pa.RecordBatch, all_keys: list[str]) -> Tally:
    encoded = batch["key"].dictionary_encode()
    rows = Rows(
        encoded.indices.to_numpy().astype(np.int64),
        batch["step"].to_numpy(),
        batch["observations"].to_numpy(),
        [batch[f"statistic_{place}"].to_numpy() for place in range(tap.width)],
        batch["subject"].to_numpy() if tap.subject_field else None,
    )
    keys = [all_keys[number] for number in encoded.dictionary.to_numpy().tolist()]
    return Tally(keys, hash_keys(keys), rows)
