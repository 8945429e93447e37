"""Points out label values that a person would take for one. They stay apart, as they would in the service."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

from streamer.engine.judge.records import Record

log = logging.getLogger(__name__)

_MOST_NAMED = 3


def noting_lookalikes(summaries: Iterable[Record]) -> Iterator[Record]:
    """Passes the records on, and warns once they are through."""
    values: dict[str, set[str]] = defaultdict(set)
    for summary in summaries:
        for label, value in summary["labels"].items():
            values[label].add(value)
        if "arms" in summary:
            values[f"{summary['experiment']}'s arm"].update(summary["arms"])
        yield summary
    for label, spellings in values.items():
        if groups := _lookalikes(spellings):
            named = "; ".join(" and ".join(map(_spelled, group[:_MOST_NAMED])) for group in groups[:_MOST_NAMED])
            more = f"; and {len(groups) - _MOST_NAMED:,} more" if len(groups) > _MOST_NAMED else ""
            log.warning("%s: these values look alike, but are counted apart: %s%s", label, named, more)


def _lookalikes(spellings: Iterable[str]) -> list[list[str]]:
    groups = defaultdict(list)
    for each in sorted(spellings):
        groups[unicodedata.normalize("NFKC", each).casefold().strip().removesuffix(".0").rstrip(".")].append(each)
    return [group for group in groups.values() if len(group) > 1]


def _spelled(value: str) -> str:
    """An accent that is a character of its own is shown as one."""
    return repr(value) if unicodedata.is_normalized("NFC", value) else ascii(value)
