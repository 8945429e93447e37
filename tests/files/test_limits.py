"""Files past a limit are refused with the cause, by a process whose memory stays small."""

import gzip
import json
import os
import re
import subprocess
import sys

import pytest

from tests.servers.service import streamer

CONFIG = {"sources": {"s": {}}, "metrics": {"m": {"model": "proportion", "value": "ok", "by": ["k"]}}}
EVENT = b'{"ok": true, "k": "x"}\n'
MAX_MEMORY_KIB = 600 << 10
# The peak that wait4 reports would include that of the test run, from which the process is forked.
MEASURED = "from streamer.cli.main import main; status = main(); print(open('/proc/self/status').read()); exit(status)"


def nested(depth):
    return b'{"ok": true, "k": "x", "deep": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}\n"


def replay(config, path):
    """The exit status, all that was printed, and the most memory that was held."""
    result = subprocess.run([sys.executable, "-c", MEASURED, "replay", config, path], capture_output=True, text=True)
    return result.returncode, result.stdout + result.stderr, int(re.search(r"VmHWM:\s*(\d+)", result.stdout)[1])


def test_events_past_a_limit_are_rejected_and_the_rest_count(write_config, tmp_path):
    long_label = json.dumps({"ok": True, "k": "x" * 4097}).encode() + b"\n"
    with (tmp_path / "a.jsonl").open("wb") as file:
        file.writelines([nested(1000), nested(1001), nested(5_000_000), long_label, b'{"k": "'])
        file.seek(1 << 30, os.SEEK_CUR)
        file.writelines([b'"}\n', EVENT])
    status, output, memory = replay(write_config(**CONFIG), tmp_path / "a.jsonl")
    assert (status, memory < MAX_MEMORY_KIB) == (0, True)
    assert "6 events, 4 rejected" in output
    for line, cause in ((2, "1,000 levels"), (3, "1,000 levels"), (4, "4096 bytes"), (5, "larger than 16 MiB")):
        assert [each for each in output.splitlines() if f"a.jsonl:{line} " in each and cause in each]


@pytest.mark.parametrize(("start", "filling"), [(EVENT, b"\n"), (b"[{}", b" "), (b"ok,k\n", b"1,x\n")])
def test_a_gzip_bomb_is_refused(write_config, tmp_path, start, filling):
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(start) + gzip.compress(filling * (1 << 22)) * 2500)
    status, output, memory = replay(write_config(**CONFIG), tmp_path / "bomb.gz")
    assert (status, memory < MAX_MEMORY_KIB) == (1, True)
    assert "bomb.gz: cannot be read: it unpacks to over 250 times its size" in output


def test_an_array_of_large_events_is_read_piece_by_piece(write_config, tmp_path):
    with (tmp_path / "a.json").open("wb") as file:
        file.writelines([b"[", *[b'{"ok": true, "k": "x", "text": "%s"},' % (b"x" * 500_000)] * 600, EVENT, b"]"])
    status, output, memory = replay(write_config(**CONFIG), tmp_path / "a.json")
    assert (status, memory < MAX_MEMORY_KIB) == (0, True)
    assert "601 events, 0 rejected" in output


def test_escapes_stay_text_even_on_an_ascii_terminal(write_config, tmp_path):
    escapes = "\x1b]0;x\x07\x9b2J\r\u202e"
    path = tmp_path / "a\x1b[2J.jsonl"
    labels = [{"ok": True, "k": f"{letter}{escapes}"} for letter in "éÉ"]
    path.write_text("\n".join(map(json.dumps, [*labels, {"ok": escapes}])))
    result = streamer("replay", write_config(**CONFIG), path, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert r"\xe9\x1b]0;x\x07\x9b2J\r\u202e" in result.stdout
    assert (result.stdout + result.stderr).replace("\n", "").isprintable()
