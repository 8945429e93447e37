"""What every server that the tests start has in common."""

import os
import shutil
import socket
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def eventually(probe, seconds=60, every=0.1):
    """The first true result of `probe`."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still {result!r} after {seconds} s")
        time.sleep(every)
    return result


def program(name):
    """A missing program is a failure, never a skip."""
    if path := shutil.which(name):
        return path
    raise FileNotFoundError(f"{name} is not installed; `python3 tasks.py test` installs it or says how")


def pinned_to(core):
    """A `preexec_fn` for Popen."""
    return None if core is None else lambda: os.sched_setaffinity(0, {core})
