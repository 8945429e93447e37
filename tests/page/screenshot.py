"""Takes the README's picture: `python -m tests.page.screenshot`."""

import io

from PIL import Image
from playwright.sync_api import expect

from tests.page.browser import chromium, section, showing, visiting
from tests.servers.processes import ROOT
from tests.servers.service import STREAMER


def main():
    size = {"width": 1100, "height": 690}
    with showing(*STREAMER, "demo") as demo, chromium() as browser, visiting(browser, demo.url, viewport=size) as page:
        expect(section(page, "Experiments")).to_contain_text("new wins")
        expect(section(page, "Firing")).to_contain_text("now")
        picture = Image.open(io.BytesIO(page.screenshot()))
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(ROOT / "docs/page.png", optimize=True)


if __name__ == "__main__":
    main()
