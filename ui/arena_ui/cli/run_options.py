"""The flags that the run commands share."""

from pathlib import Path
from typing import Annotated

import typer

from arena_benchmarks.errors import InputError

Bench = Annotated[str, typer.Argument(metavar="BENCH", help="A catalogue name or a question file.")]
RunId = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, from `arena runs`.")]
InputFile = Annotated[Path, typer.Argument(metavar="FILE", exists=True)]
Judges = Annotated[list[str] | None, typer.Option("--judge", help="The judge. Repeat it for a panel.")]
Baselines = Annotated[
    list[str] | None, typer.Option("--baseline", help="Judge against this model, run or answer file.")
]
Rule = Annotated[
    str | None, typer.Option(help="How answers are checked, such as strict, tolerant, math or choice.")
]
Limit = Annotated[int | None, typer.Option(help="Use a seeded sample of this many questions.")]
Budget = Annotated[float | None, typer.Option(help="Spend at most this many USD in all, judges included.")]
Extractor = Annotated[
    str | None, typer.Option(metavar="MODEL", help="Have it state the answers that the rule cannot find.")
]
Batch = Annotated[bool, typer.Option("--batch", help="Use the batch APIs: half the price, within a day.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print calls, tokens and cost, and spend nothing.")]
Suite = Annotated[
    str | None, typer.Option(help="In place of BENCH: quick, core, full, or a suite in arena.toml.")
]
Margin = Annotated[float, typer.Option(metavar="POINTS", help="The loss that does not matter.")]
Template = Annotated[
    list[str] | None, typer.Option(help="A name, or a file that holds {question}. Repeat it to compare them.")
]
System = Annotated[str | None, typer.Option(help="The system prompt.")]
Reasoning = Annotated[
    str | None, typer.Option(help="The effort: none, minimal, low, medium, high, xhigh or max.")
]
Temperature = Annotated[float | None, typer.Option(help="In place of the benchmark's own.")]
MaxTokens = Annotated[int | None, typer.Option(help="The limit for each reply, reasoning included.")]
Samples = Annotated[int, typer.Option(help="Answers per question. Known answers go by majority.")]
Seed = Annotated[int, typer.Option(help="For --limit, --samples and the order of an early stop.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Ask again instead of reusing stored replies.")]
Revision = Annotated[str | None, typer.Option(help="What the model is now, such as a checkpoint.")]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="A label to find the run by. Repeatable.")]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="A benchmark's own setting: see `arena benchmarks NAME`."
    ),
]


def template_of(name: str) -> str:
    """The text of a template file. Anything else is a name, or is the template itself."""
    if "{question}" in name or not Path(name).is_file():
        return name
    from arena_benchmarks.files.encoding import detect

    data = Path(name).read_bytes()
    text = data.decode(detect(data, iter([data]), name), errors="replace")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
    if "{question}" not in text:
        raise InputError(
            f"The template {name} has no {{question}}, so the model would never see the question."
        )
    return text
