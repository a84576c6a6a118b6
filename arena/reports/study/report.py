"""`arena report study`."""

import shlex
from collections.abc import Sequence

from typing_extensions import TypedDict

from arena.errors import Forbidden
from arena.findings.document import Chart, Example, Finding, Part, Point, Table, covering
from arena.findings.phrases import figure, p_value, percent_of
from arena.reports.study.contest import Contest, Contestant, Duel, contest_of
from arena.reports.study.raters import RaterRow, alpha_of, rater_rows
from arena.service import Service
from arena.store.studies import PAIRWISE, PASS_FAIL
from arena.studies import owning
from arena.studies.design import range_of
from arena.studies.owning import StudyView
from arena.studies.results import Rated, rated
from arena.wording import count, number, shorten
from arena_benchmarks.errors import first_few
from arena_benchmarks.records import Interval

LOST_SHOWN = 5  # for each contestant; the JSON has all
_MEASURES = {PAIRWISE: "Wins, %", PASS_FAIL: "Passes, %"}


class Comment(TypedDict):
    voter: str
    name: str
    id: str  # the question's
    models: list[str]  # as A and B
    vote: str
    comment: str


class Lost(TypedDict):
    id: str
    prompt: str
    score: float  # below the middle of the scale


class StudyFigures(TypedDict):
    status: str
    scale: str
    votes: int
    votes_needed: int
    winner: str | None
    more_votes: int | None  # that would likely name one; null where there is no lead to go by
    models: list[Contestant]
    comparisons: list[Duel]
    alpha: float | None  # Krippendorff's
    alpha_interval: Interval | None
    raters: list[RaterRow]
    comments: list[Comment]
    lost: dict[str, list[Lost]]  # by contestant, the worst first


def study_report(service: Service, name: str, *, private: bool = True) -> Finding[StudyFigures]:
    """Only a `private` reader, the owner, sees an open study, or ever sees its raters and texts."""
    study = owning.status(service, name)
    if not private and study["status"] != "closed":
        raise Forbidden(f"The study {name} is blind until its owner closes it, so its results are not shown.")
    said, scale = rated(service, name), range_of(study["scale"])
    votes = [one for one in said if one.value is not None]
    contest, alpha = contest_of(votes, study["models"], scale), alpha_of(votes, study["scale"])
    more = contest.more_prompts()
    figures = StudyFigures(
        status=study["status"],
        scale=study["scale"],
        votes=len(votes),
        votes_needed=study["votes_needed"],
        winner=contest.winner,
        more_votes=more and more * round(study["votes_needed"] / study["prompts"]),
        models=contest.models,
        comparisons=contest.duels(),
        alpha=alpha[0] if alpha else None,
        alpha_interval=alpha[1] if alpha else None,
        raters=rater_rows(votes, study["raters"], study["scale"]) if private else [],
        comments=_comments(said, study) if private else [],
        lost=_lost(contest, votes, sum(scale) / 2) if private else {},
    )
    pool = shlex.quote(name)
    return Finding(
        "study",
        "Study",
        _conclusion(study, contest, figures),
        figures,
        _parts(figures),
        (study["warnings"] if private else []) + _warnings(study, votes, figures),
        [
            f"The raters were asked: {study['question']}",
            "Intervals are 95%, and the unit of each test is the prompt. A winner beats each of the others.",
            f"To try a judge on these votes: `arena judge --pool {pool}`, then "
            f"`arena report agreement --pool {pool}`.",
        ],
        _examples(figures, votes),
        covering(name),
    )


def _unit(scale: str) -> tuple[int, int]:
    """What a score is multiplied by to be shown, and its digits."""
    return (100, 1) if scale in _MEASURES else (1, 2)


def _shown(value: float | None, bounds: Interval | None, scale: str) -> str:
    times, digits = _unit(scale)
    return figure(value and value * times, bounds and (bounds[0] * times, bounds[1] * times), digits)


def _conclusion(study: StudyView, contest: Contest, figures: StudyFigures) -> str:
    left, leader, scale = study["votes_needed"] - figures["votes"], contest.leader, study["scale"]
    if not figures["votes"]:
        return f"No winner yet: the study has none of its {count(left, 'vote')}."
    if len(contest.models) == 1:
        [only] = contest.models
        measure = "percent of passes" if scale == PASS_FAIL else "mean grade"
        score = _shown(only["score"], only["interval"], scale)
        return f"The {measure} of {leader} is {score}, on {count(only['prompts'], 'prompt')}."
    if contest.winner:
        rival = max(set(contest.names) - {leader}, key=lambda one: (contest.tests[leader, one].p_value, one))
        test, whom = contest.tests[leader, rival], "the nearest, " * (len(contest.models) > 2)
        lead = _shown(test.difference, test.interval, scale)
        return (
            f"{leader} wins: it leads {whom}{rival}, by {lead} points on "
            f"{count(test.n, 'prompt')}, with p {'= ' * (test.p_value >= 0.001)}{p_value(test.p_value)}."
        )
    said = f"No winner yet: {leader} cannot be told from {first_few(contest.rivals(leader))}"
    to_come = (
        f"the study has {left:,} to come" if left and study["status"] == "open" else "it takes new prompts"
    )
    if figures["more_votes"] is None:
        return f"{said}, and has no lead by which to say how many more votes it needs; {to_come}."
    more = (
        f"{count(figures['more_votes'], 'more vote')} on {count(contest.more_prompts() or 0, 'more prompt')}"
    )
    return f"{said}, and if its lead is real, about {more} would show it; {to_come}."


