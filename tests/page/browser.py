"""The system's Chromium, and commands that serve the page."""

import re
import signal
import subprocess
import tempfile
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.servers.processes import eventually, program

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium():
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=program("chromium"))) as browser,
    ):
        yield browser


@contextmanager
def visiting(browser, url, *, expected_errors=None, **options):
    """Fails if the console shows an error, or if the page asks anything of another server."""
    with closing(browser.new_context(**options)) as context:
        page, problems, origin = context.new_page(), [], re.match(r"http://[^/]+", url)[0]
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("request", lambda request: request.url.startswith(f"{origin}/") or problems.append(request.url))
        page.goto(url)
        try:
            yield page
        finally:
            unexpected = [each for each in problems if not (expected_errors and re.search(expected_errors, each))]
            assert not unexpected, unexpected


def section(page, title):
    return page.get_by_role("region", name=title, exact=True)


@dataclass
class Shown:
    log: Path
    url: str = ""

    @property
    def output(self):
        return self.log.read_text()


@contextmanager
def showing(*command, **options):
    """Runs `demo` or `replay --serve`, and ends it as Ctrl-C does."""
    with tempfile.NamedTemporaryFile() as log:
        arguments = [*map(str, command), "--listen", "127.0.0.1:0"]
        process, shown = subprocess.Popen(arguments, stdout=log, stderr=log, **options), Shown(Path(log.name))

        def announcement():
            assert process.poll() is None, shown.output
            return re.search(r"The page is at (\S+) ", shown.output)

        try:
            shown.url = eventually(announcement, 180)[1]
            yield shown
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0, shown.output
            assert "Traceback" not in shown.output, shown.output
        finally:
            process.kill()
            process.wait()
