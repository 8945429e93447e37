"""Takes the README's picture: `python -m tests.page.screenshot`."""

from playwright.sync_api import expect

from tests.page.browser import chromium, section, showing, visiting
from tests.servers.processes import ROOT
from tests.servers.service import STREAMER


def main():
    size = {"width": 1100, "height": 698}
    with showing(*STREAMER, "demo") as demo, chromium() as browser, visiting(browser, demo.url, viewport=size) as page:
        expect(section(page, "Experiments")).to_contain_text("new wins")
        expect(section(page, "Firing")).to_contain_text("now")
        page.screenshot(path=ROOT / "docs/page.png")


if __name__ == "__main__":
    main()
