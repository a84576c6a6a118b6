"""Commands about the models themselves: listing, checking and hosting them."""

import signal
from contextlib import suppress
from dataclasses import asdict
from textwrap import shorten
from typing import TYPE_CHECKING, Annotated, Any

import typer

import arena
from arena.wording import count
from arena_ui.cli.output import AsJson, note, print_json, print_table, say, status_line

if TYPE_CHECKING:
    from arena.doctor import Check

COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


def register(app: typer.Typer, imports: typer.Typer, exports: typer.Typer) -> None:
    app.command()(models)
    app.command()(doctor)
    app.command()(vllm)


def models(as_json: AsJson = False) -> None:
    """List the configured models, with their prices. Nothing is called or started."""
    from arena.service import Service

    with Service() as service:
        listed = [service.models.describe(name) for name in service.models.names()]
        judge = service.models.default_judge()
    if as_json:
        print_json({"models": listed, "default_judge": judge})
        return
    for view in listed:
        model: dict[str, Any] = dict(view)
        say(f"{model['name']}: {model['model']} ({model['provider']})", "bold")
        for key in ("extends", "system", "temperature", "max_tokens"):
            if key in model:
                say(
                    f"  {key.replace('_', ' ').capitalize()}: {shorten(str(model[key]), 80, placeholder='…')}"
                )
        if "then" in model:
            say(f"  Asks: {', '.join(model['first'])}, and then {model['then']}")
            say("  Price: the sum of its calls")
            continue
        where = f"Function: {model['function']}" if "function" in model else f"Server: {model['server']}"
        say(f"  {where}, {model['concurrency']} calls at once")
        say(f"  Price: {'as its replies say' if 'cost_usd' in model else _price(model['price'])}")
    say(f"Default judge: {judge or 'none. Set judge in arena.toml, or pass --judge'}.")


def _price(price: dict[str, Any] | None) -> str:
    if price is None:
        return "unknown"
    if "gpu_hour" in price:
        return f"${price['gpu_hour']:g} a GPU hour"
    if "call" in price:
        return f"${price['call']:g} a call"
    if not (price["input"] or price["output"]):
        return "free"
    return f"${price['input']:g} in, ${price['output']:g} out, per million tokens"


def doctor(
    start: Annotated[
        bool, typer.Option("--start", help="Also download local models and launch vLLM.")
    ] = False,
    full: Annotated[
        bool, typer.Option("--full", help="For a few cents, try each model on all that Arena relies on.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check the settings, the database, the data and each model. Asks each model one short question.

    `--full` tries each model's token limit, reasoning off, log-probabilities, schema, streaming, usage and
    overflow. The exit status is 1 if a check fails, and 2 if the settings do.
    """
    checks = []
    with status_line() as status:
        for check in arena.examine(start, full):
            checks.append(check)
            status(f"Checked {check.check}")
    failed = [check.check for check in checks if check.status == "failed"]
    if as_json:
        print_json({"ok": not failed, "checks": [asdict(check) for check in checks]})
    else:
        _print_checks(checks, failed)
    if failed:
        raise typer.Exit(2 if "settings" in failed else 1)


def _print_checks(checks: list["Check"], failed: list[str]) -> None:
    cautions = sum(check.status == "warning" for check in checks)
    passed = f"Nothing failed, with {count(cautions, 'warning')}." if cautions else "Everything works."
    say(f"Failed: {'; '.join(failed)}." if failed else passed, "bold")
    for check in checks:
        if not check.ability:
            say(f"{check.status:8}{check.check}: {check.detail}", COLOURS[check.status])
    for model in dict.fromkeys(check.model for check in checks if check.ability):
        rows = ((each.ability, each.status, each.detail) for each in checks if each.model == model)
        print_table((f"Tried on {model}", "Status", "Detail"), rows)


def vllm(
    model: Annotated[str, typer.Argument(help='A model with provider = "vllm" and no base_url.')],
) -> None:
    """Launch a model's vLLM server and keep it up, for runs to share. Ctrl-C stops it."""
    from arena.models.serving import serve_vllm
    from arena.settings import load_settings

    def ready(url: str, launched_here: bool) -> None:
        if launched_here:
            note(f"{model} is ready at {url}. Runs on this machine will use it. Ctrl-C stops it.")
        else:
            note(f"{model} is already running at {url}.")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        serve_vllm(load_settings(), model, ready)
