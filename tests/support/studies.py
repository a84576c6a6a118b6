"""Studies of recorded answers, and raters who can tell them apart by their text."""

import json
from pathlib import Path

from arena.access.callers import Caller, Callers
from arena.studies import invitations, owning, rating
from arena.studies.planning import StudyRequest, plan_study

QUALITY = {"aspen-7b": 3, "birch-70b": 2, "cedar-1b": 1}


def write_questions(prompts):
    rows = [json.dumps({"id": f"q{n}", "question": f"Write reply {n}."}) for n in range(prompts)]
    Path("questions.jsonl").write_text("\n".join(rows))
    return "questions.jsonl"


def make_study(service, prompts=4, quality=QUALITY, name="tone", **options):
    answers = {
        model: {f"q{n}": f"Reply {n} has quality {worth}" for n in range(prompts)}
        for model, worth in quality.items()
    }
    request = StudyRequest.of(name=name, benchmark=write_questions(prompts), answers=answers, **options)
    return owning.create(service, plan_study(service, request, local=True), None)


def invite(service, *names, study="tone"):
    made = invitations.invite(service, study, names)["invitations"]
    return [Caller(one["voter"], "address", Callers(service.store).by_key(one["key"])) for one in made]


def honest(pair):
    a, b = pair["a"][-1], pair["b"][-1]
    return "tie" if a == b else "a" if a > b else "b"


def rate(service, rater, choose=honest, study="tone", **options):
    """One pair, or None when they have none left."""
    try:
        pair = rating.take(service, rater, study)[1]
    except rating.NoneLeft:
        return None
    rating.vote(service, rater, pair["id"], choose(pair), **options)
    return pair


def rate_all(service, habits):
    while [rater for rater, choose in habits.items() if rate(service, rater, choose)]:
        pass
