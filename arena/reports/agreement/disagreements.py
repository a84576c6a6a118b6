"""The battles behind the agreement report: where a judge and a person picked opposite sides."""

from collections.abc import Sequence

from arena.findings.document import Example
from arena.reports.agreement.judge_card import Card
from arena.reports.agreement.matching import Match
from arena.reports.agreement.run_verdicts import links_by_battle
from arena.service import Service
from arena.store.votes import Battle

MAX_EXAMPLES = 8  # for each judge


def disagreements(service: Service, pool: str, cards: Sequence[Card]) -> list[Example]:
    """Spread evenly over the pool."""
    links = links_by_battle(service, pool)
    examples = []
    with service.store.read() as session:
        for card in cards:
            opposed = [found for found in card.matches if found.decisive and found.judged != found.human.side]
            for found in opposed[:: max(1, len(opposed) // MAX_EXAMPLES)][:MAX_EXAMPLES]:
                battle = session.get_one(Battle, found.human.id)
                examples.append(Example(_title(card.judge, found), _texts(battle), links.get(battle.id, {})))
    return examples


def _title(judge: str, found: Match) -> str:
    models = found.human.models
    return f"A person chose {models[found.human.side]}; {judge} chose {models[found.judged]}"


def _texts(battle: Battle) -> dict[str, str]:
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
