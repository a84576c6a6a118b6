"""The battles and answers behind the agreement report: what an edit changed, and where a judge is wrong."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from arena.findings.document import Example
from arena.reports.agreement.matching import Match
from arena.reports.agreement.revisions import Revised
from arena.reports.agreement.run_verdicts import links_by_battle
from arena.service import Service
from arena.store.votes import Battle

MAX_EXAMPLES = 8  # of each kind, for each judge
T = TypeVar("T")


def examples(
    service: Service, pool: str, matches: Mapping[str, Sequence[Match]], revised: Sequence[Revised]
) -> list[Example]:
    links = links_by_battle(service, pool)
    found = []
    with service.store.read() as session:
        for title, verdicts in _chosen(matches, revised):
            vote = next(iter(verdicts.values())).human
            battle = session.get_one(Battle, vote.id)
            texts = (
                _answer(battle, (vote.detail or {}).get("id")) if vote.score is not None else _pair(battle)
            )
            for judge, one in verdicts.items():
                if reason := (one.judge.detail or {}).get("reason"):
                    texts[f"Reason of {judge}"] = str(reason)
            found.append(Example(title, texts, links.get(battle.id, {})))
    return found


def _chosen(
    matches: Mapping[str, Sequence[Match]], revised: Sequence[Revised]
) -> Iterator[tuple[str, dict[str, Match]]]:
    for one in revised:
        names = one.figures["previous"], one.figures["judge"]
        for what, changes in (("Mended", one.mended), ("Broke", one.broke)):
            for change in _spread(changes):
                verdicts = dict(zip(names, change, strict=True))
                yield f"{what}. {_title(verdicts)}", verdicts
    for judge, found in matches.items():
        for match in _spread([one for one in found if one.is_opposed]):
            yield _title({judge: match}), {judge: match}


def _spread(found: Sequence[T]) -> Sequence[T]:
    """Evenly over the pool."""
    return found[:: max(1, len(found) // MAX_EXAMPLES)][:MAX_EXAMPLES]


def _title(verdicts: Mapping[str, Match]) -> str:
    vote = next(iter(verdicts.values())).human
    if vote.score is not None:
        labels = {"A person": vote} | {judge: one.judge for judge, one in verdicts.items()}
        return "; ".join(f"{who} said {(label.detail or {})['said']}" for who, label in labels.items())
    sides = {"A person": vote.side} | {judge: one.judged for judge, one in verdicts.items()}
    return "; ".join(f"{who} chose {(*vote.models, 'a tie')[side]}" for who, side in sides.items())


def _answer(battle: Battle, source_id: str | None) -> dict[str, str]:
    question, response = (message["content"] for message in battle.conversation_a or ())
    texts = {"Id": source_id, "Question": question, "Response": response, "Reference": battle.reference}
    return {name: text for name, text in texts.items() if text is not None}


def _pair(battle: Battle) -> dict[str, str]:
    texts = {"Battle": f"{battle.id}, question {battle.question or 'unknown'}, turn {battle.turn}"}
    for side, model, messages in (
        ("A", battle.model_a, battle.conversation_a),
        ("B", battle.model_b, battle.conversation_b),
    ):
        if messages:
            texts[f"{side}: {model}"] = "\n\n".join(
                f"{message['role']}: {message['content']}" for message in messages
            )
    return texts
