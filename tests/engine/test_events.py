"""What is read from an event, and what is rejected."""

import math

import pytest

from tests.engine.rig import NOW, Rig


def counted(metric, *events, **source):
    return (
        Rig({"m": metric}, **source)
        .send([{"t": 0} | each if isinstance(each, dict) else each for each in events])
        .drain()
    )


@pytest.mark.parametrize(
    ("value", "event", "expected"),
    [
        ("a.b[1].c", {"a": {"b": [0, {"c": 7}]}}, 7),
        ('"a.b"."x/y~"', {"a.b": {"x/y~": 7}}, 7),
        ("a['b']", {"a": {"b": "7"}}, 7),
        ("Status - status", {"Status": 9, "status": 2}, 7),
        ('"it\'s"', {"it's": 7}, 7),
        ("end - start", {"end": "9.5", "start": 2.5}, 7),
        ("a / b", {"a": 7, "b": 2}, 3.5),
        ("coalesce(a, 7)", {"a": "-"}, 7),
        ("a >= 500", {"a": "503"}, 1),
        ("a >= '500'", {"a": 1000}, 1),
        ("split_part(a, ', ', -1) >= 500", {"a": "200, 1000"}, 1),
        ("a >= '2024-01-02'", {"a": "2024-01-10"}, 1),
        ("a = 1234567890123456789", {"a": 1234567890123456700}, 0),
        ("a IN (1, 1234567890123456789)", {"a": 1234567890123456789}, 1),
        ("a > b", {"a": "10", "b": "9"}, 1),
        ("a = '503' AND a IN (500, 503)", {"a": 503}, 1),
        ("a AND NOT b", {"a": "TRUE", "b": 0}, 1),
        ("a IS NULL", {"a": ""}, 1),
        ("a NOT LIKE '/api/%'", {"a": "/api/x"}, 0),
        ("CASE a WHEN 'x' THEN b ELSE 0 END", {"a": "x", "b": "7"}, 7),
        ("CASE WHEN a THEN 7 END + if(a, 1, 2)", {"a": True}, 8),
        ("split_part(a, ', ', 2)", {"a": "500, 200"}, 200),
        ("coalesce(TRY_CAST(a AS DOUBLE), 7)", {"a": "n/a"}, 7),
        ("length(lower(a) || 'x') + greatest(b, 1) + round(ln(exp(b)))", {"a": "AB", "b": 2}, 7),
        ("regexp_matches(a, '^5\\d\\d$') AND starts_with(a, '5')", {"a": 503}, 1),
    ],
)
def test_expressions(value, event, expected):
    assert counted({"model": "normal", "known_sd": 1, "value": value}, event).summary()["estimate"] == expected


@pytest.mark.parametrize(
    "time",
    [
        "2023-11-14 15:13:20 PDT",
        "2023-11-15 00:13:20 cest",
        "2023-11-14 22:13:20 GMT",
        "2023-11-15 00:13:20 Europe/Bucharest",
        1700000000,
        "1700000000.25",
        1700000000999,
        1700000000999999,
        1700000000999999999,
        "2023-11-14T22:13:20Z",
        "2023-11-14t22:13:20.9999999z",
        "2023-11-15T00:13:20+02:00",
        "2023-11-14 22:13:20",
        "2023-11-14 23:13:20 +0100",
        "2023/11/14 22:13:20",
        "2023-11-14 22:13:20,123",
        "2023-11-14 22:13:20.123 +0000 UTC",
        "2023-11-14 23:13:20.123456789 +0100 CET",
        "Tue Nov 14 22:13:20 2023",
        "14.11.2023 22:13:20",
        "2023-11-14 10:13:20 PM",
        "14/Nov/2023:22:13:20 +0000",
        "Tue, 14 Nov 2023 22:13:20 GMT",
    ],
)
def test_spellings_of_a_time(time):
    assert counted({"model": "rate"}, {"t": time}).summary()["time"] == "2023-11-14T22:13:21Z"


