"""Imports point one way, and the core does no I/O."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter

import pytest

from tests.servers.processes import ROOT

BASE = {"arrays", "times", "errors"}
MAY_IMPORT = {
    "inference": BASE,
    "library": BASE | {"inference"},
    "alerts": BASE | {"inference", "jit"},
    "experiments": BASE | {"inference", "library", "alerts"},
    "config": BASE | {"inference", "alerts", "experiments"},
    "engine": BASE | {"inference", "alerts", "experiments", "config"},
    "draft": BASE | {"alerts", "config", "engine"},
    "adapters": BASE | {"inference", "alerts", "experiments", "config", "engine", "jit"},
}
OUTSIDE_WORLD = {"aiokafka", "aiohttp", "asyncio", "socket", "sqlite3", "time", "os", "tempfile", "logging"}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_those_below_it(layer):
    names = [name for path in (ROOT / "streamer" / layer).rglob("*.py") for name in imports_of(path)]
    assert {name[1] for name in names if name[0] == "streamer"} <= MAY_IMPORT[layer] | {layer}
    assert bool({name[0] for name in names} & OUTSIDE_WORLD) == (layer == "adapters")


@pytest.mark.parametrize("layer", ["engine", "adapters"])
def test_no_folders_of_a_layer_import_each_other(layer):
    def folder(parts):
        return parts[0] if (ROOT / "streamer" / layer / parts[0]).is_dir() else "."

    needs = defaultdict(set)
    for path in (ROOT / "streamer" / layer).rglob("*.py"):
        own = folder(path.relative_to(ROOT / "streamer" / layer).parts)
        needs[own] |= {folder(name[2:]) for name in imports_of(path) if name[:2] == ["streamer", layer]} - {own}
    assert next(TopologicalSorter(needs).static_order()) == "."
