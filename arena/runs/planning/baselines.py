"""Finds the answers that --baseline names: the benchmark's own, a run's, a file's or a model's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from arena.errors import InputError
from arena.runs import queries
from arena.service import Service
from arena.store.runs import Run
from arena_benchmarks.base import Benchmark
from arena_benchmarks.errors import first_few
from arena_benchmarks.records import Item, Recording


@dataclass
class Baselines:
    names: list[str] = field(default_factory=list)
    to_ask: list[str] = field(default_factory=list)  # models whose answers the run has to get
    recorded: dict[str, Recording] = field(default_factory=dict)

    def attach(self, items: Sequence[Item], parts: int, warnings: list[str]) -> Sequence[Item]:
        """The items, holding just these baselines' answers."""
        if not self.names:
            return items
        answers = {name: _by_question(recording, parts) for name, recording in self.recorded.items()}
        for name, known in answers.items():
            missing = [item.id for item in items if (item.id, item.question) not in known]
            if len(missing) == len(items):
                raise InputError(f"The baseline {name} answers none of these questions.")
            if missing:
                warnings.append(f"The baseline {name} has no answer for {first_few(missing)}.")

        def baselines_of(item: Item) -> Mapping[str, Sequence[str]]:
            found = {name: known.get((item.id, item.question)) for name, known in answers.items()}
            chosen = {name: found.get(name, item.baselines.get(name)) for name in self.names}
            return {name: texts for name, texts in chosen.items() if texts and name not in self.to_ask}

        return [replace(item, baselines=baselines_of(item)) for item in items]


def _by_question(recording: Recording, parts: int) -> dict[tuple[str, str], list[str]]:
    return {
        (item.id, item.question): [reply.text for reply in replies]
        for item in recording.items
        if len(replies := recording.replies.get((item.id, 0), ())) == parts
    }


def find(
    service: Service, benchmark: Benchmark, title: str, own_items: Sequence[Item] | None, local: bool
) -> Baselines:
    found = Baselines()
    runs = queries.finished_runs(service, title) if benchmark.options.baselines else []
    for name in benchmark.options.baselines:
        run = _run_named(service, runs, name)
        if name in benchmark.builtin_baselines:
            pass
        elif name in service.models.names():
            found.to_ask.append(name)
        elif local and Path(name).is_file():
            recording = read_answers(benchmark, Path(name), own_items)
            name = recording.model or Path(name).name.removesuffix(".gz").rpartition(".")[0] or name
            found.recorded[name] = recording
        elif run and (run.source != "asked" or name != run.model or not local):
            name = name if name.startswith(f"{run.model}@") else run.model
            found.recorded[name] = queries.load_recording(service, run)
        elif local and name.startswith(("openai/", "anthropic/")):
            found.to_ask.append(name)
        else:
            own = "".join(f"{builtin}, " for builtin in benchmark.builtin_baselines)
            raise InputError(
                f"Unknown baseline {name!r}. "
                f"Name {own}a configured model, a run of {title}, or an answer file."
            )
        if name in found.names:
            raise InputError(f"Two baselines are both named {name}.")
        found.names.append(name)
    return found


def _run_named(service: Service, runs: Sequence[Run], name: str) -> Run | None:
    """By its id, its model or a tag. A model means its version's fullest run."""
    done = [run for run in runs if run.status == "done"]
    own = queries.of_version(service, done, name) or queries.of_version(service, runs, name)
    found = [run for run in runs if run.id == name] or sorted(own, key=lambda run: -run.questions)
    return next(iter(found or (run for run in done if name in run.tags)), None)


def read_answers(benchmark: Benchmark, path: Path, own_items: Sequence[Item] | None) -> Recording:
    from arena_benchmarks.files import answers

    return benchmark.read_answers(path) if own_items is None else answers.read_answers(path, own_items)