@pytest.mark.parametrize(
    ("time", "settings", "end"),
    [
        ("01/Jul/2024:12:00:00", {"format": "%d/%b/%Y:%H:%M:%S", "zone": "Europe/Paris"}, "2024-07-01T10:00:01Z"),
        ("2024-01-01 12:00:00", {"zone": "Europe/Paris"}, "2024-01-01T11:00:01Z"),
        ("2024-01-01T12:00:00Z", {"zone": "Europe/Paris"}, "2024-01-01T12:00:01Z"),
        (5000, {"format": "epoch_ms"}, "1970-01-01T00:00:06Z"),
        (45352.5, {"format": "spreadsheet", "zone": "Europe/Paris"}, "2024-03-01T11:00:01Z"),
        (1970.5, {"format": "decimal_year"}, "1970-07-02T14:54:37Z"),
        ("1851-03-15", {}, "1851-03-15T00:00:01Z"),
    ],
)
def test_formats_and_zones(time, settings, end):
    assert counted({"model": "rate"}, {"t": time}, time={"field": "t"} | settings).summary()["time"] == end


def test_a_number_and_its_text_are_one_label_and_every_kind_of_missing_is_the_empty_one():
    rig = counted(
        {"model": "rate", "by": {"code": "a.b"}}, *({"a": {"b": each}} for each in (503, "503", None, "", "-")), {}
    )
    assert [(each["labels"], each["observations"]) for each in rig.summaries()] == [
        ({"code": ""}, 4),
        ({"code": "503"}, 2),
    ]


def test_an_accent_is_the_same_as_part_of_its_letter_or_after_it():
    events = [{"city": "Malm\u00f6"}, {"city": "Malmo\u0308"}, {"city": "Malmo\u0308\0x"}]
    summary = counted({"model": "rate", "by": ["city"], "where": "city = 'Malm\u00f6'"}, *events).summary()
    assert (summary["labels"], summary["observations"]) == ({"city": "Malm\u00f6"}, 2)


def test_a_missing_field_makes_where_false():
    rig = counted({"model": "rate", "where": "path <> '/health'"}, {"path": "/"}, {"path": "/health"}, {})
    assert (rig.summary()["observations"], rig.of_type("rejected")) == (1, [])


PROPORTION = {"model": "proportion", "value": "x"}
TRIALS = PROPORTION | {"trials": "n"}
NORMAL = {"model": "normal", "value": "x"}


