"""The battles and answers behind the agreement report: what an edit changed, and where a judge is wrong."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest

from sqlmodel import Session, col, select
from typing_extensions import TypedDict

from arena.findings.document import Example
from arena.judging import backlog
from arena.reports.agreement.matching import Match
from arena.reports.agreement.revisions import Revised
from arena.reports.agreement.run_verdicts import links_by_battle
from arena.reports.query import ReportQuery
from arena.service import Service
from arena.store.calls import Call
from arena.store.votes import Battle
from arena.votes.ballot import Ballot
from arena.wording import shorten
from arena_judges.llm.prompts import section
from arena_judges.llm.verdicts import read_reason

Case = tuple[str, dict[str, Match]]  # its kind, and each judge's verdict on one person's vote


class KindCount(TypedDict):
    judge: str
    kind: str
    n: int


class Listed(TypedDict):
    """Which of the items `examples` holds."""

    total: int  # of the kind that was asked for
    offset: int
    limit: int
    kind: str | None
    counts: list[KindCount]  # of every kind


def page(
    service: Service,
    pool: str,
    matches: Mapping[str, Sequence[Match]],
    revised: Sequence[Revised],
    query: ReportQuery,
) -> tuple[Listed, list[Example]]:
    """The judges and kinds take turns, so that the first page has some of each."""
    groups = _groups(matches, revised)
    wanted = [cases for (_, kind), cases in groups.items() if query.kind in (None, kind)]
    cases = list(filter(None, chain.from_iterable(zip_longest(*wanted))))
    counts = [KindCount(judge=judge, kind=kind, n=len(found)) for (judge, kind), found in groups.items()]
    listed = Listed(total=len(cases), offset=query.offset, limit=query.limit, kind=query.kind, counts=counts)
    if not query.private:
        return listed, []
    links = links_by_battle(service, pool)
    with service.store.read() as session:
        shown = cases[query.offset : query.offset + query.limit]
        return listed, [_example(service, session, case, links) for case in shown]


def _groups(
    matches: Mapping[str, Sequence[Match]], revised: Sequence[Revised]
) -> dict[tuple[str, str], list[Case]]:
    groups: dict[tuple[str, str], list[Case]] = defaultdict(list)
    for one in revised:
        names = one.figures["previous"], one.figures["judge"]
        for kind, changes in (("mended", one.mended), ("broke", one.broke)):
            for change in changes:
                groups[names[1], kind].append((kind, dict(zip(names, change, strict=True))))
    for judge, found in matches.items():
        for match in found:
            if fault := _kind(match):
                groups[judge, fault].append((fault, {judge: match}))
    return groups


def _kind(match: Match) -> str | None:
    if match.is_open:
        return None
    if match.human.score is not None:
        return ("lenient" if match.is_lenient else "strict") if match.is_opposed else None
    return "opposed" if match.is_opposed else "tied" if match.counts and not match.decisive else None


def _example(service: Service, session: Session, case: Case, links: Mapping[str, dict[str, str]]) -> Example:
    kind, verdicts = case
    first = next(iter(verdicts.values()))
    vote = first.human
    # A judge's reason speaks of A and B as they stand in its own copy of the battle.
    battle = session.get_one(Battle, first.judge.id if "calls" in (first.judge.detail or ()) else vote.id)
    texts = _answer(battle, (vote.detail or {}).get("id")) if vote.score is not None else _pair(battle)
    for judge, one in verdicts.items():
        if reason := _reason(service, session, one.judge):
            texts[f"Reason of {judge}"] = reason
    return Example(f"{kind.capitalize()}. {_title(verdicts)}", texts, links.get(vote.id or "", {}))


def _reason(service: Service, session: Session, verdict: Ballot) -> str:
    """A plain model's reason for a pair is kept only in its calls, of which those with A first count."""
    detail = verdict.detail or {}
    if "reason" in detail or "calls" not in detail or not (texts := backlog.texts(service, verdict.id or "")):
        return str(detail.get("reason") or "")
    calls = session.exec(select(Call).where(col(Call.key).in_(detail["calls"])).order_by(Call.model))
    shown = section("answer_A", texts[1][0])
    said = (
        read_reason(call.text)
        for call in calls
        if any(shown in message["content"] for message in call.request.get("messages", ()))
    )
    return "\n".join(filter(None, said))


def _title(verdicts: Mapping[str, Match]) -> str:
    vote = next(iter(verdicts.values())).human
    if vote.score is not None:
        labels = {"A person": vote} | {judge: one.judge for judge, one in verdicts.items()}
        return "; ".join(f"{who} said {(label.detail or {})['said']}" for who, label in labels.items())
    sides = {"A person": vote.side} | {judge: one.judged for judge, one in verdicts.items()}
    sides |= {judge: -1 for judge, one in verdicts.items() if one.is_open}
    return "; ".join(f"{who} chose {(*vote.models, 'a tie', 'nothing')[side]}" for who, side in sides.items())


def _answer(battle: Battle, source_id: str | None) -> dict[str, str]:
    question, response = (message["content"] for message in battle.conversation_a or ())
    texts = {"Id": source_id, "Question": question, "Response": response, "Reference": battle.reference}
    return {name: text for name, text in texts.items() if text is not None}


def _pair(battle: Battle) -> dict[str, str]:
    texts = {"Battle": f"{battle.id}, question {shorten(battle.question) or 'unknown'}, turn {battle.turn}"}
    if asked := [one["content"] for one in battle.conversation_a or () if one["role"] == "user"]:
        texts["Question"] = asked[-1]
    for side, model, messages in (
        ("A", battle.model_a, battle.conversation_a),
        ("B", battle.model_b, battle.conversation_b),
    ):
        if messages:
            is_one_turn = [message["role"] for message in messages] == ["user", "assistant"]
            whole = "\n\n".join(f"{message['role']}: {message['content']}" for message in messages)
            texts[f"{side}: {model}"] = messages[1]["content"] if is_one_turn else whole
    return texts
