"""Writes the one SQL query that takes from a source's JSON everything that its metrics need."""

import hashlib
from collections.abc import Mapping, Sequence

from streamer.config import Source, Tap
from streamer.config.expressions import Expression, Field, Kind, parse_field
from streamer.config.schema import DECIMAL_YEAR, EPOCH_UNITS, SPREADSHEET, Time
from streamer.times import DAY, MILLISECOND, SECOND, YEAR

QUOTE_LENGTH = 40
TIME = "time"
"""A role like those of `Kind`, for the source's time field."""
ALWAYS_ONE = ("1", "TRUE")
"""The defaults of a metric's expressions, which get no column."""

# About the years 1000 to 9995. The year 1, which some languages write for "unset", is no time of an event.
_FIRST, _LAST = -970 * YEAR, 8030 * YEAR

# Only spellings that cannot be mistaken for another day: 01/02/2024 needs a format in the config.
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
_HOURS = (" %H:%M:%S", " %H:%M:%S.%n", " %H:%M", " %I:%M:%S %p", " %I:%M %p", "")
_WITHOUT_ZONE = (*(day + hour for day in _DAYS for hour in _HOURS), "%Y-%m-%d %H:%M:%S,%n", "%a %b %d %H:%M:%S %Y")
_ZONE_HOURS = {"GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONE_HOURS |= {"EDT": -4, "EST": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_WITH_ZONE = (
    "%d/%b/%Y:%H:%M:%S %z",
    "%a, %d %b %Y %H:%M:%S %z",
    "%Y-%m-%d %H:%M:%S %z",
    "%Y-%m-%d %H:%M:%S.%n %z",
    "%Y%m%dT%H%M%S%z",
)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def fields_read(source: Source, taps: Mapping[str, Tap]) -> list[tuple[Field, str]]:
    """Each field, with each role in which it is read."""
    reads: list[tuple[Field, str]] = [(parse_field(source.time.field), TIME)] if source.time else []
    for tap in taps.values():
        reads += [*tap.condition.reads, *tap.measure.reads, *tap.extent.reads]
        reads += [(field, Kind.TEXT) for field in label_fields(tap)]
        reads += [(parse_field(field), Kind.TEXT) for field in tap.required_fields]
    return list(dict.fromkeys(reads))


def label_fields(tap: Tap) -> tuple[Field, ...]:
    return tuple(parse_field(tap.by[name]) for name in tap.label_names)


def result_column(expression: Expression) -> str:
    """Metrics that have an expression in common share its column."""
    return "result_" + hashlib.sha256(expression.sql.encode()).hexdigest()[:32]


def reading_query(source: Source, taps: Mapping[str, Tap], events: str, *, careful: bool) -> str:
    """Reads the column `json` of the table `events`, and yields a row for each of its rows.

    Without `careful` it is faster, but takes every event for an object, fails on one that is not JSON, and knows only
    the usual spellings of time. Nor does it quote what it cannot read: the column `needs_care` marks those rows.
    """
    reads = fields_read(source, taps)
    fields = list(dict.fromkeys(field for field, _ in reads))
    found = f"json_extract_string(json, [{', '.join(map(literal, _paths(fields)))}])"
    if careful:
        is_object = "(starts_with(json, '{') OR regexp_matches(json, '^\\s*\\{'))"
        found = f"CASE WHEN {is_object} AND json_valid(json) THEN {found} END"
    texts = [f"found[{number}] AS {field.column('raw')}" for number, field in enumerate(fields, 1)]
    known = [f"nullif(nullif({field.column('raw')}, ''), '-') AS {field.column('known')}" for field in fields]
    doubles = [f"{_double(field, role)} AS {field.column(f'double_{role}')}" for field, role in reads]
    typed = [f"{_typed(field, role, source.time, careful)} AS {field.column(role)}" for field, role in reads]
    layers = [
        [f"{found} AS found"],
        ["found IS NULL AS broken", *texts],
        ["broken", *known],
        ["*", *doubles],
        ["*", *typed],
        _outputs(reads, taps, careful),
    ]
    query = events
    for layer in layers:
        query = f"(SELECT {', '.join(layer)} FROM {query})"
    return query


def _paths(fields: list[Field]) -> list[str]:
    """JSONPath is faster, but only a pointer can spell every name, and take a number for a key or a position."""
    if all(part.isidentifier() for field in fields for part in field.path):
        return [f"$.{field}" for field in fields] or ["$._"]
    return [field.pointer for field in fields]


def _outputs(reads: list[tuple[Field, str]], taps: Mapping[str, Tap], careful: bool) -> list[str]:
    outputs, unreadable = {"broken": _flag("broken")}, ["false"]
    for field, role in reads:
        text = field.column("known")
        outputs[field.column("missing")] = _flag(f"{text} IS NULL")
        if role == TIME:
            outputs[TIME] = f"CASE WHEN {field.column(TIME)} BETWEEN {_FIRST} AND {_LAST} THEN {field.column(TIME)} END"
        if role != Kind.TEXT:
            read = outputs[TIME] if role == TIME else field.column(role)
            unreadable.append(f"(({read}) IS NULL AND {text} IS NOT NULL)")
            if careful:
                quote = f"CASE WHEN ({read}) IS NULL THEN left({text}, {QUOTE_LENGTH + 1}) END"
                outputs[field.column(f"unreadable_{role}")] = quote
    outputs["needs_care"] = _flag(" OR ".join(unreadable))
    for tap in taps.values():
        for expression in (tap.condition, tap.measure, tap.extent):
            if expression.sql not in ALWAYS_ONE:
                outputs[result_column(expression)] = f"TRY(({expression.sql})::DOUBLE)"
        outputs |= {field.column("label"): field.column("known") for field in label_fields(tap)}
        if tap.subject_field:
            # MD5, because DuckDB's own hash may change between versions.
            unit = parse_field(tap.subject_field)
            outputs[unit.column("subject")] = f"(md5_number({unit.column('known')}) & {2**63 - 1}::UHUGEINT)::BIGINT"
    return [f"{sql} AS {name}" for name, sql in outputs.items()]


