"""Files as people save them give the clean file's result, or a message that names the cause."""

import csv
import gc
import gzip
import json
from datetime import UTC, datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import streamer
from streamer.adapters.files import delimited, json_lines, reading
from streamer.errors import StreamerError

CONFIG = {
    "sources": {"s": {"time": "at"}},
    "metrics": {"m": {"model": "normal", "known_sd": 1, "value": "timing.ms", "by": ["city"]}},
}
CSV = "at,city,timing.ms\n2024-03-01 10:00:00,Zürich,1.5\n2024-03-01 10:00:01,Zürich,2.5\n2024-03-01 09:00:00,007,10\n"
ROWS = [
    {"at": at, "city": city, "timing": {"ms": float(ms)}}
    for at, city, ms in (line.split(",") for line in CSV.splitlines()[1:])
]
JSON_LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
EXPECTED = [["007", 1, 10.0], ["Zürich", 2, 2.0]]


def result(replayed):
    return replayed.summaries[["labels.city", "observations", "estimate"]].to_numpy().tolist()


def replay(tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return streamer.replay(CONFIG, path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.csv", CSV),
        ("excel.csv", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("semicolons.csv", CSV.replace(",", ";").replace(".5", ",5")),
        ("tabs.txt", CSV.replace(",", "\t")),
        ("pipes", CSV.replace(",", "|").rstrip()),
        ("title.csv", "Latency; by city, March\n\n" + CSV),
        ("padded title.csv", "Report,,\n,,\n" + CSV + ",,\n\n"),
        ("capitals.csv", CSV.replace("at,city,timing.ms", "At, CITY ,Timing.MS")),
        ("empty rows.csv", CSV.replace("\n", "\n\n")),
        ("quoted.csv", "".join('"' + line.replace(",", '","') + '"\n' for line in CSV.splitlines())),
        ("day first.csv", CSV.replace("2024-03-01", "01.03.2024")),
        ("windows.csv", CSV.encode("cp1252")),
        ("unicode text.txt", CSV.replace(",", "\t").replace("\n", "\r\n").encode("utf-16")),
        ("spaced quotes.csv", CSV.replace("Zürich", ' "Zürich"')),
        ("mac.csv", CSV.replace("\n", "\r")),
        ("header ends.csv", CSV.replace("timing.ms", "timing.ms,")),
        ("rows end.csv", CSV.replace("\n", ",\n").replace("timing.ms,", "timing.ms")),
        ("hard spaces.csv", CSV.replace(",", ",\u00a0")),
        ("wide.csv.gz", gzip.compress(CSV.encode("utf-16"))),
        ("mac.jsonl", JSON_LINES.replace("\n", "\r")),
        ("powershell.json", JSON_LINES.encode("utf-16")),
        ("array.json", json.dumps(ROWS)),
        ("pretty array", "\ufeff" + json.dumps(ROWS, indent=2).replace("\n", "\r\n")),
        ("jq.json.gz", gzip.compress("\n".join(json.dumps(row, indent=2) for row in ROWS).encode())),
        ("packed.csv.gz", gzip.compress(CSV.encode())),
        ("plain.jsonl", JSON_LINES),
        ("windows.json", "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n")),
        ("indented.log", JSON_LINES.replace("\n{", "\n  {").rstrip()),
        ("packed", gzip.compress(JSON_LINES.encode())),
    ],
    ids=lambda each: each if isinstance(each, str) and len(each) < 30 else "",
)
def test_a_saved_file_gives_the_clean_result(tmp_path, name, content):
    replayed = replay(tmp_path, name, content)
    assert result(replayed) == EXPECTED
    assert replayed.summaries["time"][0] == pd.Timestamp("2024-03-01 10:00:02Z")
    assert replayed.rejected.empty


def test_parquet_and_data_frames_with_structures_and_real_timestamps(tmp_path):
    table = pa.Table.from_pylist([row | {"at": datetime.fromisoformat(row["at"]).replace(tzinfo=UTC)} for row in ROWS])
    pq.write_table(table, tmp_path / "events.parquet")
    for data in (tmp_path / "events.parquet", table.to_pandas(), table.to_pandas().set_index("at")):
        replayed = streamer.replay(CONFIG, data)
        assert result(replayed) == EXPECTED
        assert replayed.summaries["time"][0] == pd.Timestamp("2024-03-01 10:00:02Z")


@pytest.mark.parametrize(
    ("delimiter", "cells", "rejected"),
    [
        (",", ['"1,234.5"', '"1,000,000"', "1 234.5", "1'234.5", '"2,5"', "2.5"], 0),
        (";", ["1.234,5", "1.000.000", "1\u00a0234,5", "1 234,50", "2,5", "2,500"], 0),
        ("\t", ["1,234.5", "1000000", "1234,5", "1234.5", "2,5", "2.500", "1,234"], 1),
    ],
)
def test_numbers_as_spreadsheets_write_them(tmp_path, delimiter, cells, rejected):
    rows = [["at", "city", "timing.ms"], *(["0", f" {place} ", cell] for place, cell in enumerate(cells))]
    replayed = replay(tmp_path, "numbers.csv", "\n".join(map(delimiter.join, rows)))
    assert result(replayed) == [
        [str(place), 1, value] for place, value in enumerate([1234.5, 1e6, 1234.5, 1234.5, 2.5, 2.5])
    ]
    assert len(replayed.rejected) == rejected


