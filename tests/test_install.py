"""The wheel works outside the checkout, with its migrations, templates and styles."""

import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.command import arena_json

ROOT = Path(__file__).parents[1]
PACKAGES = [ROOT / "arena", *ROOT.glob("*/arena_*")]


def test_the_wheel_holds_every_file_and_serves_and_runs(configure, start_site, tmp_path, monkeypatch):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel:
        wheel.extractall("installed")
        packed = set(wheel.namelist())
    files = ((package, path) for package in PACKAGES for path in package.rglob("*"))
    sources = {
        path.relative_to(package.parent).as_posix()
        for package, path in files
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert sources - packed == set()

    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "installed"))
    where = subprocess.check_output(
        [sys.executable, "-c", "import arena_ui; print(arena_ui.__file__)"], text=True
    )
    assert where.startswith(str(tmp_path))
    assert {name.partition("/")[0].partition("_")[0].partition("-")[0] for name in packed} == {"arena"}
    for own in ("benchmarks/__init__.py", "ui/__init__.py", "judges.py"):  # a user's, beside their script
        Path(own).parent.mkdir(exist_ok=True)
        Path(own).write_text("raise RuntimeError('not Arena')")
    configure("a")
    site = start_site()
    assert arena_json("run", "starter", "--model", "a")["runs"][0]["counts"]["scored"] == 48
    assert "--notice:" in site.client().get("/runs").raise_for_status().text
