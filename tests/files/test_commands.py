"""`replay` and `check` as commands."""

import json
import os
import pty
import subprocess

import numpy as np
import pytest

from benchmarks.traffic import Traffic
from tests.servers.service import STREAMER, replay_json, streamer

TIMED = {"s": {"time": "t"}}
FAILURES = {"model": "proportion", "value": "bad", "by": ["k"]}
ALERTING = FAILURES | {
    "half_life": "20s",
    "dispersion": 1,
    "alerts": {"high": {"kind": "threshold", "when": "proportion > 10%"}},
}


def write_events(path, events):
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


def test_rows_in_any_order_give_the_same_records_and_the_late_ones_are_counted(write_config, tmp_path):
    config = write_config(sources=TIMED, metrics={"m": ALERTING})
    events = [{"t": time, "k": "a", "bad": 100 <= time < 130} for time in range(400)]
    in_order = replay_json(config, write_events(tmp_path / "a.jsonl", events))
    reversed_run = streamer("replay", "--json", config, write_events(tmp_path / "b.jsonl", events[::-1]))
    assert [record.get("state") for record in in_order] == ["firing", "resolved", None]
    assert [json.loads(line).get("id") for line in reversed_run.stdout.splitlines()] == [
        each.get("id") for each in in_order
    ]
    assert "400 events, 0 rejected; 397 would be late" in reversed_run.stderr


def test_the_table_is_readable_and_a_label_cannot_steer_the_terminal(write_config):
    events = json.dumps({"t": 0, "k": "\x1b[2J[red]\n", "bad": True}) + "\n"
    result = streamer("replay", write_config(sources=TIMED, metrics={"m": ALERTING}), "-", input=events * 9 + "oops\n")
    assert "\x1b" not in result.stdout
    assert "-:10" in result.stdout
    header, row = result.stdout.splitlines()[-2:]
    assert row.split()[:3] == [r"\x1b[2J[red]\n", "9", "95%"]
    assert header.index("posterior") == row.index("Beta(9.5, 0.5)")


def test_a_typo_in_a_field_is_reported_by_name(write_config, tmp_path):
    config = write_config(sources=TIMED, metrics={"m": FAILURES | {"where": "pth <> '/'"}})
    result = streamer("replay", config, write_events(tmp_path / "a.jsonl", [{"t": 0, "k": 1, "bad": 1, "path": "/a"}]))
    assert "has the field 'pth'" in result.stderr


def test_without_a_time_rows_make_steps_and_a_config_that_needs_a_clock_is_refused(write_config, tmp_path):
    events = write_events(tmp_path / "a.jsonl", [{"k": "a", "bad": True}] * 2500)
    alert, summary = replay_json(
        write_config(sources={"s": {}}, metrics={"m": ALERTING | {"half_life": "never"}}), events
    )
    assert (alert["estimate"], alert["time"]) == (pytest.approx(1000.5 / 1001), None)
    assert (summary["observations"], summary["time"]) == (2500, None)
    refusal = streamer("replay", write_config(sources={"s": {}}, metrics={"m": ALERTING}), events, status=2)
    assert "metrics.m.half_life: needs the events' times" in refusal.stderr


def test_a_file_that_ends_early_in_a_step_is_no_drought(write_config, tmp_path):
    metric = {"model": "rate", "per": "1m", "half_life": "1m", "dispersion": 1, "alerts": {"low": "rate < 300"}}
    config = write_config(sources={"s": {"time": "t", "step": "1m"}}, metrics={"m": metric})
    (summary,) = replay_json(config, write_events(tmp_path / "a.jsonl", [{"t": tenth / 10} for tenth in range(6010)]))
    assert (summary["observations"], summary["hypotheses"]["low"]["state"]) == (6010, "inactive")


def test_several_sources_need_their_names(write_config, tmp_path):
    config = write_config(sources={"a": {}, "b": {}}, metrics={each: FAILURES | {"source": each} for each in "ab"})
    events = write_events(tmp_path / "a.jsonl", [{"bad": True}])
    assert [each["observations"] for each in replay_json(config, f"a={events}", f"b={events}", f"b={events}")] == [1, 2]
    assert "SOURCE=FILE" in streamer("replay", config, events, status=2).stderr


def test_mistakes_get_one_line_and_status_two(write_config, tmp_path):
    assert "cannot be read" in streamer("check", tmp_path / "none.yaml", status=2).stderr
    config = write_config(sources=TIMED, metrics={"m": FAILURES})
    assert "no such file" in streamer("replay", config, tmp_path / "none.csv", status=2).stderr
    assert "usage" in streamer("replay", status=2).stderr


def test_a_long_replay_is_exact_and_shows_a_bar_on_a_terminal(write_config, tmp_path):
    traffic, path = Traffic(seed=3, services=40, per_second=50, bad_every=1000), tmp_path / "large.jsonl"
    lines = [value for _, _, value in traffic.requests(600_000, 1)]
    path.write_bytes(b"\n".join(lines[each] for each in np.random.default_rng(0).permutation(len(lines))))
    metric = {"model": "proportion", "value": "status >= 500", "by": ["service", "region"]}
    config = write_config(sources={"s": {"time": "ts"}}, metrics={"m": metric})
    screen, terminal = pty.openpty()
    with (tmp_path / "out").open("w") as out:
        environment = os.environ | {"TERM": "xterm"}
        process = subprocess.Popen(
            [*STREAMER, "replay", "--json", config, path], stdout=out, stderr=terminal, env=environment
        )
    os.close(terminal)
    shown = b""
    with pytest.raises(OSError):
        while True:
            shown += os.read(screen, 1 << 16)
    assert process.wait() == 0
    assert b"100%" in shown
    records = [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()]
    traffic.check(each for each in records if each["type"] == "summary")
    assert sum(each["count"] for each in records if each["type"] == "rejected") == traffic.bad
