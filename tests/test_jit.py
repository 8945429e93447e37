"""Kernels run as machine code, whatever the state of the cache."""

import os
import subprocess
import sys

import numpy as np
import pytest

from streamer.jit import loader
from tests.engine.rig import Rig
from tests.servers.processes import ROOT

KERNEL = """
import math
from typing import NamedTuple
from streamer.jit import kernel

class Input(NamedTuple):
    values: object
    scale: float
    is_negated: bool

@kernel
def total(given, sums):
    for row in range(len(given.values)):
        sums[row % 2]["sum"] += math.exp(given.values[row]) * given.scale * (-1 if given.is_negated else 1)
    return len(given.values)
"""
CALL = """
import sys
import numpy as np
from example import Input, total

sums = np.zeros(2, [("flag", bool), ("sum", float)])
print(total(Input(np.arange(8.0)[::2], 0.5, True), sums), *sums["sum"], int("numba" in sys.modules))
"""


def test_a_kernel_gives_pythons_result_with_a_cache_that_is_empty_full_damaged_or_unwritable(tmp_path):
    def run(cache):
        environment = os.environ | {"XDG_CACHE_HOME": str(cache), "PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"}
        return list(map(float, subprocess.check_output([sys.executable, "-c", CALL], env=environment).split()))

    (tmp_path / "example.py").write_text(KERNEL)
    expected = pytest.approx([4, -np.exp([0, 4]).sum() / 2, -np.exp([2, 6]).sum() / 2, 0])
    assert run(tmp_path / "cache") == expected
    (stored,) = (tmp_path / "cache/bayes-streamer").iterdir()
    written = stored.stat().st_mtime_ns
    assert (run(tmp_path / "cache"), stored.stat().st_mtime_ns) == (expected, written)
    stored.write_bytes(stored.read_bytes()[:-9])
    assert run(tmp_path / "cache") == expected
    assert run(tmp_path / "example.py") == expected


def test_a_rehearsal_loads_every_kernel_that_real_events_need():
    def alerts(when):
        return {"change": when, "level": {"kind": "threshold", "when": when}}

    metrics = {
        model: {"model": model, "value": "x", "half_life": "1m", "alerts": alerts(f"{quantity} > 0.5")}
        for model, quantity in (("proportion", "proportion"), ("rate", "rate"), ("normal", "mean"))
    }
    rig = Rig(metrics)
    loader._load.cache_clear()
    rig.judge.rehearse()
    loaded = loader._load.cache_info().currsize
    rig.send([{"t": time, "x": time % 2} for time in range(50)]).drain()
    assert loader._load.cache_info().currsize == loaded == 6
