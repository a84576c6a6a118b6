"""Is my judge a fair stand-in for a benchmark's retired one?"""

import shlex
from collections.abc import Sequence
from typing import Any

import numpy as np
from typing_extensions import TypedDict

from arena.findings.document import Chart, Example, Finding, Part, Point, Table, covering
from arena.findings.phrases import figure, in_percent, percent_of
from arena.judging.likeness import StandIn
from arena.judging.stand_in import StandInWork
from arena.reports.query import USUAL_ITEMS, ReportQuery
from arena.runs.judges import weak_warnings
from arena.runs.placing import order_kept, stand_in_jobs
from arena.service import Service
from arena.store.jobs import Job
from arena.wording import count, dollars, number
from arena_benchmarks.official_verdicts import OFFICIAL_VERDICTS
from arena_benchmarks.stats.correlation import ranks
from arena_benchmarks.stats.leaning import FEWEST_QUESTIONS

LEANINGS = {
    "length_bias": ("the shorter answer", "the longer answer"),
    "side_bias": ("the answer shown second", "the answer shown first"),
}
NONE_YET = (
    "No judge has been set against an official one yet. Run `arena report judge --judge NAME --against "
    f"official --benchmark B`, where B is one of {', '.join(OFFICIAL_VERDICTS)}."
)


class StandIns(TypedDict):
    judges: list[StandIn]
    complete: bool


def stand_in_report(service: Service, query: ReportQuery, job: Job | None = None) -> Finding[StandIns]:
    """Of the job that just ran, or else of each stored judge version. It never calls a model."""
    jobs = [job] if job else _stored(service, query)
    measured = [(one, one.settings["found"]) for one in jobs if one.settings.get("found", {}).get("answers")]
    judges: list[StandIn] = [found for _, found in measured]
    said = " ".join(map(_conclusion, judges))
    if not said:
        why = "gave no verdict that could be read" if job and job.status == "done" else "has no verdict yet"
        said = f"{job.settings['judge']} {why}." if job else NONE_YET
    asked: Any = job.settings if job else {"judge": query.judge, "benchmark": query.benchmark}
    covers = covering(judge=asked["judge"], benchmark=asked["benchmark"], against="official")
    figures = StandIns(judges=judges, complete=not job or job.status == "done")
    report = Finding("judge", "Stand-in judge", said, figures, covers=covers)
    if job and job.status != "done":
        report.warnings.append(
            f"Job {job.id} is {job.status}, so this is only a part of the sample. {job.error or ''}".strip()
        )
    report.warnings += weak_warnings(service, list(job.identities)) if job else []
    for one, found in measured:
        report.parts += _parts(found)
        report.warnings += _warnings(found, one.settings["altered"])
        report.notes += _notes(found, one)
        report.examples += _examples(service, one) if query.private else []
    return report


def _stored(service: Service, query: ReportQuery) -> list[Job]:
    largest: dict[tuple[str, str], Job] = {}
    for job in stand_in_jobs(service):
        settings = job.settings
        if query.judge in (None, settings["judge"]) and query.benchmark in (None, settings["benchmark"]):
            largest.setdefault((settings["benchmark"], settings["judge_version"]), job)
    return sorted(
        largest.values(), key=lambda job: (job.settings["benchmark"], -(job.settings["found"]["kappa"] or 0))
    )


def _name(found: StandIn) -> str:
    return f"{found['judge']}@{found['version']}"


def _favoured(found: Any) -> list[str]:
    bounds = {name: found[f"{name}_interval"] or (0, 0) for name in LEANINGS}
    return [LEANINGS[name][low > 0] for name, (low, high) in bounds.items() if low > 0 or high < 0]


def _conclusion(found: StandIn) -> str:
    start, order = f"On {found['benchmark']}, {_name(found)}", found["order"]
    if found["agreement"] is None or found["agreement_interval"] is None:
        return f"{start} graded too few answers to be compared with {found['official_judge']}."
    if found["kappa_interval"] is None or found["kappa_interval"][0] <= 0:
        end = "that is not clearly above chance, so it is not known to be a stand-in"
    elif favoured := _favoured(found):
        end = f"it favours {' and '.join(favoured)} more than that judge did"
    else:
        end = (
            "no bias by length or side shows"
            if found["length_bias"] is not None
            else "its bias is not known yet"
        )
    if (bounds := found["leniency_interval"]) and (bounds[0] > 0 or bounds[1] < 0):
        way = "higher" if bounds[0] > 0 else "lower"
        end += f". Its scores are {number(abs(found['leniency'] or 0))} {way} than the official ones"
    return (
        f"{start} agrees with {found['official_judge']} on "
        f"{percent_of(found['agreement'], found['agreement_interval'])} of "
        f"{count(found['comparisons'], 'comparison')}, at a kappa of {number(found['kappa'], 2)}, and keeps "
        f"{order_kept(order)}; {end}."
    )


