"""A real Apache Kafka, run from Maven's jars."""

import hashlib
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock

from tests.servers.processes import ROOT, eventually, free_port, is_listening, pinned_to, program
from tests.servers.topics import with_admin

QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
"""For a JVM that is too short-lived to gain from its optimiser."""
SMALL = ["-Xmx320m", *QUICK_START]


def jars(pom):
    """The class path of a POM's dependencies, which are fetched once."""
    directory = ROOT / ".cache" / "jars" / hashlib.sha256(pom.read_bytes()).hexdigest()[:12]
    directory.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(directory.with_suffix(".lock")):
        if not directory.exists():
            partial = directory.with_suffix(".partial")
            goal = ["dependency:copy-dependencies", f"-DoutputDirectory={partial}"]
            subprocess.run([program("mvn"), "-q", "-B", "-f", pom, *goal], check=True)
            partial.rename(directory)
    return f"{directory}/*"


def java():
    return [program("java"), "-cp", jars(Path(__file__).with_name("pom.xml"))]


class Broker:
    """`settings` go into server.properties. `controllers` has the port of each node of a cluster, by id."""

    more_listeners = ()
    format_options = ()

    def __init__(self, directory, core=None, settings=(), *, node=1, controllers=None, tuning=("-Xmx1g",)):
        controllers = controllers or {node: free_port()}
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.directory = Path(directory) / "data"
        self._log, self._settings = Path(directory) / "broker.log", Path(directory) / "server.properties"
        self._core, self._tuning, self._process = core, tuning, None
        listeners = [f"PLAINTEXT://{self.address}", f"CONTROLLER://127.0.0.1:{controllers[node]}", *self.more_listeners]
        replicas = min(len(controllers), 3)
        settings = {
            "process.roles": "broker,controller",
            "node.id": node,
            "controller.quorum.voters": ",".join(f"{each}@127.0.0.1:{port}" for each, port in controllers.items()),
            "listeners": ",".join(listeners),
            "controller.listener.names": "CONTROLLER",
            "log.dirs": self.directory,
            "log.cleaner.dedupe.buffer.size": 16 << 20,
            "offsets.topic.replication.factor": replicas,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": min(replicas, 2),
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
        } | dict(settings)
        self._settings.parent.mkdir(parents=True, exist_ok=True)
        self._settings.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        storage = ["kafka.tools.StorageTool", "format", "-t", "YmF5ZXMtc3RyZWFtZXIwMQ", "-c", self._settings]
        subprocess.run([*java(), *QUICK_START, *storage, *self.format_options], check=True, capture_output=True)

    def start(self):
        self.launch()
        self.wait_until_listening()

    def launch(self):
        with self._log.open("ab") as log:
            command = [*java(), *self._tuning, "kafka.Kafka", self._settings]
            self._process = subprocess.Popen(command, stdout=log, stderr=log, preexec_fn=pinned_to(self._core))

    def wait_until_listening(self):
        eventually(lambda: is_listening(self.port) or self._process.poll() is not None, 180)
        assert self._process.poll() is None, self._log.read_text()[-3000:]

    @contextmanager
    def frozen(self):
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


class Cluster:
    """Every broker is a controller too, so more than half must be up for any to start or to lead."""

    def __init__(self, directory, size=3, settings=()):
        controllers = {node: free_port() for node in range(1, size + 1)}
        self.brokers = [
            Broker(Path(directory) / str(node), settings=settings, node=node, controllers=controllers, tuning=SMALL)
            for node in controllers
        ]
        self.address = ",".join(broker.address for broker in self.brokers)

    def start(self):
        for broker in self.brokers:
            broker.launch()
        for broker in self.brokers:
            broker.wait_until_listening()
        eventually(lambda: len(with_admin(self.address, _brokers_known)) == len(self.brokers))

    def kill(self):
        for broker in self.brokers:
            broker.kill()

    def __enter__(self):
        with ExitStack() as on_failure:
            on_failure.callback(self.kill)
            self.start()
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        self.kill()


async def _brokers_known(admin):
    return (await admin.describe_cluster())["brokers"]
