"""Joins events' labels into the keys of their streams."""

from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamer.arrays import Bools, Ints, numbered
from streamer.engine.log import LABEL_SEPARATOR


@dataclass(frozen=True)
class Keys:
    distinct: pa.Array
    """In order, which makes them twice as fast to look up, and smaller in the log."""
    numbers: Ints
    """Each event's place among them."""
    is_ambiguous: Bools
    """For each distinct key, whether a label holds the separator."""

    @classmethod
    def of_label(cls, values: pa.Array) -> "Keys":
        encoded = values.dictionary_encode("encode")
        texts = encoded.dictionary.fill_null("") if values.null_count else encoded.dictionary
        if pc.string_is_ascii(texts).false_count:
            # An accent may be part of its letter or follow it.
            texts = pa.array([normalize("NFC", text) for text in texts.to_pylist()])
        places = pc.rank(texts, tiebreaker="dense").to_numpy().astype(np.int64) - 1
        examples = np.empty(places.max() + 1, np.int64)
        examples[places] = np.arange(len(places))
        distinct = texts.take(examples)
        is_ambiguous = np.asarray(pc.match_substring(distinct, LABEL_SEPARATOR))
        return cls(distinct, places.take(encoded.indices.to_numpy()), is_ambiguous)

    @classmethod
    def of_no_label(cls, event_count: int) -> "Keys":
        return cls(pa.array([""]), np.zeros(event_count, np.int64), np.zeros(1, bool))

    def joined(self, other: "Keys") -> "Keys":
        numbers, pairs = numbered(self.numbers * len(other.distinct) + other.numbers)
        left, right = np.divmod(pairs, len(other.distinct))
        distinct = pc.binary_join_element_wise(self.distinct.take(left), other.distinct.take(right), LABEL_SEPARATOR)
        return Keys(distinct, numbers, self.is_ambiguous[left] | other.is_ambiguous[right])
