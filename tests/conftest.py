import json
import secrets

import pytest
from hypothesis import settings

from tests.servers.kafka import Broker
from tests.servers.processes import ROOT

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Real data and reference values, which are not part of the project."""
    if not (folder := ROOT.parent / "shared").is_dir():
        pytest.skip("the shared data folder is absent")
    return folder


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running


@pytest.fixture
def name():
    """For a config and its topic, so that tests can share a broker."""
    return f"test-{secrets.token_hex(4)}"


@pytest.fixture
def write_config(tmp_path):
    def write(**config):
        path = tmp_path / "config.yaml"
        path.write_text(json.dumps(config))
        return path

    return write


def pytest_make_parametrize_id(val, argname):
    """Test processes must agree on ids, and gzip puts the time into its bytes."""
    return argname if isinstance(val, bytes) and val.startswith(b"\x1f\x8b") else None
