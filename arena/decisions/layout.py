"""A comparison as a finding, which the terminal, the page and the file draw like any report."""

from arena.decisions.compare import Comparison, subject
from arena.decisions.side_by_side import Difference
from arena.findings.document import Cell, Chart, Example, Finding, Part, Point, Table, run_link
from arena.findings.phrases import p_value
from arena.wording import count, dollars, interval, number, shorten
from arena_benchmarks.stats.paired import MCNEMAR

MAX_ROWS = 10


def comparison_finding(found: Comparison, with_items: bool = True) -> Finding[Comparison]:
    parts: list[Part] = [_chart(found), _tests(found), _costs(found), *[_differences(found)] * with_items]
    return Finding(
        found["report"],
        subject(found["benchmark"], found["a"]["model"], found["b"]["model"]),
        found["conclusion"],
        found,
        parts,
        found["warnings"],
        found["notes"],
        [_example(found, item) for item in found["items"] if with_items],
        found["covers"],
    )


def _chart(found: Comparison) -> Chart:
    points = [
        Point(one["rule"] or "grades", one["difference"], x_interval=(one["interval"][0], one["interval"][1]))
        for one in found["rules"]
    ]
    return Chart("The gap", points, "B − A, with its 95% interval", guides=sorted({0, -found["margin"]}))


def _tests(found: Comparison) -> Table:
    rows = [
        [
            one["rule"] or "grades",
            number(one["score_a"]),
            number(one["score_b"]),
            f"{one['difference']:+.1f}",
            interval(one["interval"]),
            p_value(one["p_value"]),
            f"{one['only_a']:,}",
            f"{one['only_b']:,}",
        ]
        for one in found["rules"]
    ]
    detectable = found["detectable_difference"]
    power = f"a gap of {number(detectable)} points 80% of the time" if detectable else "no gap reliably"
    questions = count(found["n"], "question")
    note = f"By {found['test']}. It holds for these settings and {questions}, which find {power}."
    return Table("Scores", ["Rule", "A", "B", "B − A", "95% interval", "p", "Only A", "Only B"], rows, note)


def _costs(found: Comparison) -> Table:
    rows: list[list[str | Cell]] = [
        [
            Cell(f"{label}: {side['model']}", run_link(side["id"])),
            number(side["input_tokens"], 0),
            number(side["output_tokens"], 0),
            dollars(side["cost_usd"]),
            "–" if side["cost_per_correct_usd"] is None else dollars(side["cost_per_correct_usd"]),
        ]
        for label, side in (("A", found["a"]), ("B", found["b"]))
    ]
    return Table("Cost", ["Side", "Tokens in", "Tokens out", "Cost", "Per correct"], rows)


def _differences(found: Comparison) -> Table:
    def given(score: float, extracted: str | None, response: str) -> str:
        return f"{mark(found, score)}: {shorten(extracted or response, 24)}"

    rows = [
        [
            item["id"],
            shorten(item["question"], 40),
            shorten(item["answer"], 16),
            given(item["score_a"], item["extracted_a"], item["response_a"]),
            given(item["score_b"], item["extracted_b"], item["response_b"]),
        ]
        for item in found["items"][:MAX_ROWS]
    ]
    title = f"Where they differ ({len(rows)} of {found['only_a'] + found['only_b']:,})"
    return Table(title, ["Id", "Question", "Expected", "A", "B"], rows)


def mark(found: Comparison, score: float) -> str:
    is_ruled = found["rule"] and found["test"] == MCNEMAR
    return ("right" if score else "wrong") if is_ruled else number(score)


def _example(found: Comparison, item: Difference) -> Example:
    a, b = (f"{label}: {side['model']}" for label, side in (("A", found["a"]), ("B", found["b"])))
    marks = mark(found, item["score_a"]), mark(found, item["score_b"])
    texts = {"Question": item["question"]} | ({"Expected": item["answer"]} if item["answer"] else {})
    return Example(
        f"{item['id']}: A {marks[0]}, B {marks[1]}. {shorten(item['question'], 80)}",
        texts | {a: item["response_a"], b: item["response_b"]},
        {a: run_link(found["a"]["id"], item["id"]), b: run_link(found["b"]["id"], item["id"])},
    )