@pytest.mark.parametrize(
    ("metric", "bad", "reason"),
    [
        (NORMAL, b'{"t": 0, "x"', "not a JSON object"),
        (NORMAL, b'{"t": 0, "x": 1} {"t": 0, "x": 1}', "not a JSON object"),
        (NORMAL, b'[{"t": 0}]', "but an array"),
        (NORMAL, b"[1]", "not a JSON object"),
        (NORMAL, b"", "not a JSON object"),
        (NORMAL, b'{"t": 0, "x": 1, "y": "\xff"}', "UTF-8"),
        (NORMAL, b'{"a":' * 100_000, "nested more than 1,000 levels"),
        (NORMAL, {"x": "abc"}, "x: 'abc' is not a number"),
        (NORMAL, {"x": True}, "x: 'true' is not a number"),
        (NORMAL, {"x": [1]}, "x: '[1]' is not a number"),
        (NORMAL, {"x": math.nan}, "x: 'NaN' is not a number"),
        (NORMAL, {"x": -math.inf}, "x: '-Infinity' is not a number"),
        (NORMAL, {"x": 1e300}, "x: 1e+300"),
        (NORMAL, {"x": "s" * 999}, f"x: '{'s' * 40}'… is not"),
        (NORMAL, {"x": "\x1b[2J"}, "x: '\\x1b[2J' is not"),
        (NORMAL, {"x": None}, "x is missing"),
        (NORMAL, {"x": 1, "t": None}, "t is missing"),
        (NORMAL, {"x": 1, "t": "01/02/2024"}, "t: '01/02/2024' is not a time"),
        (NORMAL, {"x": 1, "t": "2024-07-01 12:00:00 BST"}, "is not a time"),
        (NORMAL, {"x": 1, "t": "2024-07-01 12:00:00 ast "}, "is not a time"),
        (NORMAL, {"x": 1, "t": "01-02-24"}, "t: '01-02-24' is not a time"),
        (NORMAL, {"x": 1, "t": "0001-01-01T00:00:00Z"}, "is not a time"),
        (NORMAL, {"x": 1, "t": 1e30}, "is not a time"),
        (NORMAL, {"x": 1, "t": NOW + 3601_000_000}, "t: 2033-05-18T04:33:21Z is far in the future"),
        (NORMAL | {"value": "ln(x)"}, {"x": -1}, "ln(x) has no value"),
        (PROPORTION | {"value": "x / n > 0.5"}, {"x": 0, "n": 0}, "x / n > 0.5 has no value"),
        (NORMAL | {"value": "least(x, 1000)"}, {}, "x is missing"),
        (NORMAL | {"value": "length(concat(x, 'a'))"}, {}, "x is missing"),
        (NORMAL | {"value": "1 / x"}, {"x": 0}, "1 / x"),
        (NORMAL | {"value": "coalesce(x, 0)"}, {"x": "abc"}, "x: 'abc' is not a number"),
        (NORMAL | {"where": "n > 0"}, {"x": 1, "n": "abc"}, "n: 'abc' is not a number"),
        (NORMAL | {"by": ["k"]}, {"x": 1, "k": "k" * 5000}, "k: longer than 4096 bytes"),
        (NORMAL | {"by": ["j", "k"]}, {"x": 1, "k": "a\0b"}, "NUL"),
        (PROPORTION, {"x": 2}, "x: '2' is not true or false"),
        (TRIALS, {"x": 3, "n": 2}, "x: 3"),
        (TRIALS, {"x": -1, "n": 2}, "x: -1"),
        (TRIALS, {"x": 1}, "n is missing"),
        ({"model": "rate", "value": "x"}, {"x": -1}, "x: -1"),
        ({"model": "lognormal", "value": "x"}, {"x": 0}, "x: 0"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_a_bad_event_is_rejected_with_its_place_and_cause_and_its_neighbours_count(metric, bad, reason):
    good = {"x": 1, "n": 1}
    rig = counted(metric, good, bad, good)
    (record,) = rig.of_type("rejected")
    assert (record["source"], record["position"], record["count"]) == ("s", "s/0/1", 1)
    assert reason in record["reason"]
    assert rig.summary()["observations"] == 2
    assert rig.summary()["time"] == "1970-01-01T00:00:01Z"


def test_an_event_is_rejected_from_one_metric_alone_and_skip_passes_over_it():
    metrics = {"strict": NORMAL, "lenient": NORMAL | {"missing": "skip"}, "other": {"model": "rate"}}
    rig = Rig(metrics).send([{"t": 0, "x": 1}, {"t": 0}]).drain()
    assert [each["observations"] for each in rig.summaries()] == [1, 1, 2]
    assert rig.of_type("rejected", "metric") == [("strict",)]


def test_a_flood_collapses_into_ranges_that_still_count_every_event():
    rig = counted(NORMAL, *[{"x": "abc"}] * 5000, {"x": 1}, {"x": "abc"})
    assert rig.of_type("rejected", "position", "count") == [("s/0/0-4999", 5000), ("s/0/5001", 1)]
    rig = counted(NORMAL, *[{"x": "abc"}, {"x": 1}] * 5000)
    assert rig.of_type("rejected", "position", "count") == [("s/0/0-9998", 5000)]


def test_a_field_that_no_event_has_is_known_by_name():
    rig = counted(NORMAL | {"where": "staus < 500", "by": ["a.b"]}, {"x": 1, "status": 200}, {"a": {"b": 1}})
    assert list(map(str, rig.fold.reader.absent_fields)) == ["staus"]
