import pytest

from arena_benchmarks import data


@pytest.fixture
def folder(home, tmp_path, monkeypatch):
    """An empty ARENA_DATA_DIR. A file that a test has not put there must not be asked for."""
    (tmp_path / "data").mkdir()
    monkeypatch.setenv("ARENA_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setattr(data, "_fetch", lambda url, *_: pytest.fail(f"tried to download {url}"))
    return tmp_path / "data"
