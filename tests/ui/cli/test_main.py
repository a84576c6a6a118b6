import subprocess
import sys

from tests.support.command import arena


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "arena_ui.cli.main", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"gradio", "openai", "anthropic", "sympy", "dbos", "sqlalchemy", "scipy", "fastapi"}


def test_bad_input_exits_with_2_and_says_what_to_do():
    done = arena("show", "nothing", "--json", status=2)
    assert (done.stdout, "arena runs" in done.stderr) == ("", True)