def _flag(condition: str) -> str:
    """A byte, since packing bits for Arrow costs four times as much."""
    return f"({condition})::UTINYINT"


def _double(field: Field, role: str) -> str:
    """A cast that fails costs five times one that succeeds."""
    text = field.column("known")
    number = f"TRY_CAST({text} AS DOUBLE)"
    return f"CASE WHEN {_looks_like_rfc_3339(text)} THEN NULL ELSE {number} END" if role == TIME else number


def _typed(field: Field, role: str, time: Time | None, careful: bool) -> str:
    text, number = field.column("known"), field.column(f"double_{role}")
    if role == Kind.TEXT:
        # An accent may be part of its letter or follow it. Normalising would cut a text short at a NUL.
        return f"CASE WHEN contains({text}, chr(0)) THEN {text} ELSE nfc_normalize({text}) END"
    if time and role == TIME:
        return _microseconds(text, number, time, (_WITH_ZONE, _WITHOUT_ZONE) if careful else ())
    if role == Kind.BOOLEAN:
        as_number = f"CASE {_double(field, role)} WHEN 1 THEN true WHEN 0 THEN false END"
        return f"coalesce(TRY_CAST({text} AS BOOLEAN), TRY_CAST(trim({text}) AS BOOLEAN), {as_number})"
    return f"CASE WHEN isfinite({number}) THEN {number} END"


def _microseconds(text: str, number: str, time: Time, other_spellings: Sequence[Sequence[str]]) -> str:
    if time.format in EPOCH_UNITS:
        return f"TRY_CAST({number} * {EPOCH_UNITS[time.format]} AS BIGINT)"
    if time.format == SPREADSHEET:
        wall_clock = f"make_timestamp(TRY_CAST(({number} - 25569) * {DAY // MILLISECOND} AS BIGINT) * {MILLISECOND})"
        return f"TRY(epoch_us({wall_clock}::TIMESTAMPTZ))"
    if time.format == DECIMAL_YEAR:
        return f"TRY_CAST(({number} - 1970) * {365.2425 * DAY} AS BIGINT)"
    if time.format:
        return f"epoch_us(try_strptime(trim({text}), {literal(time.format)})::TIMESTAMPTZ)"
    # The unit follows from the size. Seconds reach the year 5138, and the finer units begin in 1973.
    units = ((1e11, SECOND), (1e14, MILLISECOND), (1e17, 1))
    scaled = " ".join(f"WHEN abs({number}) < {most} THEN TRY_CAST({number} * {unit} AS BIGINT)" for most, unit in units)
    epoch = f"{scaled} WHEN {number} IS NOT NULL THEN TRY_CAST({text} AS BIGINT) // 1000"
    is_usual = f"{_looks_like_rfc_3339(text)} AND NOT suffix({text}, 'T') AND NOT suffix({text}, 't')"
    usual = f"CASE WHEN {is_usual} AND NOT suffix({text}, ' ') THEN TRY_CAST({text} AS TIMESTAMPTZ) END"
    # DuckDB would read 01-02-24 as a day in the year 1.
    with_offset = _abbreviation_as_offset(f"upper(trim({text}))")
    iso = f"CASE WHEN regexp_matches({text}, '^ *\\d{{4}}[-/]') THEN TRY_CAST({with_offset} AS TIMESTAMPTZ) END"
    without_zone_name = f"regexp_replace(trim({text}), '( [-+]\\d{{4}}) [A-Z]+$', '\\1')"
    spelled = f"regexp_replace({without_zone_name}, ' (GMT|UTC)$', ' +00')"
    others = [f"try_strptime({spelled}, {list(patterns)})::TIMESTAMPTZ" for patterns in other_spellings]
    spellings = ", ".join([usual, iso, *others])
    return f"CASE {epoch} ELSE epoch_us(coalesce({spellings})) END"


def _abbreviation_as_offset(text: str) -> str:
    """Any other is no time. DuckDB would take BST for Bangladesh, and CET for Paris in summer."""
    offsets = " ".join(f"WHEN ' {name}' THEN '{hours:+03}'" for name, hours in _ZONE_HOURS.items())
    offset = f"CASE regexp_extract({text}, ' [A-Z]{{2,4}}T$') WHEN '' THEN '' {offsets} END"
    return f"regexp_replace({text}, ' [A-Z]{{2,4}}T$', '') || {offset}"


def _looks_like_rfc_3339(text: str) -> str:
    """The length goes first, since it costs an epoch next to nothing."""
    return f"strlen({text}) > 18 AND {text} LIKE '____-__-__%'"
