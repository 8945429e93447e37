"""Writes the one SQL query that takes from a source's JSON everything that its metrics need."""

from collections.abc import Mapping, Sequence

from streamer.config import Source, Tap
from streamer.config.expressions import Field, Kind, parse_field
from streamer.config.schema import EPOCH_UNITS, SPREADSHEET, Time
from streamer.times import DAY, MILLISECOND, SECOND, YEAR

QUOTE_LENGTH = 40
TIME = "time"
"""A role like those of `Kind`, for the source's time field."""

# About the years 1000 to 9995. The year 1, which some languages write for "unset", is no time of an event.
_FIRST, _LAST = -970 * YEAR, 8030 * YEAR

# Only spellings that cannot be mistaken for another day: 01/02/2024 needs a format in the config.
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
_HOURS = (" %H:%M:%S", " %H:%M:%S.%n", " %H:%M", " %I:%M:%S %p", " %I:%M %p", "")
_WITHOUT_ZONE = tuple(day + hour for day in _DAYS for hour in _HOURS)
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


def key_column(tap: Tap) -> str:
    return "_".join(["key", *(field.column("of") for field in label_fields(tap))])


def reading_query(source: Source, taps: Mapping[str, Tap], *, careful: bool) -> str:
    """Reads the column `value` of the table `events`, and yields a row for each of its rows.

    Without `careful` it is faster, but fails on an event that is not JSON, and knows only the usual spellings of time.
    """
    reads = fields_read(source, taps)
    fields = list(dict.fromkeys(field for field, _ in reads))
    is_object = "(starts_with(json, '{') OR regexp_matches(json, '^\\s*\\{'))"
    pointers = ", ".join(literal(field.pointer) for field in fields) or "'/_'"
    extract = f"json_extract_string(json, [{pointers}])"
    found = f"CASE WHEN {is_object}{' AND json_valid(json)' if careful else ''} THEN {extract} END"
    texts = [f"found[{number}] AS {field.column('raw')}" for number, field in enumerate(fields, 1)]
    known = [f"nullif(nullif({field.column('raw')}, ''), '-') AS {field.column(Kind.TEXT)}" for field in fields]
    typed = [
        f"{_typed(field, role, source.time, careful)} AS {field.column(role)}"
        for field, role in reads
        if role != Kind.TEXT
    ]
    doubles = [f"TRY_CAST({field.column(Kind.TEXT)} AS DOUBLE) AS {field.column('double')}" for field in fields]
    layers = [
        [f"{'TRY' if careful else ''}(decode(value)) AS json"],
        [f"{found} AS found"],
        ["found IS NULL AS broken", *texts],
        ["broken", *known],
        ["*", *doubles],
        ["*", *typed],
        _outputs(reads, taps),
    ]
    query = "events"
    for layer in layers:
        query = f"(SELECT {', '.join(layer)} FROM {query})"
    return query


def _outputs(reads: list[tuple[Field, str]], taps: Mapping[str, Tap]) -> list[str]:
    outputs = {"broken": "broken"}
    for field, role in reads:
        text = field.column(Kind.TEXT)
        outputs[field.column("missing")] = f"{text} IS NULL"
        if role == TIME:
            outputs[TIME] = f"CASE WHEN {field.column(TIME)} BETWEEN {_FIRST} AND {_LAST} THEN {field.column(TIME)} END"
        if role != Kind.TEXT:
            read = outputs[TIME] if role == TIME else field.column(role)
            quote = f"CASE WHEN ({read}) IS NULL THEN left({text}, {QUOTE_LENGTH + 1}) END"
            outputs[field.column(f"unreadable_{role}")] = quote
    for number, tap in enumerate(taps.values()):
        outputs[f"where_{number}"] = f"TRY(({tap.condition.sql})::BOOLEAN)"
        outputs[f"value_{number}"] = f"TRY(({tap.measure.sql})::DOUBLE)"
        outputs[f"extent_{number}"] = f"TRY(({tap.extent.sql})::DOUBLE)"
        labels = ", chr(0), ".join(field.column(Kind.TEXT) for field in label_fields(tap))
        outputs[key_column(tap)] = f"concat({labels})" if labels else "''"
        if tap.subject_field:
            # MD5, because DuckDB's own hash may change between versions.
            unit = parse_field(tap.subject_field)
            outputs[unit.column("subject")] = f"(md5_number({unit.column(Kind.TEXT)}) & {2**63 - 1}::UHUGEINT)::BIGINT"
    return [f"{sql} AS {name}" for name, sql in outputs.items()]


def _typed(field: Field, role: str, time: Time | None, careful: bool) -> str:
    text, number = field.column(Kind.TEXT), field.column("double")
    if time and role == TIME:
        return _microseconds(text, number, time, (_WITH_ZONE, _WITHOUT_ZONE) if careful else ())
    if role == Kind.BOOLEAN:
        return f"coalesce(TRY_CAST(trim({text}) AS BOOLEAN), CASE {number} WHEN 1 THEN true WHEN 0 THEN false END)"
    return f"CASE WHEN isfinite({number}) THEN {number} END"


def _microseconds(text: str, number: str, time: Time, other_spellings: Sequence[Sequence[str]]) -> str:
    if time.format in EPOCH_UNITS:
        return f"TRY_CAST({number} * {EPOCH_UNITS[time.format]} AS BIGINT)"
    if time.format == SPREADSHEET:
        wall_clock = f"make_timestamp(TRY_CAST(({number} - 25569) * {DAY // MILLISECOND} AS BIGINT) * {MILLISECOND})"
        return f"TRY(epoch_us({wall_clock}::TIMESTAMPTZ))"
    if time.format:
        return f"epoch_us(try_strptime(trim({text}), {literal(time.format)})::TIMESTAMPTZ)"
    # The unit follows from the size. Seconds reach the year 5138, and the finer units begin in 1973.
    scale = f"CASE WHEN abs({number}) < 1e11 THEN {SECOND} WHEN abs({number}) < 1e14 THEN {MILLISECOND} ELSE 1 END"
    from_nanoseconds = f"TRY_CAST({text} AS BIGINT) // 1000"
    epoch = f"CASE WHEN abs({number}) < 1e17 THEN TRY_CAST({number} * {scale} AS BIGINT) ELSE {from_nanoseconds} END"
    # DuckDB would read 01-02-24 as a day in the year 1.
    iso = f"CASE WHEN regexp_matches({text}, '^ *\\d{{4}}[-/]') THEN TRY_CAST(upper({text}) AS TIMESTAMPTZ) END"
    spelled = f"regexp_replace(trim({text}), ' (GMT|UTC)$', ' +00')"
    others = [f"try_strptime({spelled}, {list(patterns)})::TIMESTAMPTZ" for patterns in other_spellings]
    return f"CASE WHEN {number} IS NOT NULL THEN {epoch} ELSE epoch_us(coalesce({', '.join([iso, *others])})) END"