def _parts(found: Any) -> list[Part]:
    def plain(name: str, digits: int = 2, of: Any = found) -> str:
        return figure(of[name], of[f"{name}_interval"], digits)

    def share(name: str) -> str:
        return (
            "–" if found[name] is None else figure(100 * found[name], in_percent(found[f"{name}_interval"]))
        )

    order, title = found["order"], f"{_name(found)} on {found['benchmark']}"
    measures = {
        "Picks the same answer, %": share("agreement"),
        "Kappa": plain("kappa"),
        "Mean score, less the official one": plain("leniency"),
        "Bias to the longer answer, %": share("length_bias"),
        "Bias to the answer shown first, %": share("side_bias"),
        "Verdicts that change with the order, %": number(
            found["inconsistent"] and 100 * found["inconsistent"]
        ),
        "Pairs of models in the published order": f"{order['kept']} of {order['pairs']}",
        "The same for the official judge, on this sample": f"{order['kept_by_official']} of {order['pairs']}",
        "Kendall's tau with the published scores": plain("kendall", of=order),
    }
    meaning = (
        "A comparison is of two answers to one question that the official judge told apart, and a tie counts "
        "as half. A bias is the share of verdicts that length or side decides, with the official verdict "
        "held equal. A judge that grades answers one by one has no side. Brackets hold 95% intervals."
    )
    rows = [
        [
            row["model"],
            figure(row["score"], row["interval"], 2),
            number(row["official"], 2),
            number(row["published"], 2),
        ]
        for row in found["models"]
    ]
    points = [
        Point(row["model"], row["published"], row["score"], row["published_interval"], row["interval"])
        for row in found["models"]
    ]
    return [
        Table(title, ["Measure", "Value"], [row for row in measures.items() if row[1] != "–"], meaning),
        Table(
            f"The models, graded again by {_name(found)}: {found['metric']}",
            ["Model", "Stand-in", "Official, same sample", "Published"],
            rows,
            f"The sample has {count(found['questions'], 'question')}. Published is worked out from all the "
            "recorded verdicts, by Arena's rules, so it may differ from the benchmark's own leaderboard. The "
            "stand-in's scores are not official.",
        ),
        Chart(title, points, "Published score", f"Score by {found['judge']}"),
    ]


def _warnings(found: StandIn, altered: Sequence[str]) -> list[str]:
    warnings = [
        f"{found['judge']} puts {b} clearly above {a}, against the published order."
        for a, b in found["order"]["reversed"]
    ]
    if found["ungraded"]:
        warnings.append(
            f"No verdict of {found['judge']} on {count(found['ungraded'], 'answer')}, which are left out."
        )
    if found["questions"] < FEWEST_QUESTIONS:
        warnings.append(f"Measuring a bias takes {FEWEST_QUESTIONS} questions or more. Raise the limit.")
    return (
        warnings
        + found["warnings"]
        + [f"{path} differs from its pinned version, and was used." for path in altered]
    )


def _notes(found: StandIn, job: Job) -> list[str]:
    options = job.settings["options"]
    run = ["arena", "run", found["benchmark"], "--model", "MODEL", "--judge", found["judge"]]
    run += ["--baseline", *options["baselines"]] if "own_judge" in options and "baselines" in options else []
    return [
        f"{count(found['answers'] + found['ungraded'], 'answer')} cost {dollars(found['cost_usd'])}, reused "
        f"replies included. Judging one model on all of {found['benchmark']} would cost about "
        f"{dollars(found['usd_per_run'])}."
        if found["cost_usd"] is not None
        else f"The cost is unknown. Give the model of {found['judge']} a price in arena.toml.",
        f"`{shlex.join(run)}` shows your model among these, for as long as the judge stays as it is.",
    ]


def _examples(service: Service, job: Job) -> list[Example]:
    """The answers that the two judges place furthest apart, each on its own scale."""
    steps = [step for step in StandInWork(service, job).steps("judged") if step.result["score"] is not None]
    theirs, own = ranks(
        np.array([(step.task["official"]["score"], step.result["score"]) for step in steps]).T
    )
    gaps = abs(theirs - own)
    examples = []
    for step in (
        steps[at] for at in np.argsort(-gaps, kind="stable")[:USUAL_ITEMS] if gaps[at] > len(steps) / 4
    ):
        task, item = step.task, step.task["item"]
        texts = {
            "Question": item.get("data", {}).get("turns", [item["question"]])[task["part"]],
            "Answer": task["answers"][-1],
            "The baseline's answer": "".join(texts[0] for texts in item.get("baselines", {}).values()),
            "The stand-in's reason": step.result["detail"].get("judgment"),
        }
        title = (
            f"{task['model']} on question {item['id']}: {number(step.result['score'])} from "
            f"{job.settings['judge']}, {number(task['official']['score'])} from the official judge"
        )
        examples.append(Example(title, {label: text for label, text in texts.items() if text}))
    return examples
