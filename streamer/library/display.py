"""How distributions print, in a terminal and in a notebook."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np

from streamer.arrays import Bools
from streamer.inference.distributions.base import Distribution, Law

_MOST_SHOWN = 10
_COLUMNS = ("mean", "sd", "median", "95% interval")


def text(
    title: str, law: Law, proper: Bools, first: Sequence[str] = (), known: Mapping[str, float] | None = None
) -> str:
    """For a belief about one stream, this is the call that would make it, to six digits."""
    fields: dict[str, Any] = {}
    if proper.ndim:
        improper = int((~proper).sum())
        words = [f"{proper.size:,} streams", *([f"{improper:,} improper"] if improper else [])]
    elif proper:
        words, fields = [], law.flattened(()).records()[0]
    else:
        words = ["improper"]
    words += [f"{key}={_literal(value)}" for key, value in {**fields, **(known or {})}.items() if key != "family"]
    return f"{title}({', '.join([*first, *words])})"


def table(caption: str, law: Distribution, proper: Bools) -> str:
    flat = law.flattened(proper.shape)
    rows = [
        f"<tr>{f'<th>{slot}</th>' if proper.ndim else ''}{_cells(flat[slot : slot + 1], known)}</tr>"
        for slot, known in enumerate(proper.ravel()[:_MOST_SHOWN].tolist())
    ]
    if proper.size > _MOST_SHOWN:
        rows.append(f'<tr><td colspan="{len(_COLUMNS) + 1}">and {proper.size - _MOST_SHOWN:,} more</td></tr>')
    header = "".join(f"<th>{column}</th>" for column in (("stream", *_COLUMNS) if proper.ndim else _COLUMNS))
    return f"<table><caption><code>{escape(caption)}</code></caption><tr>{header}</tr>{''.join(rows)}</table>"


def _cells(law: Distribution, proper: bool) -> str:
    if not proper:
        return f'<td colspan="{len(_COLUMNS)}">improper</td>'
    figures = (law.mean(), np.sqrt(law.variance()), law.median(), *law.interval(0.95))
    *singles, lower, upper = ("undefined" if np.isnan(value).any() else f"{value.item():.6g}" for value in figures)
    return "".join(f"<td>{cell}</td>" for cell in (*singles, f"{lower} to {upper}"))


def _literal(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_literal(part)}" for key, part in value.items() if key != "family") + "}"
    if isinstance(value, list):
        return "[" + ", ".join([*map(_literal, value[:_MOST_SHOWN]), *(["..."] * (len(value) > _MOST_SHOWN))]) + "]"
    return f"{value:.6g}"
