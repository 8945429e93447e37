"""The page of a running service."""

import json
import time

import pytest
from playwright.sync_api import expect

from streamer.adapters.links import linked
from tests.page.browser import section, visiting
from tests.servers.monitoring import Receiver
from tests.servers.processes import eventually
from tests.servers.service import Service

HOSTILE = {
    "<img src=x onerror=alert(1)></b><script>alert(2)</script>": None,
    "\"'`${x} &amp; a+b=c?d#e%20/": None,
    "__proto__": None,
    "é中😀" + "w" * 150: None,
    "\x1b[31mred\n\u202egnp": r"\u001b[31mred\u000a\u202egnp",
}
"""Each with how it is shown, if not as it is."""
ALERT = {"kind": "threshold", "when": "proportion > 50%", "annotations": {"on": "{{ labels.service }}"}}
FAILURES = {"model": "proportion", "value": "failed", "dispersion": 1}
CONFIG = {
    "sources": {"requests": {"time": "ts", "grace": 0, "idle": "never"}},
    "metrics": {"errors": FAILURES | {"by": ["service"], "half_life": "never", "alerts": {"high": ALERT}}},
    "experiments": {"test": FAILURES | {"where": "arm IS NOT NULL", "arm": "arm", "control": "old"}},
    "read_token": "the-token-for-reading",
}
PASSWORD = {"http_credentials": {"username": "anyone", "password": CONFIG["read_token"]}}
BEARER = {"Authorization": f"Bearer {CONFIG['read_token']}"}


