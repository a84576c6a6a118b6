"""A benchmark's questions as they were published, with no prompt around them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from arena.runs import sources
from arena.service import Service
from arena_benchmarks.records import Item, Options


@dataclass(frozen=True)
class Questions:
    name: str
    items: Sequence[Item]


def load_questions(service: Service, name: str, settings: Mapping[str, str], local: bool = True) -> Questions:
    options = Options(settings=settings)
    source = sources.find(service, name, options, local)
    benchmark = sources.build(source.kind, options)
    return Questions(source.name, benchmark.load() if source.own_items is None else source.own_items)


def text_of(item: Item) -> str:
    return "\n".join([item.question, *item.choices])
