"""Commands that run and look after an installation."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

import arena
from arena_ui.cli.output import AsJson, note, print_json, print_table, say

JsonLogs = Annotated[
    bool, typer.Option("--log-json", envvar="ARENA_LOG_JSON", help="Log one JSON object a line.")
]


def register(app: typer.Typer, imports: typer.Typer, exports: typer.Typer) -> None:
    for command in (serve, worker, backup, restore, copy_database):
        app.command()(command)
    keys = typer.Typer(help="Manage API keys.", no_args_is_help=True)
    for name, action in (("create", create_key), ("list", list_keys), ("revoke", revoke_key)):
        keys.command(name)(action)
    app.add_typer(keys, name="keys")


def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 7860,
    worker: Annotated[bool, typer.Option(help="Also work on jobs in this process.")] = True,
    log_json: JsonLogs = False,
) -> None:
    """Serve the web pages and the REST API, with a worker."""
    from arena_ui import serving
    from arena_ui.http.logs import log_as_json

    if log_json:
        log_as_json()
    serving.serve(host, port, with_worker=worker)


def worker(log_json: JsonLogs = False) -> None:
    """Work on the jobs in a shared database."""
    from arena_ui import serving
    from arena_ui.http.logs import log_as_json

    if log_json:
        log_as_json()
    serving.work()


def create_key(
    name: Annotated[str, typer.Argument(help="Who or what will use it.")],
    scope: Annotated[list[str], typer.Option(help="vote, run or admin (everything). Repeat it for several.")],
    one_voter: Annotated[bool, typer.Option("--one-voter", help="One person, who cannot relay.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a key, and show it this once."""
    made = arena.create_key(name, scope, one_voter=one_voter)
    if as_json:
        return print_json(made)
    note(f"Key {made['id']} has the scope {', '.join(made['scopes'])}. Copy it now: it is not shown again.")
    return say(made["key"])


def list_keys(as_json: AsJson = False) -> None:
    """List the keys, without their text."""
    listed = arena.list_keys()
    if as_json:
        return print_json({"keys": listed})
    if not listed:
        return say("No key is stored. `arena keys create NAME --scope admin` makes one.")
    rows = (
        (key["id"], key["name"], ", ".join(key["scopes"]), _day(key["created_at"]), _day(key["revoked_at"]))
        for key in listed
    )
    return print_table(("Id", "Name", "Scopes", "Created", "Revoked"), rows)


def _day(seconds: float | None) -> str:
    return date.fromtimestamp(seconds).isoformat() if seconds else ""


def revoke_key(
    key: Annotated[str, typer.Argument(help="Its id or its name.")], as_json: AsJson = False
) -> None:
    """Stop a key from working, and sign out whoever used it."""
    revoked = arena.revoke_key(key)
    if as_json:
        return print_json(revoked)
    return say(f"Revoked key {revoked['id']} ({revoked['name']}).")


def backup(file: Annotated[Path, typer.Argument(help="A new file.")], as_json: AsJson = False) -> None:
    """Save the whole database, SQLite or PostgreSQL, as one file. Arena may keep running."""
    _report_copy(arena.backup(file), f"to {file}", as_json)


def restore(file: Annotated[Path, typer.Argument(help="A backup.")], as_json: AsJson = False) -> None:
    """Load a backup into an empty database, SQLite or PostgreSQL."""
    _report_copy(arena.restore(file), f"from {file}", as_json)


def copy_database(
    url: Annotated[str, typer.Argument(help="Such as postgresql://USER@HOST/NAME. PGPASSWORD is read.")],
    as_json: AsJson = False,
) -> None:
    """Copy everything into another, empty database, as when moving from SQLite to PostgreSQL."""
    counts = arena.copy_database(url)
    _report_copy(counts, "to the new database. Set ARENA_DATABASE_URL to use it", as_json)


def _report_copy(counts: dict[str, int], where: str, as_json: bool) -> None:
    if as_json:
        return print_json({"rows": counts})
    return say(f"Copied {sum(counts.values()):,} rows {where}.")
