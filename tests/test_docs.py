"""The manual's examples run, and its references are complete."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from streamer.config import Alert, Config, Experiment, Metric, Source, parse_config
from tests import references
from tests.servers.processes import ROOT
from tests.servers.service import Service, streamer

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(language):
    pattern = rf"^```{language}\n(.*?)^```"
    return [
        pytest.param(text, id=page.name)
        for page in PAGES
        for text in re.findall(pattern, page.read_text(), re.S | re.M)
    ]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(Path(shutil.copy(ROOT / "configs/web.yaml", tmp_path_factory.mktemp("web")))) as running:
        yield running


@pytest.mark.parametrize("text", blocks("console"))
def test_commands_print_what_the_manual_shows(text, service):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for example in re.split(r"^\$ ", text, flags=re.M)[1:]:
        command, _, expected = example.replace("localhost:9464", service.address).partition("\n")
        output = subprocess.check_output(command, shell=True, cwd=ROOT, env=environment, text=True)
        assert doctest.OutputChecker().check_output(expected, output + "\n", LOOSELY), output


@pytest.mark.parametrize("text", blocks("yaml"))
def test_configs_in_the_manual_are_valid(text):
    assert parse_config(text, dict.fromkeys(re.findall(r"\$\{(\w+)", text), "0123456789abcdef")).used_sources


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda path: path.name)
def test_example_configs_are_explained_and_count_their_samples(path):
    options = {"env": os.environ | {"KAFKA_BOOTSTRAP": "localhost:9092"}}
    config = parse_config(path.read_text(), options["env"])
    explanation = streamer("check", path, **options).stdout
    assert all(name in explanation for name in (*config.metrics, *config.experiments))
    (source,) = config.sources
    result = streamer("replay", path, ROOT / f"configs/{source}.jsonl.gz", **options)
    assert "firing" in result.stdout
    assert " 0 rejected" in result.stderr
    assert "warning" not in result.stderr


def test_the_replay_example_runs():
    text = (ROOT / "docs/replay.md").read_text().replace("\n```", "\n\n```")
    results = doctest.DocTestRunner(optionflags=LOOSELY).run(doctest.DocTestParser().get_doctest(text, {}, "", "", 0))
    assert (results.failed, bool(results.attempted)) == (0, True)


@pytest.mark.parametrize(
    ("section", "page"),
    [(Config, "config"), (Source, "config"), (Metric, "config"), (Alert, "alerts"), (Experiment, "experiments")],
)
def test_every_key_is_in_the_manual(section, page):
    named = set(re.findall(r"`(\w+)`", (ROOT / f"docs/{page}.md").read_text()))
    assert {field.alias or name for name, field in section.model_fields.items()} <= named


def test_the_generated_references_are_current():
    assert references.PAGE.read_text() == references.current_page(), "run `python -m tests.references`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
