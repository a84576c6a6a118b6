from pathlib import Path

from tests.support.command import arena, arena_json


def test_import_rate_and_export():
    Path("v.csv").write_text("model_a,model_b,winner\n[bold]x,y,model_a\ny,y,tie\n")
    assert "Added 2 human votes" in arena("import", "votes", "v.csv", "--pool", "p").stdout
    shown = arena("leaderboard", "--pool", "p")
    assert "is rated highest" in shown.stdout.splitlines()[0]
    assert "[bold]x" in shown.stdout and "self battle (1)" in shown.stderr
    arena("export", "votes", "out.jsonl", "--pool", "p")
    assert [row["model"] for row in arena_json("leaderboard", "out.jsonl")["models"]] == ["[bold]x", "y"]


def test_an_unknown_winner_is_bad_input():
    Path("v.csv").write_text("model_a,model_b,winner\nx,y,model_a\nx,y,neither\n")
    assert "v.csv, row 3" in arena("leaderboard", "v.csv", status=2).stderr
