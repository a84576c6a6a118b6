import gc
import os
import signal
import zlib
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.needs import need

pytest_plugins = [
    "tests.support.command",
    "tests.support.databases",
    "tests.support.compiled_sql",
    "tests.support.model_fixtures",
    "tests.support.site",
]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the processes that the tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)

SHARED = Path(__file__).parents[2] / "shared"


def pytest_collection_modifyitems(items):
    """Mixes the folders, so that tests which mostly wait run beside those which compute."""
    items.sort(key=lambda item: zlib.crc32(item.nodeid.partition("::")[0].encode()))


def pytest_collection_finish():
    """As the command does: the collector would go over all that is imported again and again."""
    gc.set_threshold(10_000, 30, 30)
    gc.freeze()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keeps every test away from the developer's own database, settings and keys."""
    for name in list(os.environ):
        if name.startswith(("ARENA_", "OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("ARENA_HOME", str(folder))
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture(scope="session")
def shared_data():
    need((SHARED / "data").is_dir(), "the public data in ../shared/data")
    return SHARED / "data"


@pytest.fixture
def data_dir(home, shared_data, monkeypatch):
    """The public data, offered to the product as ARENA_DATA_DIR."""
    monkeypatch.setenv("ARENA_DATA_DIR", str(shared_data))
    return shared_data


@pytest.fixture(scope="session")
def cases():
    return Path(__file__).parent / "cases"
