"""Models that are made of other models: `extends`, and the members of a cascade."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from arena.settings.mistakes import shown
from arena.settings.models import SYSTEMS, ModelSettings, model_named
from arena_benchmarks.errors import unknown

# These change what is sent or how it is read, but not where it goes.
_OF_REQUESTS = {
    *("extends", "system", "temperature", "max_tokens", "reasoning", "min_token_limit", "extra_body"),
    *("revision", "batch", "family", "body", "answer", "cost_usd"),
}


def shares_server(model: ModelSettings, base: ModelSettings) -> bool:
    """Whether the two are one server, with one set of limits and, if it is launched, one process."""
    apart = _OF_REQUESTS | ({"model"} if model.provider in SYSTEMS else set())
    return model.model_dump(exclude=apart) == base.model_dump(exclude=apart)


def _in_order(needs: Mapping[str, list[str]], key: str) -> list[str]:
    """The names, each after those that it needs."""
    for name, others in needs.items():
        for other in others:
            if other not in needs and not model_named(other, {}):
                problem = unknown("model", shown(other), needs)
                raise ValueError(f"{shown(name)} {key} a model that is not there. {problem}")
    try:
        return [name for name in TopologicalSorter(needs).static_order() if name in needs]
    except CycleError as loop:
        names = f" {key} ".join(map(shown, reversed(loop.args[1])))
        raise ValueError(f"{names}, which is a loop. Change one of them") from None


def _extended(tables: Any) -> Any:
    """Each table with the keys that it takes over. What is malformed is left for its own check."""
    if not isinstance(tables, dict):
        return tables
    bases = {
        name: table.get("extends") if isinstance(table, dict) else None for name, table in tables.items()
    }
    if wrong := [name for name, base in bases.items() if not isinstance(base, str | None)]:
        raise ValueError(f'{shown(wrong[0])}.extends must name one model, such as extends = "prod"')
    whole = dict(tables)
    for name in _in_order({name: [] if base is None else [base] for name, base in bases.items()}, "extends"):
        if base := bases[name]:
            inherited = whole[base] if base in whole else model_named(base, {})
            if isinstance(inherited, ModelSettings):
                inherited = inherited.model_dump(exclude_unset=True)
            whole[name] = inherited | tables[name] if isinstance(inherited, dict) else tables[name]
    for name, table in whole.items():
        if isinstance(table, dict) and str(table.get("provider")).strip().lower() in SYSTEMS:
            whole[name] = {"model": name} | table
    return whole


def _with_members(models: dict[str, ModelSettings]) -> dict[str, ModelSettings]:
    """A cascade takes as many requests at once as its busiest member."""
    for name in _in_order({name: model.members for name, model in models.items()}, "asks"):
        if members := [found for one in models[name].members if (found := model_named(one, models))]:
            most = max(member.concurrency for member in members)
            models[name] = models[name].model_copy(update={"concurrency": most})
    return models


ModelTables = Annotated[dict[str, ModelSettings], BeforeValidator(_extended), AfterValidator(_with_members)]
