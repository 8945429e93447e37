"""The product as a new user gets it: installed outside the checkout, with nothing but its own dependencies."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from playwright.sync_api import expect

from tests.page.browser import chromium, section, showing, visiting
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


def install(outside, target):
    run(*pip(outside), "uninstall", "--yes", "bayes-streamer")
    run(*pip(outside), "install", target)


def pip(outside):
    return [outside / "venv/bin/python", "-m", "pip", "--quiet"]


def demo(outside):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return showing(outside / "venv/bin/streamer", "demo", cwd=outside, env=environment)


def test_the_page_of_a_wheel_shows_the_demo_fire_resolve_and_decide(outside):
    run(*pip(outside), "wheel", "--no-deps", "--wheel-dir", outside, outside / "project")
    (wheel,) = outside.glob("bayes_streamer-*.whl")
    static = (path for path in (ROOT / "streamer/adapters/http/page/static").rglob("*") if path.is_file())
    assert {path.relative_to(ROOT).as_posix() for path in static} <= set(zipfile.ZipFile(wheel).namelist())
    install(outside, wheel)

    with chromium() as browser, demo(outside) as shown, visiting(browser, shown.url) as page:
        expect(section(page, "Firing")).to_contain_text("errors service=checkout region=eu")
        expect(section(page, "Streams").get_by_role("row").nth(1)).to_contain_text("spike firing")
        expect(section(page, "Experiments")).to_contain_text("new wins")
        expect(section(page, "Firing")).to_contain_text("No alert is firing")

        section(page, "Latest alerts").get_by_role("link", name="errors").first.click()
        expect(section(page, "Alerts").locator(".badge")).to_have_text(["spike resolved", "spike fired"])
        page.get_by_role("link", name="Experiments").click()
        page.get_by_role("link", name="checkout_page").click()
        expect(section(page, "Verdict").get_by_role("heading")).to_have_text("new wins")
        expect(section(page, "Posteriors").locator(".key")).to_have_text(["old", "new"])
        page.get_by_role("link", name="Rejected").click()
        expect(section(page, "Latest rejected events")).to_contain_text("'timeout' is not a number")

        assert "TEST winner on checkout_page" in shown.output
        assert re.findall(r"ALERT spike (\w+) on errors (.+?):", shown.output)[:2] == [
            ("firing", "service=checkout region=eu"),
            ("resolved", "service=checkout region=eu"),
        ]


def test_an_install_from_git_serves_the_page(outside):
    install(outside, f"git+file://{outside}/project")
    with chromium() as browser, demo(outside) as shown, visiting(browser, shown.url) as page:
        expect(section(page, "Streams")).to_contain_text("9 streams")
