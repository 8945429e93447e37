"""The product as users run it: a process with a config file."""

import json
import re
import signal
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from pathlib import Path

from tests.servers.processes import eventually, pinned_to

STREAMER = [sys.executable, "-m", "streamer"]


def streamer(*arguments, status=0, **options):
    """Runs a command to its end."""
    options = {"capture_output": True, "text": True, "timeout": 180} | options
    result = subprocess.run([*STREAMER, *map(str, arguments)], check=False, **options)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in str(result.stderr), result.stderr
    return result


def replay_json(config, *files):
    return [json.loads(line) for line in streamer("replay", "--json", config, *files).stdout.splitlines()]


class Service:
    def __init__(self, config, core=None):
        self._log = Path(tempfile.mkstemp(".log", dir=config.parent)[1])
        with self._log.open("wb") as log:
            command = [*STREAMER, "run", config, "--listen", "127.0.0.1:0"]
            self.process = subprocess.Popen(command, stderr=log, cwd=config.parent, preexec_fn=pinned_to(core))
        self.url = self.wait_for_line(r"listening on (\S+)")[1]
        self.address = self.url.removeprefix("http://")

    @property
    def log(self):
        return self._log.read_text()

    def wait_for_line(self, pattern):
        def find():
            assert self.process.poll() is None, self.log
            return re.search(pattern, self.log)

        return eventually(find)

    def request(self, path, body=None, headers=()):
        """The status and the body."""
        try:
            with urllib.request.urlopen(
                urllib.request.Request(self.url + path, body, dict(headers)), timeout=60
            ) as reply:
                return reply.status, reply.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()

    def items(self, path):
        """Every page's items; none while the service is not ready."""
        items, path = [], f"/api/v1/{path}"
        while path:
            status, body = self.request(path)
            if status == 503:
                return []
            assert status == 200, body
            page = json.loads(body)
            items, path = items + page["items"], page["next"]
        return items

    def series(self, name):
        """The value of each of a family's series, by its labels as they are written."""
        found = re.findall(rf"^{name}(\{{.*\}})? (\S+)$", self.request("/metrics")[1].decode(), re.MULTILINE)
        return {labels: float(value) for labels, value in found}

    def events_read(self):
        return sum(source["events"] for source in self.items("sources"))

    def wait_until_ready(self):
        eventually(lambda: self.request("/readyz")[0] == 200)
        return self

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(60) == 0, self.log
        assert "Traceback" not in self.log, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