def test_a_column_shows_its_own_decimal_mark(tmp_path):
    replayed = replay(tmp_path, "a.tsv", "at\tcity\ttiming.ms\n0\ta\t1.234,50\n0\tb\t2.500\n0\tc\t12,5\n")
    assert result(replayed) == [["a", 1, 1234.5], ["b", 1, 2500], ["c", 1, 12.5]]


def test_a_decimal_mark_that_only_other_columns_suggest_is_said(tmp_path, caplog):
    assert result(replay(tmp_path, "a.csv", "at;city;timing.ms;price\n0;a;1.234;3,7\n")) == [["a", 1, 1234]]
    assert "'timing.ms': 1.234 is read as 1234" in caplog.text


def test_a_decimal_mark_that_shows_too_late_has_the_file_refused(tmp_path):
    with pytest.raises(StreamerError, match="without grouped digits"):
        replay(tmp_path, "a.csv", "at;city;timing.ms\n" + "0;a;1.000\n" * 300_000 + "0;a;1.000,5\n")


def test_decimal_commas_elsewhere_leave_a_column_of_decimal_points_alone(tmp_path):
    replayed = replay(tmp_path, "mixed.csv", "at;city;timing.ms;ids\n0;x;1.250;1,2\n0;x;1.75;3\n")
    assert result(replayed) == [["x", 2, 1.5]]


@pytest.mark.parametrize("row", ['0,1,"5 inch', '0,"1,x'])
def test_the_rows_that_a_stray_quote_takes_in_are_reported(tmp_path, row):
    replayed = replay(tmp_path, "quote.csv", f'at,timing.ms,city\n0,1,"two\nlines"\n{row}\n' + "0,1,x\n" * 1000)
    assert (replayed.summaries["observations"].sum(), replayed.rejected["count"].tolist()) == (1, [1001])
    assert "a quote opens here" in replayed.rejected["reason"][0]


def test_times_that_look_like_a_spreadsheets_days_are_pointed_out(tmp_path, caplog):
    replay(tmp_path, "days.csv", "at,city,timing.ms\n45352.5,x,1\n")
    assert "set time.format to spreadsheet" in caplog.text


def test_whole_numbers_stay_whole_in_a_data_frame_with_gaps():
    replayed = streamer.replay(CONFIG, pd.DataFrame({"at": 0, "city": [1, None], "timing.ms": [1.5, 2]}))
    assert result(replayed) == [["", 1, 2.0], ["1", 1, 1.5]]


def test_a_data_frame_with_mixed_cells_loses_only_the_bad_ones():
    replayed = streamer.replay(CONFIG, pd.DataFrame({"at": 0, "city": "x", "timing.ms": [1, "3", "abc", None]}))
    assert result(replayed) == [["x", 2, 2.0]]
    assert sorted(replayed.rejected["position"]) == ["row 3", "row 4"]


def test_bad_csv_rows_are_rejected_by_their_number_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 200)
    monkeypatch.setattr(reading, "_SAMPLE_BYTES", 100)
    lines = ["Title", "at,city,timing.ms", *["0,x,1"] * 300]
    bad = {3: "0,x", 40: "0,x,abc", 41: "0,x,1,1", 42: "", 200: "0,\xe9,1", 301: "0,x,", 302: "total"}
    content = "\n".join(bad.get(number, line) for number, line in enumerate(lines, 1)).encode("latin-1")
    replayed = replay(tmp_path, "rows.csv", content)
    assert sorted(int(position.rpartition(":")[2]) for position in replayed.rejected["position"]) == [
        3,
        40,
        41,
        200,
        301,
        302,
    ]
    assert result(replayed) == [["x", 293, 1.0]]


def test_json_lines_keep_their_numbers_across_chunks_and_past_a_line_that_is_too_long(tmp_path, monkeypatch):
    monkeypatch.setattr(json_lines, "CHUNK_BYTES", 150)
    monkeypatch.setattr(json_lines, "MAX_EVENT_BYTES", 500)
    replayed = replay(tmp_path, "a.jsonl", f"{JSON_LINES}\n{'x' * 5000}\n{JSON_LINES}{{oops\n")
    assert [position.rpartition(":")[2] for position in replayed.rejected["position"]] == ["5", "9"]
    assert replayed.summaries["observations"].sum() == 6


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("book.xlsx", b"PK\x03\x04", "save the sheet as CSV"),
        ("cut.json", json.dumps(ROWS)[:-5], "not valid JSON"),
        ("broken.json", json.dumps(ROWS, indent=1).replace('"007"', "007"), "not valid JSON near item 3"),
        ("long.csv", CSV + "0,1," + "x" * (5 << 20), "a row is longer than 2 MiB"),
        ("wide.csv", "at," * 20_000, "more than 16,384 columns"),
        ("ragged.csv", CSV + "x\n" * 300_000, "from row 5 on"),
        ("cut.gz", gzip.compress(JSON_LINES.encode())[:-12], "cannot be read"),
        ("cut.parquet", b"PAR1 and no more", "cannot be read"),
        ("twice.csv", "at,city,city,timing.ms\n0,a,b,1\n", "more than one column is called 'city'"),
    ],
    ids=lambda each: each if isinstance(each, str) and len(each) < 20 else "",
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(tmp_path, name, content, cause):
    with pytest.raises(StreamerError, match=f"{name}.*{cause}"):
        replay(tmp_path, name, content)


