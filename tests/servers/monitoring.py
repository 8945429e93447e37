"""Real Prometheus and Alertmanager, and a webhook receiver."""

import json
import shutil
import subprocess
import threading
import urllib.parse
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.servers.processes import eventually, free_port, program


class _Server:
    def __init__(self, directory, command, config):
        directory.mkdir()
        (directory / "config.yaml").write_text(json.dumps(config))
        address = f"127.0.0.1:{free_port()}"
        self.url, self._directory = f"http://{address}", directory
        self._command = [*command, "--config.file=config.yaml", f"--web.listen-address={address}"]

    def get(self, path):
        try:
            with urllib.request.urlopen(self.url + path, timeout=10) as reply:
                return reply.read()
        except OSError:
            return None

    def __enter__(self):
        self._process = subprocess.Popen(self._command, cwd=self._directory, stderr=subprocess.DEVNULL)
        eventually(lambda: self.get("/-/ready"))
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()


class Prometheus(_Server):
    def __init__(self, directory, targets, **settings):
        job = {"job_name": "bayes-streamer", "scrape_interval": "1s", "static_configs": [{"targets": targets}]}
        config = {"scrape_configs": [job | settings]}
        super().__init__(directory, [program("prometheus"), "--storage.tsdb.path=data"], config)

    def query(self, expression):
        return json.loads(self.get("/api/v1/query?query=" + urllib.parse.quote(expression)))["data"]["result"]


class Alertmanager(_Server):
    def __init__(self, directory, receiver_url):
        config = {
            "route": {"receiver": "hook", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s"},
            "receivers": [{"name": "hook", "webhook_configs": [{"url": receiver_url}]}],
        }
        binary = shutil.which("alertmanager") or program("prometheus-alertmanager")
        super().__init__(directory, [binary, "--storage.path=data", "--cluster.listen-address="], config)

    def alerts(self):
        return json.loads(self.get("/api/v2/alerts"))


class Receiver(ThreadingHTTPServer):
    """Keeps the bodies that it accepts. It answers with `status`, once `is_awake` is set."""

    def __init__(self, status=200):
        super().__init__(("127.0.0.1", 0), _Hook)
        self.url = f"http://127.0.0.1:{self.server_port}/hook/TOKEN"
        self.status, self.bodies, self.calls, self.is_awake = status, [], 0, threading.Event()
        self.is_awake.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.is_awake.set()
        self.shutdown()
        self.server_close()


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.status
        self.server.calls += 1
        self.server.is_awake.wait()
        if status == 200:
            self.server.bodies.append(body)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass
