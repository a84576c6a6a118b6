"""Battles between two models' stored answers to one benchmark item. They cost no call."""

import hashlib
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from sqlmodel import Session, col, select

from arena import background
from arena.battles import issued, limits
from arena.battles.turns import Answer, Shown, Turn, Voter, show
from arena.errors import InputError, NotFound
from arena.runs import item_sets, queries, rows
from arena.runs.protocol import LABELS
from arena.service import Service
from arena.store.live import IssuedBattle
from arena.store.runs import Run, RunResult
from arena.store.studies import Study
from arena_benchmarks import catalogue
from arena_benchmarks.base import Benchmark
from arena_benchmarks.records import Item
from arena_judges.chat import Message, Reply, Request

_random = random.SystemRandom()


def issue(service: Service, voter: Voter) -> Shown:
    """Two answers that this voter cannot know by name: new ones, else those that they skipped longest ago.

    Call it off the event loop.
    """
    with service.store.read() as session:  # a vote here would tell a study's rater whose answers they are
        studied = set(session.exec(select(Study.benchmark).filter_by(closed_at=None)))
    runs = (run for run in queries.finished_runs(service) if run.benchmark not in studied)
    showable = [run for run in runs if _may_show(service, run, voter)]
    if battle := _unseen(service, voter, showable) or _skipped(service, voter, showable):
        return show(battle)
    raise NotFound(
        "There are no stored answers left for you to compare. More appear when two models have run "
        "a judged benchmark, such as starter-chat."
    )


def contestant_name(run: Run) -> str:
    """A model that a run prompts or samples in its own way is a contestant of its own.

    The name depends on this run alone, so later runs cannot change what earlier votes were about. A prompt
    may be private, so it stands as the start of its SHA-256.
    """
    own = [
        f"{LABELS[name]} {_short_hash(value) if name in ('system', 'template') else value}"
        for name in ("system", "template", "temperature", "reasoning")
        if (value := run.options.get(name)) is not None
    ]
    return f"{run.model} ({', '.join(own)})" if own else run.model


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]


def sources(session: Session) -> dict[str, tuple[str, str, str]]:
    """For each voted battle of stored answers: its item's id, and the runs that gave sides a and b."""
    voted = select(IssuedBattle.id, IssuedBattle.source).filter_by(mode="stored", state="voted")
    return {id_: (at["item"], at["run_a"], at["run_b"]) for id_, at in session.exec(voted) if at}


def _unseen(service: Service, voter: Voter, showable: Sequence[Run]) -> IssuedBattle | None:
    seen = _already_seen(service, voter)
    for runs in _pairs_of_runs(showable):
        answered = [_answered(service, run) for run in runs]
        common = sorted(answered[0].keys() & answered[1].keys())
        authors = [author for run in runs for author in (run.id, contestant_name(run))]
        for place in _random.sample(common, len(common)):
            if any((f"{runs[0].benchmark}:{place[0]}", author) in seen for author in authors):
                continue
            if battle := _battle(service, voter, runs, [found[place] for found in answered], place[1]):
                with service.store.write() as session:
                    limits.admit(service, session, voter, "stored")
                    session.add(battle)
                return battle
    return None


def _skipped(service: Service, voter: Voter, showable: Sequence[Run]) -> IssuedBattle | None:
    """The same battle comes back, so that a pair cannot get two votes from one voter."""
    runs = {run.id for run in showable}
    waiting = select(IssuedBattle.id, IssuedBattle.source).filter_by(mode="stored", state="ready")
    waiting = waiting.where(col(IssuedBattle.voter).in_(voter.ids)).order_by(col(IssuedBattle.touched_at))
    with service.store.write() as session:
        for battle_id, source in session.exec(waiting).all():
            if source and {source["run_a"], source["run_b"]} <= runs:
                return issued.claim(session, voter, issued.owned(session, voter, battle_id))
    return None


