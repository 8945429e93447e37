"""A real Apache Kafka, run from Maven's jars."""

import hashlib
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.servers.processes import ROOT, eventually, free_port, is_listening, pinned_to, program


def jars(pom):
    """The class path of a POM's dependencies, which are fetched once."""
    directory = ROOT / ".cache" / "jars" / hashlib.sha256(pom.read_bytes()).hexdigest()[:12]
    if not directory.exists():
        partial = directory.with_suffix(".partial")
        goal = ["dependency:copy-dependencies", f"-DoutputDirectory={partial}"]
        subprocess.run([program("mvn"), "-q", "-B", "-f", pom, *goal], check=True)
        partial.rename(directory)
    return f"{directory}/*"


class Broker:
    def __init__(self, directory, core=None):
        self.port, controller_port = free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        self._directory, self._core, self._process = Path(directory), core, None
        self._java = [program("java"), "-Xmx1g", "-cp", jars(Path(__file__).with_name("pom.xml"))]
        self._settings = self._directory / "server.properties"
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@127.0.0.1:{controller_port}",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://127.0.0.1:{controller_port}",
            "controller.listener.names": "CONTROLLER",
            "log.dirs": self._directory / "data",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
        }
        self._settings.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        storage = ["kafka.tools.StorageTool", "format", "-t", "YmF5ZXMtc3RyZWFtZXIwMQ", "-c", self._settings]
        subprocess.run([*self._java, *storage], check=True, capture_output=True)

    def start(self):
        with (self._directory / "broker.log").open("ab") as log:
            command = [*self._java, "kafka.Kafka", self._settings]
            self._process = subprocess.Popen(command, stdout=log, stderr=log, preexec_fn=pinned_to(self._core))
        eventually(lambda: is_listening(self.port) or self._process.poll() is not None, 90)
        assert self._process.poll() is None, (self._directory / "broker.log").read_text()[-3000:]

    @contextmanager
    def frozen(self):
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
