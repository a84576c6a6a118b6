"""Settles who judges, and how, before anything is spent."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from arena.errors import InputError
from arena.service import Service
from arena.settings.judges import JudgeSettings
from arena.settings.models import model_named
from arena.store.encoding import digest
from arena.versions import Version
from arena_benchmarks.errors import unknown
from arena_benchmarks.records import Options
from arena_judges.llm.judge import Judge
from arena_judges.llm.rubric import PAIRWISE, Rubric
from arena_judges.llm.starters import STARTERS

LONGEST_PROMPT = 200_000  # characters


def choose(service: Service, judge: str | Sequence[str] | None, local: bool = True) -> list[str]:
    """The named judges, or else the default one."""
    names = [judge] if isinstance(judge, str) else list(dict.fromkeys(judge or ()))
    names = names or list(filter(None, [service.models.default_judge()]))
    if not names:
        raise InputError("No judge was named. Name one with --judge, or set `judge` in arena.toml.")
    own = service.settings.judges
    for name in names:
        if name in own and len(names) > 1:
            raise InputError(
                f"{name} has a prompt and a scale of its own, so it cannot share a panel. "
                f"Name it alone, and list the panel's models under [judges.{name}]."
            )
        if name not in own:
            if own and not model_named(name, service.settings.models):
                raise InputError(unknown("judge", name, [*own, *service.models.names()]))
            require_model(service, name, local)
    return names


def require_model(service: Service, name: str, local: bool) -> None:
    """Only a `local` caller may name an unconfigured model."""
    if not local and name not in service.models.names():
        raise InputError(unknown("model", name, service.models.names()))
    service.models.get(name)


def find(service: Service, name: str, *panel: str) -> Judge:
    """As it is now: the prompt file is read each time, so that a server sees an edit."""
    table = service.settings.judges.get(name)
    if table is None:
        models = [name, *panel]
        version = "".join(service.models.get(model).identity for model in models)
        return Judge(" + ".join(models), version, models, terse=_weak(service, models))
    if table.cascade:
        steps = [find(service, step) for step in table.cascade]
        if len({step.scale or PAIRWISE for step in steps}) > 1 and any(step.scale for step in steps):
            raise InputError(f"The judges of the cascade {name} differ in their scales. Give them all one.")
        version = digest([[step.version for step in steps], table.thresholds])
        models = list(dict.fromkeys(model for step in steps for model in step.models))
        return Judge(name, version, models, steps=steps, thresholds=table.thresholds)
    rubric = Rubric(table.scale or "", _prompt(name, table), table.rubric, table.criteria, table.confidence)
    if mistake := rubric.mistake():
        raise InputError(f"The prompt of the judge {name}, {table.prompt and table.prompt.name}, {mistake}")
    identities = sorted(service.models.get(model).identity for model in table.models)
    version = digest([asdict(rubric), list(rubric.criteria), identities])
    return Judge(name, version, table.models, rubric, _weak(service, table.models))


def version_now(service: Service, name: str) -> Version | None:
    """Of an own judge. None for any other, and where its prompt cannot be used."""
    try:
        return Version(name, find(service, name).version) if name in service.settings.judges else None
    except InputError:
        return None


def passing_or_failing(model: Judge) -> Judge:
    """A model with no prompt of its own, as it judges answers that people passed or failed."""
    starter = STARTERS["correct"]
    return replace(model, version=digest([model.version, starter]), rubric=Rubric(**starter))


def _weak(service: Service, models: Sequence[str]) -> list[str]:
    return [name for name in models if service.models.get(name).is_weak]


def _prompt(name: str, table: JudgeSettings) -> str | None:
    if table.prompt is None:
        return None
    what = f"the prompt of the judge {name}, {table.prompt.name[:60]}"
    try:
        with table.prompt.open(encoding="utf-8-sig") as file:
            text = file.read(LONGEST_PROMPT + 1)
    except OSError as error:
        raise InputError(
            f"Cannot read {what}: {error.strerror}. `prompt` names a file, from the folder of arena.toml."
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"Cannot read {what}. Save it as UTF-8.") from None
    if len(text) > LONGEST_PROMPT:
        raise InputError(f"Shorten {what}: it is over {LONGEST_PROMPT:,} characters.")
    return text.strip()


def of_job(service: Service, settings: Mapping[str, Any]) -> Judge:
    """As it was when the job was planned."""
    return Judge.from_json(settings["as"]) if "as" in settings else find(service, settings["judge"])


def settle(service: Service, options: Options, needed: bool, local: bool) -> Options:
    """A run's options, with its judges named and an own judge written out."""
    names = choose(service, options.judges, local) if needed else []
    own = find(service, names[0]).as_json() if names and names[0] in service.settings.judges else None
    return replace(options, judges=names, own_judge=own)


def models_of(options: Options) -> Sequence[str]:
    """Those that a run's judges call."""
    return options.own_judge["models"] if options.own_judge else options.judges


def protocol_names(service: Service, options: Options) -> list[str]:
    """For a run's protocol: providers' names say more than the user's own, and a version more still."""
    if options.own_judge:
        return ["{name}@{version:.8}".format_map(options.own_judge)]
    return [service.models.get(judge).settings.model for judge in options.judges]


def weak_warnings(service: Service, names: Sequence[str]) -> list[str]:
    """`names` are of models."""
    weak = _weak(service, names)
    return [f"The judge {name} is too weak to trust: it only shows how judging works." for name in weak]