@pytest.mark.parametrize(("name", "content"), [("a.csv", ""), ("a.jsonl", "\n"), ("header.csv", "at,city,timing.ms\n")])
def test_a_file_without_events_gives_no_streams(tmp_path, name, content):
    assert replay(tmp_path, name, content).summaries.empty


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.parametrize(
    ("dates", "last"),
    [
        (["01/03/2024 10:00", "13/02/2024 10:00"], "2024-03-01 10:00:01Z"),
        (["1/3/2024 1:00 PM", "1/2/2024 1:00 PM", "12/31/2023 1:00 PM"], "2024-01-03 13:00:01Z"),
        (["01-03-2024", "13-02-2024"], "2024-03-01 00:00:01Z"),
        (["01/03/1851", "13/02/1851"], "1851-03-01 00:00:01Z"),
    ],
)
def test_one_date_at_the_end_of_a_file_settles_the_order_of_all(tmp_path, monkeypatch, name, dates, last):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 200)
    monkeypatch.setattr(json_lines, "CHUNK_BYTES", 200)
    dates = dates[:1] * 50 + dates[1:]
    lines = [json.dumps({"at": date, "city": "x", "timing": {"ms": 1}}) for date in dates]
    rows = ["at,city,timing.ms", *(f"{date},x,1" for date in dates)]
    summaries = replay(tmp_path, name, "\n".join(rows if name == "a.csv" else lines)).summaries
    assert (summaries["observations"][0], summaries["time"][0]) == (len(dates), pd.Timestamp(last))


@pytest.mark.parametrize("dates", [["01/03/2024", "02/03/2024"], ["13/03/2024", "03/13/2024"]])
def test_dates_that_fit_both_orders_or_neither_are_not_guessed(tmp_path, dates):
    replayed = replay(tmp_path, "a.csv", "at,city,timing.ms\n" + "".join(f"{date},x,1\n" for date in dates))
    assert replayed.summaries.empty
    assert "format" in replayed.rejected["reason"][0]


def test_any_text_in_a_cell_comes_through_as_it_is(tmp_path):
    cities = sorted(f"a{each}z" for each in [*map(chr, range(1, 128)), '\\"', "\\n", "é", "\u2028", "👩‍🔬"])
    with (tmp_path / "a.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["at", "city", "timing.ms"], *([0, city, 1] for city in cities)])
    assert sorted(streamer.replay(CONFIG, tmp_path / "a.csv").summaries["labels.city"]) == cities


def test_a_row_of_totals_is_not_counted_even_without_times(tmp_path):
    (tmp_path / "a.csv").write_text("city,timing.ms\nx,1\nx,3\nTotal,4\n,\n")
    replayed = streamer.replay(CONFIG | {"sources": {"s": {}}}, tmp_path / "a.csv")
    assert result(replayed) == [["x", 2, 2.0]]
    assert replayed.rejected["reason"].tolist() == ["a row of totals is no event"]


def test_a_guessed_encoding_is_said(tmp_path, caplog):
    replay(tmp_path, "a.csv", CSV)
    assert not caplog.text
    replay(tmp_path, "a.csv", CSV.encode("cp1252"))
    assert "read as Windows-1252" in caplog.text


def test_one_stray_byte_does_not_change_how_the_rest_is_read(tmp_path):
    replayed = replay(tmp_path, "a.csv", "at,city,timing.ms\n0,Zürich,1\n".encode() + b"0,B\xe9rn,1\n")
    assert (result(replayed), len(replayed.rejected)) == ([["Zürich", 1, 1.0]], 1)


def test_label_values_that_look_alike_are_named_and_kept_apart(tmp_path, caplog):
    replayed = replay(tmp_path, "a.csv", "at,city,timing.ms\n0,Bern,1\n0,BERN,1\n0,Basel,1\n")
    assert len(replayed.summaries) == 3
    assert caplog.messages == ["city: these values look alike, but are counted apart: 'BERN' and 'Bern'"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_no_batch_waits_for_the_cycle_collector(tmp_path, suffix):
    head, row = ("at,city,timing.ms\n", "0,a,1.5\n") if suffix == "csv" else ("", json.dumps(ROWS[0]) + "\n")
    gc.collect()
    gc.disable()
    try:
        before = pa.total_allocated_bytes()
        replay(tmp_path, f"a.{suffix}", head + row * 200_000)
        assert pa.total_allocated_bytes() - before < 500_000
    finally:
        gc.enable()
