"""The product as a new user gets it: installed outside the checkout, with nothing but its own dependencies."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.servers.processes import ROOT


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    """An empty environment, beside a repository of the working tree's files."""
    folder = tmp_path_factory.mktemp("outside")
    run(sys.executable, "-m", "venv", folder / "venv")
    shutil.copytree(ROOT / "streamer", folder / "project/streamer", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder / "project")
    for command in (
        ["init", "-q"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm."],
    ):
        run("git", *command, cwd=folder / "project")
    return folder


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_fires_and_resolves_within_a_minute(outside, origin):
    pip, target = [outside / "venv/bin/python", "-m", "pip", "--quiet"], f"git+file://{outside}/project"
    if origin == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", outside, outside / "project")
        (target,) = outside.glob("bayes_streamer-*.whl")
    run(*pip, "uninstall", "--yes", "bayes-streamer")
    run(*pip, "install", target)

    output = run(outside / "venv/bin/streamer", "demo", "--listen", "127.0.0.1:0", cwd=outside, timeout=60)

    assert "TEST winner on checkout_page" in output
    assert re.findall(r"ALERT spike (\w+) on errors service=(\w+)", output) == [
        ("firing", "checkout"),
        ("resolved", "checkout"),
    ]
