"""`streamer replay --serve`."""

import json
import urllib.request

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import stats

from tests.page.browser import section, showing, visiting
from tests.servers.processes import ROOT
from tests.servers.service import STREAMER, replay_json, streamer

WEB = ROOT / "configs/web.yaml", ROOT / "configs/requests.jsonl.gz"


def get(shown, path):
    with urllib.request.urlopen(shown.url + path) as reply:
        return json.load(reply)


def test_it_shows_the_whole_history_and_the_alerts_of_a_plain_replay(browser):
    plain = [record["id"] for record in replay_json(*WEB) if record["type"] == "alert"]
    with showing(*STREAMER, "replay", "--serve", *WEB) as shown:
        assert [each["id"] for each in get(shown, "page/alerts?which=all")["items"]] == plain[::-1]
        with visiting(browser, shown.url) as page:
            section(page, "Latest alerts").get_by_role("link", name="errors").first.click()
            expect(section(page, "Alerts").locator(".badge")).to_have_text(["spike resolved", "spike fired"])
            page.get_by_role("img", name="over time").press("Home")
            expect(section(page, "History")).to_contain_text("2026-01-01 10:00:0")


def test_every_kind_of_model_is_drawn_from_a_file_without_times(browser, write_config, tmp_path):
    random, rows = np.random.default_rng(0), tmp_path / "rows.csv"
    hits, sizes = random.random(5000) < 0.3, random.normal(1e9, 2, 5000)
    lines = (f"{int(hit)},{size}" for hit, size in zip(hits, sizes, strict=True))
    rows.write_text("\n".join(["hit,size", *lines, "x,1e9"]))
    share, size = {"model": "proportion", "value": "hit"}, {"model": "normal", "value": "size"}
    metrics = {
        "beta": share | {"prior": {"alpha": 2, "beta": 8}},
        "discrete": share | {"prior": {"values": [0.295, 0.3, 0.31], "weights": [1, 1, 2]}},
        "mixture": share | {"prior": {"mixture": ["uniform", {"alpha": 30, "beta": 70}], "weights": [1, 1]}},
        "rate": {"model": "rate", "value": "hit", "exposure": "2"},
        "normal": size | {"half_life": "never", "alerts": {"wide": {"kind": "threshold", "when": "sd > 1"}}},
        "informed": size | {"prior": {"mean": 1e9, "weight": 1, "shape": 3, "scale": 8}},
        "spread": size | {"known_mean": 1e9},
        "lognormal": {"model": "lognormal", "value": "size - 999999900"},
        "improper": {"model": "normal", "value": "1"},
    }
    with showing(*STREAMER, "replay", "--serve", write_config(sources={"rows": {}}, metrics=metrics), rows) as shown:
        drawn = {name: get(shown, f"page/stream?metric={name}") for name in metrics}
        alpha, beta = 2 + hits.cumsum()[999::1000], 8 + (~hits).cumsum()[999::1000]
        band, curves = drawn["beta"]["band"], drawn["beta"]["curves"]
        assert band["upper"][:5] == pytest.approx(stats.beta.ppf(0.975, alpha, beta))
        assert curves["prior"] == pytest.approx(stats.beta.pdf(curves["x"], 2, 8))
        assert curves["posteriors"][0]["y"] == pytest.approx(stats.beta.pdf(curves["x"], alpha[-1], beta[-1]))
        assert drawn.pop("improper")["curves"] is None
        assert drawn.pop("discrete")["curves"]["prior"] == pytest.approx([0.25, 0.25, 0.5])
        for name, each in drawn.items():
            area = np.trapezoid(each["curves"]["posteriors"][0]["y"], each["curves"]["x"])
            assert area == pytest.approx(1, abs=0.002), name

        with visiting(browser, shown.url) as page:
            expect(page.get_by_role("banner")).to_contain_text("Rejected 1")
            for name in metrics:
                page.goto(f"{shown.url}#/stream?metric={name}")
                expect(page.get_by_role("heading", level=1)).to_have_text(name)
                expect(page.locator("canvas")).to_have_count(1 if name == "improper" else 2)
            page.goto(f"{shown.url}#/stream?metric=normal")
            page.get_by_role("link", name="sd", exact=True).click()
            expect(section(page, "History")).to_contain_text(f"{sizes.std():.2f}")
            expect(section(page, "Alerts").locator("time")).to_contain_text("row ")


def test_an_address_without_serve_is_refused():
    assert "--listen is for --serve" in streamer("replay", "--listen", "127.0.0.1:0", *WEB, status=2).stderr