def _battle(
    service: Service, voter: Voter, runs: Sequence[Run], positions: Sequence[int], part: int
) -> IssuedBattle | None:
    item, prompts, answers_a = _recall(service, runs[0], positions[0], part)
    twin, _, answers_b = _recall(service, runs[1], positions[1], part)
    # Two files of one name can give one id to different questions.
    if item.question != twin.question or not len(prompts) == len(answers_a) == len(answers_b) == part + 1:
        return None
    battle = issued.new_battle(voter, "stored", [run.model for run in runs])
    battle.source = {
        "question": f"{runs[0].benchmark}:{item.id}",
        "item": item.id,
        "run_a": runs[0].id,
        "run_b": runs[1].id,
        "category": category_of(item),
    }
    issued.set_turns(service, battle, list(map(Turn, prompts, answers_a, answers_b)))
    battle.model_a, battle.model_b = map(contestant_name, runs)  # only now: leaks go by the models' own names
    battle.version_a, battle.version_b = (run.version or None for run in runs)
    return battle


def _already_seen(service: Service, voter: Voter) -> set[tuple[str, str]]:
    """Pairs of a question and who answered it: both the contestant and its run."""
    theirs = select(IssuedBattle.source, IssuedBattle.model_a, IssuedBattle.model_b).filter_by(mode="stored")
    with service.store.read() as session:
        return {
            (source["question"], author)
            for source, *names in session.exec(theirs.where(col(IssuedBattle.voter).in_(voter.ids)))
            if source
            for author in (*names, source["run_a"], source["run_b"])
        }


def _pairs_of_runs(showable: Sequence[Run]) -> Iterator[Sequence[Run]]:
    """In random order and on random sides. A contestant's largest run, then its newest, represents it."""
    by_benchmark: dict[tuple[str, str], dict[str, Run]] = defaultdict(dict)
    for run in sorted(showable, key=lambda run: -run.questions):
        by_benchmark[run.kind, run.benchmark].setdefault(contestant_name(run), run)
    pairs = [pair for runs in by_benchmark.values() for pair in combinations(runs.values(), 2)]
    return (_random.sample(pair, 2) for pair in _random.sample(pairs, len(pairs)))


def _may_show(service: Service, run: Run, voter: Voter) -> bool:
    if run.source == "judgments" or run.status != "done":
        return False
    try:
        benchmark = queries.benchmark_of(run)
    except InputError:  # its plug-in is gone
        return False
    if benchmark.track != "judge" or benchmark.sensitive:
        return False
    given_file = any(benchmark.settings[name].is_path for name in benchmark.options.settings)
    is_own = given_file or run.kind != run.benchmark or run.kind not in catalogue.names()
    return not is_own or voter.has_key or run.benchmark in service.settings.voting.public_question_sets


def _answered(service: Service, run: Run) -> dict[tuple[str, int], int]:
    """The position of each item and part that has an answer."""
    query = select(RunResult.item_id, RunResult.part, RunResult.position).filter_by(run_id=run.id, sample=0)
    with service.store.read() as session:
        found = session.exec(query.where(col(RunResult.response).is_not(None)))
        return {(item_id, part): position for item_id, part, position in found}


def _recall(service: Service, run: Run, position: int, part: int) -> tuple[Item, list[str], list[Answer]]:
    item = item_sets.load(service, run.set_id, [position])[position]
    query = select(RunResult).filter_by(run_id=run.id, position=position, sample=0)
    with service.store.read() as session:
        results = session.exec(query.where(RunResult.part <= part).order_by(col(RunResult.part))).all()
    answers = [
        Answer(reply.text, reply.finish == "length", result.model_usd)
        for result in results
        if (reply := rows.reply_of(result))
    ]
    return item, heard(queries.benchmark_of(run), item)[: part + 1], answers


def category_of(item: Item) -> str | None:
    category = item.tags.get("category")
    return category if isinstance(category, str) else None


def heard(benchmark: Benchmark, item: Item) -> list[str]:
    listener = _Listener()
    background.wait(benchmark.answer(item, listener))
    return listener.prompts


@dataclass
class _Listener:
    """Stands in for a model, to hear an item as its benchmark asks it: with its context, turn by turn."""

    name: str = "listener"
    prompts: list[str] = field(default_factory=list)

    async def ask(self, request: Request) -> Reply:
        said = [message for message in request.messages if message.role != "system"]
        self.prompts.append(said[-1].content if self.prompts or len(said) == 1 else _transcript(said))
        return Reply("…")

    async def count_tokens(self, text: str) -> None:
        return None

    async def context_limit(self) -> None:
        return None


def _transcript(messages: Sequence[Message]) -> str:
    return "\n\n".join(f"{message.role.capitalize()}: {message.content}" for message in messages)
