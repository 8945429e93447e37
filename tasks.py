"""Sets up what a task needs, then runs it. Needs only Python 3.11 or later.

python3 tasks.py demo         watch an alert fire and resolve
python3 tasks.py test [ARGS]  run the tests; ARGS go to pytest
python3 tasks.py lint         run ruff and mypy
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

# The programs that the tests start, with their Debian packages.
SERVERS = {
    "java": "default-jdk-headless",
    "mvn": "maven",
    "chromium": "chromium",
    "docker-compose": "docker-compose",
    "git": "git",
    "curl": "curl",
    "prometheus": "prometheus",
    "prometheus-alertmanager": "prometheus-alertmanager",
}


def run(*command):
    if status := subprocess.call(list(map(str, command)), cwd=ROOT):
        sys.exit(status)


def install(extra=None):
    """Installs the project into .venv, unless this pyproject.toml is installed there already."""
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = VENV / f"installed-{extra or 'base'}"
    if stamp.exists() and stamp.read_text() == digest:
        return
    print("Installing into .venv ...", file=sys.stderr)
    if not PYTHON.with_name("pip.exe" if os.name == "nt" else "pip").exists():
        run(sys.executable, "-m", "venv", VENV)
    run(PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".[{extra}]" if extra else ".")
    stamp.write_text(digest)


def is_installed(program):
    if program == "java" and shutil.which(program):
        banner = subprocess.run(["java", "-version"], capture_output=True, text=True, check=False).stderr
        version = re.search(r'version "(\d+)', banner)
        return bool(version) and int(version[1]) >= 17
    return bool(shutil.which(program) or shutil.which(program.removeprefix("prometheus-")))


def install_servers():
    missing = [program for program in SERVERS if not is_installed(program)]
    if not missing:
        return
    command = ["apt-get", "install", "--yes", "--no-install-recommends", *(SERVERS[program] for program in missing)]
    if not shutil.which("apt-get") or os.geteuid() != 0:
        sys.exit(
            f"The tests need these on the PATH (Java must be 17 or later): {', '.join(missing)}\n"
            f"On Debian or Ubuntu: sudo {' '.join(command)}"
        )
    os.environ["DEBIAN_FRONTEND"] = "noninteractive"
    run("apt-get", "update", "--quiet")
    run(*command)


def demo(*arguments):
    install()
    run(PYTHON, "-m", "streamer", "demo", *arguments)


def test(*arguments):
    install_servers()
    install("dev")
    # The tests of the service mostly wait, so two files at a time nearly halve the whole.
    run(PYTHON, "-m", "pytest", "--numprocesses=2", "--dist=loadfile", *arguments)


def lint():
    install("dev")
    run(PYTHON, "-m", "ruff", "check")
    run(PYTHON, "-m", "ruff", "format", "--check")
    run(PYTHON, "-m", "mypy")


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("bayes-streamer needs Python 3.11 or later.")
    task = {"demo": demo, "test": test, "lint": lint}.get(sys.argv[1] if sys.argv[1:] else None)
    try:
        task(*sys.argv[2:]) if task else sys.exit(__doc__)
    except KeyboardInterrupt:
        sys.exit(1)