def _alpha_table(figures: StudyFigures) -> Table:
    note = "1 is full agreement, and 0 is chance."
    if figures["alpha"] is None:
        note = "It is not known until some item has two votes, and the votes vary."
    alpha = figure(figures["alpha"], figures["alpha_interval"], 2)
    return Table("Agreement between raters", ["Krippendorff's alpha"], [[alpha]], note)


def _warnings(study: StudyView, votes: Sequence[Rated], figures: StudyFigures) -> list[str]:
    warnings = []
    if study["status"] == "open" and 0 < len(votes) < study["votes_needed"]:
        warnings.append(
            f"It has {len(votes):,} of its {study['votes_needed']:,} votes. Stopping as soon as a winner "
            "shows makes a false one likelier."
        )
    if odd := {row["voter"]: row for row in figures["raters"] if row["stands_out"]}:
        warnings += [f"{row['name']} {', and '.join(row['stands_out'])}." for row in odd.values()]
        rest = [vote for vote in votes if vote.voter not in odd]
        winner = contest_of(rest, study["models"], range_of(study["scale"])).winner
        if len(study["models"]) > 1:
            then = f"the winner is {winner}" if winner else "there is no winner"
            warnings[-1] += f" These votes are counted. Without them, {then}."
    return warnings


def _comments(said: Sequence[Rated], study: StudyView) -> list[Comment]:
    names = {rater["voter"]: rater["name"] for rater in study["raters"]}

    def in_words(one: Rated) -> str:
        if one.value is None:
            return "no vote"
        words = {
            PAIRWISE: {1: one.models[0], 0: one.models[-1], 0.5: "tie"},
            PASS_FAIL: {1: "pass", 0.0: "fail"},
        }
        return words.get(study["scale"], {}).get(one.value, f"{one.value:g}")

    return [
        Comment(
            voter=one.voter,
            name=names.get(one.voter, one.voter),
            id=one.prompt.item_id,
            models=list(one.models),
            vote=in_words(one),
            comment=one.comment,
        )
        for one in said
        if one.comment
    ]


def _lost(contest: Contest, votes: Sequence[Rated], middle: float) -> dict[str, list[Lost]]:
    prompts = {vote.prompt.position: vote.prompt for vote in votes}
    return {
        model: [
            Lost(id=prompts[at].item_id, prompt=prompts[at].text, score=score)
            for score, at in sorted((score, at) for at, score in contest.by_prompt[model].items())
            if score < middle
        ]
        for model in contest.names
    }


def _examples(figures: StudyFigures, votes: Sequence[Rated]) -> list[Example]:
    prompts = {vote.prompt.item_id: vote.prompt for vote in votes}
    return [
        Example(
            f"{model} lost {one['id']}: {shorten(one['prompt'])}",
            {"Prompt": one["prompt"]}
            | {f"Answer of {name}": answer["text"] for name, answer in prompts[one["id"]].answers.items()},
        )
        for model, lost in figures["lost"].items()
        for one in lost[:LOST_SHOWN]
    ]


def _parts(figures: StudyFigures) -> list[Part]:
    scale, times = figures["scale"], _unit(figures["scale"])[0]
    measure = _MEASURES.get(scale, f"Grade, {scale}")

    def share(value: float | None, bounds: Interval | None) -> str:
        return "–" if value is None or bounds is None else percent_of(value, bounds)

    points = [
        Point(row["model"], times * row["score"], x_interval=(times * ends[0], times * ends[1]))
        for row in figures["models"]
        if row["score"] is not None and (ends := row["interval"])
    ]
    models = [
        [
            row["model"],
            _shown(row["score"], row["interval"], scale),
            f"{row['prompts']:,}",
            f"{row['votes']:,}",
        ]
        for row in figures["models"]
    ]
    duels = [
        [
            d["a"],
            d["b"],
            _shown(d["difference"], d["interval"], scale),
            p_value(d["p_value"]),
            str(d["prompts"]),
        ]
        for d in figures["comparisons"]
    ]
    raters = [
        [
            row["name"],
            f"{row['votes']:,}",
            f"{row['skipped']:,}",
            share(row["agreement"], row["agreement_interval"]),
            "–" if row["chance"] is None else f"{row['chance']:.1%}",
            share(row["left_share"], row["left_interval"]),
            number(row["median_seconds"]),
            "yes" if row["stands_out"] else "",
        ]
        for row in figures["raters"]
    ]
    comments = [
        [c["name"], c["id"], " | ".join(c["models"]), c["vote"], c["comment"]] for c in figures["comments"]
    ]
    lost = [
        [model, one["id"], shorten(one["prompt"]), _shown(one["score"], None, scale)]
        for model, prompts in figures["lost"].items()
        for one in prompts[:LOST_SHOWN]
    ]
    totals = ", ".join(f"{model} {len(prompts):,}" for model, prompts in figures["lost"].items())
    of_raters = ["Rater", "Votes", "Skipped", "Agreement", "By chance", "Chose A", "Seconds", "Stands out"]
    return [
        Table("Contestants", ["Contestant", measure, "Prompts", "Votes"], models),
        Chart("Scores", points, measure),
        Table("One against another", ["Contestant", "Against", "Lead, in points", "p", "Prompts"], duels),
        _alpha_table(figures),
        Table("Raters", of_raters, raters, "Seconds are the median, from seeing an item to voting on it."),
        Table("Comments", ["Rater", "Question", "A | B", "Vote", "Comment"], comments),
        Table(
            "Prompts lost",
            ["Contestant", "Question", "Prompt", measure],
            lost,
            f"The worst of those below the middle of the scale. The JSON has all: {totals}.",
        ),
    ]
