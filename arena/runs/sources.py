"""Finds what BENCH means: a catalogue name, an uploaded question set or a question file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from arena.errors import Forbidden, InputError
from arena.runs import item_sets
from arena.service import Service
from arena.versions import Version
from arena_benchmarks import catalogue
from arena_benchmarks.base import Benchmark
from arena_benchmarks.errors import first_few, unknown
from arena_benchmarks.own_questions import OwnQuestions
from arena_benchmarks.records import Item, Options

OPEN_QUESTIONS = "open-questions"
FAITHFULNESS = "faithfulness"
LOG = "log"  # graded by another tool


@dataclass(frozen=True)
class Source:
    name: str
    kind: str
    own_items: Sequence[Item] | None = None
    version: str = ""  # of a question file
    warnings: Sequence[str] = ()


def build(kind: str, options: Options) -> Benchmark:
    if options.own_judge:
        from arena_benchmarks.common.own_judged import with_own_judge

        return with_own_judge(build(kind, replace(options, own_judge=None)), options)
    if kind == OwnQuestions.name:
        return OwnQuestions(options)
    if kind == LOG:
        from arena_benchmarks.logs.logged import Logged

        return Logged(options)
    if kind == OPEN_QUESTIONS:
        from arena_benchmarks.open_questions import OpenQuestions

        return OpenQuestions(options)
    # For a question file, the rule `faithfulness` picks the benchmark and has no further meaning.
    return catalogue.find(kind)(
        replace(options, rule=None) if options.rule == kind == FAITHFULNESS else options
    )


def find(service: Service, name: str, options: Options, local: bool) -> Source:
    """Only a `local` caller, who is on this machine anyway, may name a file on it."""
    if name in catalogue.names():
        for setting_name, setting in catalogue.find(name).settings.items():
            if setting.is_path and setting_name in options.settings and not local:
                raise Forbidden(
                    f"The setting {setting_name} names a file, so it works from the command line only."
                )
        return Source(name, name)
    if local and Path(name).is_file():
        from arena_benchmarks.files.questions import read_questions

        read = read_questions(Path(name))
        source = of_questions(Path(name).name, read, options)
        return replace(source, version=item_sets.checksum(read), warnings=read.warnings)
    uploads = item_sets.uploaded(service)
    upload = item_sets.find_upload(uploads, name)
    if stored := (Version(upload.name, upload.set_id) if upload else item_sets.find_asked(service, name)):
        source = of_questions(stored.name, list(item_sets.load(service, stored.hash).values()), options)
        return replace(source, version=stored.hash, warnings=upload.warnings if upload else ())
    if local and (Path(name).suffix or len(Path(name).parts) > 1):
        raise InputError(f"There is no question file at {name}.")
    raise InputError(unknown("benchmark", name, [*catalogue.names(), *(upload.id for upload in uploads)]))


def of_questions(name: str, items: Sequence[Item], options: Options) -> Source:
    """A judge grades them if one is named or if they have no answers. Otherwise a rule does."""
    if options.rule == FAITHFULNESS:
        return Source(name, FAITHFULNESS, items)
    unanswered = [item.id for item in items if item.answer is None]
    if not options.rule and (options.judges or options.baselines or len(unanswered) == len(items)):
        return Source(name, OPEN_QUESTIONS, items)
    if unanswered:
        raise InputError(
            f"{name} has no answer for the questions with id {first_few(unanswered)}, so a rule cannot score "
            "them. Fill in the answer column, or have a judge grade the file with --judge and no --rule."
        )
    return Source(name, OwnQuestions.name, items)