def post(service, events):
    status, body = service.request("/api/v1/events/requests", "\n".join(map(json.dumps, events)).encode())
    assert status == 200, body


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Beside the firing streams, quiet-N has N failures in 100."""
    config = tmp_path_factory.mktemp("live") / "config.yaml"
    with Receiver() as webhook, Receiver() as alertmanager:
        config.write_text(
            json.dumps(CONFIG | {"notify": [{"webhook": webhook.url}, {"alertmanager": alertmanager.url}]})
        )
        with Service(config) as running:
            start, running.webhook, running.alertmanager = int(time.time()) - 3, webhook, alertmanager
            events = [{"service": label, "failed": True, "arm": label} for label in HOSTILE for _ in range(50)]
            events += [{"service": f"quiet-{n:02}", "failed": row < n} for n in range(1, 31) for row in range(100)]
            events += [{"service": "quiet-00", "failed": False, "arm": "old"}] * 100 + [{"failed": "<i>perhaps</i>"}]
            post(running, [event | {"ts": start} for event in events])
            post(running, [{"ts": start + 2, "service": "quiet-00", "failed": False}])
            yield running
            running.stop()


def names(page):
    return section(page, "Streams").get_by_role("link")


def test_labels_stay_text_and_the_links_in_alerts_open_them(browser, service):
    def links():
        hooked = {
            each["labels"]["service"]: each["url"] for each in service.webhook.bodies if each["metric"] == "errors"
        }
        posted = {each["generatorURL"] for body in service.alertmanager.bodies for each in body}
        return hooked.keys() == HOSTILE.keys() and posted >= set(hooked.values()) and hooked

    with visiting(browser, service.url, **PASSWORD) as page:
        for label, shown in HOSTILE.items():
            expect(section(page, "Firing")).to_contain_text(f"on: {shown or label}")
        for label, url in eventually(links).items():
            page.goto(url)
            expect(page.get_by_role("heading", level=1)).to_have_text(f"errors service={HOSTILE[label] or label}")
        page.get_by_role("link", name="Overview").click()
        names(page).filter(has_text="&amp;").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("&amp; a+b=c?d#e%20/")
        page.goto(linked({"metric": "test", "experiment": "test", "labels": {}}, service.url)["url"])
        for label, shown in HOSTILE.items():
            expect(section(page, "Posteriors")).to_contain_text(shown or label)
        assert page.locator("main img, main script").count() == 0
        page.get_by_role("link", name="Rejected 1").click()
        expect(section(page, "Latest rejected events")).to_contain_text("<i>perhaps</i>")


def test_the_browser_refuses_markup_even_from_the_page_itself(browser, service):
    with visiting(browser, service.url, expected_errors="TrustedHTML", **PASSWORD) as page:
        assert (
            page.evaluate("() => { try { document.body.innerHTML = '<b>' } catch (e) { return e.name } }")
            == "TypeError"
        )


def test_the_keyboard_searches_sorts_and_opens_and_the_address_keeps_the_view(browser, service):
    with visiting(browser, service.url, **PASSWORD) as page:
        expect(names(page)).to_have_count(25)
        page.keyboard.press("/")
        page.keyboard.type("QUIET-1")
        expect(names(page)).to_have_text([f"errors service=quiet-{n}" for n in range(10, 20)])
        for key in ("Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        by_estimate = [f"errors service=quiet-{n}" for n in range(19, 9, -1)]
        expect(names(page)).to_have_text(by_estimate)
        page.reload()
        expect(names(page)).to_have_text(by_estimate)
        expect(page.get_by_role("searchbox")).to_have_value("QUIET-1")

        names(page).first.press("Enter")
        # The mean of Beta(19.5, 81.5).
        expect(section(page, "Recent past")).to_contain_text("19.3%")
        page.get_by_role("img", name="Distribution").press("Home")
        expect(section(page, "Prior and posterior")).to_contain_text("at ")
        page.go_back()
        page.get_by_role("searchbox").fill("quiet")
        page.get_by_text("1 to 25 of 31").wait_for()
        page.get_by_role("button", name="Next").click()
        expect(names(page)).to_have_text([f"errors service=quiet-{n:02}" for n in range(5, -1, -1)])


def test_every_view_fits_a_phone_in_the_dark(browser, service):
    phone = {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"}
    stream = linked({"metric": "errors", "labels": {"service": max(HOSTILE, key=len)}}, service.url)["url"]
    views = ("", "alerts", "experiments", "experiment?experiment=test", "sources")
    with visiting(browser, service.url, **phone, **PASSWORD) as page:
        for url in (stream, *(f"{service.url}/#/{view}" for view in views)):
            page.goto(url)
            page.reload()
            expect(page.get_by_role("heading", level=1)).to_be_attached()
            expect(page.get_by_text("Loading")).to_have_count(0)
            assert page.evaluate("() => document.documentElement.scrollWidth") == 360, url
        assert page.evaluate("() => getComputedStyle(document.body).backgroundColor") == "rgb(14, 17, 22)"


def test_a_link_that_leads_nowhere_says_why(browser, service):
    causes = {
        "stream?metric=gone": "no metric is called 'gone'",
        "stream?metric=errors": "the link lacks the label 'service'",
        "stream?metric=errors&label.service=new": "has had no events yet",
        "experiment?experiment=gone": "no experiment is called 'gone'",
        "?sort=size": "sort must be one of",
    }
    with visiting(browser, service.url, expected_errors="status of 40[04]", **PASSWORD) as page:
        for view, cause in causes.items():
            page.goto(f"{service.url}/#/{view}")
            expect(page.get_by_role("main")).to_contain_text(cause)


def test_a_stream_gathers_a_past_and_the_page_says_when_it_is_out_of_touch(browser, service):
    def means():
        """After an event that moves time on."""
        post(service, [{"ts": time.time(), "service": "quiet-00", "failed": False}])
        body = service.request("/page/stream?metric=errors&label.service=quiet-30", headers=BEARER)[1]
        return json.loads(body)["band"]["mean"]

    url = f"{service.url}/#/stream?metric=errors&label.service=quiet-30"
    with visiting(browser, url, expected_errors="ERR_INTERNET_DISCONNECTED", **PASSWORD) as page:
        expect(section(page, "Recent past")).to_contain_text("30.2%")
        assert eventually(lambda: means()[:-1])[0] == pytest.approx(30.5 / 101)
        post(service, [{"ts": time.time(), "service": "quiet-30", "failed": True}] * 20)
        eventually(lambda: means()[-1] == pytest.approx(50.5 / 121))
        expect(section(page, "Recent past")).to_contain_text("41.7%")

        page.context.set_offline(True)
        expect(page.get_by_role("banner")).to_contain_text("Not live")
        page.context.set_offline(False)
        expect(page.get_by_role("alert")).to_have_count(0)
