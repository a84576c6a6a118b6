"""Which of a benchmark's questions are in a training corpus, and what the runs score without them."""

from collections.abc import Callable
from pathlib import Path

from typing_extensions import TypedDict

from arena import wording
from arena.contamination.questions import Questions, text_of
from arena.errors import InputError
from arena.findings.document import Finding, Table, covering
from arena.findings.phrases import figure
from arena.runs import queries
from arena.service import Service
from arena.store.runs import Run
from arena.versions import labels
from arena_benchmarks.errors import first_few
from arena_benchmarks.files.corpus import corpus_files, read_corpus
from arena_benchmarks.records import Estimate, Interval, Item
from arena_benchmarks.stats.ngrams import SHORTEST, N, Scanner


class Match(TypedDict):
    id: str
    share: float
    place: str
    words: str


class Headline(TypedDict):
    score: float | None
    interval: Interval | None
    n: int


class Rescored(Headline):
    id: str
    model: str
    label: str  # the model, as name@3f2a where it has several versions
    clean: Headline


class Overlap(TypedDict):
    benchmark: str
    n: int
    checked: int
    contaminated: int
    corpus_words: int
    items: list[Match]
    runs: list[Rescored]


def overlap_report(
    service: Service, questions: Questions, corpus: Path, progress: Callable[[str], None]
) -> Finding[Overlap]:
    scanner = Scanner({item.id: text_of(item) for item in questions.items})
    files = corpus_files(corpus)
    for number, file in enumerate(files, 1):
        for piece in read_corpus(file):
            scanner.feed(*piece)
            progress(
                f"File {number} of {len(files)}: {scanner.words_read:,} words, {len(scanner.matches):,} found"
            )
    scanner.finish()
    if not scanner.words_read:
        raise InputError(f"{corpus} holds no text, so nothing was searched. Check the path and its files.")
    matched = [item for item in questions.items if item.id in scanner.matches]
    items: list[Match] = [
        {
            "id": item.id,
            "share": len(match.found) / scanner.grams[item.id],
            "place": match.place,
            "words": match.words,
        }
        for item, match in ((item, scanner.matches[item.id]) for item in matched)
    ]
    done = [
        run for run in queries.finished_runs(service, questions.name) if run.status == "done" and run.summary
    ]
    searched, names = set(map(_wording, questions.items)), labels(map(queries.version_of, done))
    cleared, runs, unsearched = searched - set(map(_wording, matched)), [], []
    for run in done:  # matched by text, since a run may have come from another version of the file
        asked = {item.id: _wording(item) for item in queries.load_items(service, run)}
        kept = {item_id for item_id, text in asked.items() if text in cleared}
        runs.append(_rescored(service, run, names[queries.version_of(run)], kept))
        unsearched += [run.id] * (not searched.issuperset(asked.values()))
    checked, total = len(scanner.grams), len(questions.items)
    figures = Overlap(
        benchmark=questions.name,
        n=total,
        checked=checked,
        contaminated=len(items),
        corpus_words=scanner.words_read,
        items=items,
        runs=runs,
    )
    report = Finding(
        "overlap",
        f"{questions.name} in {corpus.name}",
        f"{len(items):,} of the {checked:,} questions checked share a run of {N} words with the corpus "
        f"({wording.count(scanner.words_read, 'word')})."
        if checked
        else "Not known: no question is long enough to look for.",
        figures,
        [_items_table(items), _runs_table(runs)],
        notes=["Case and punctuation are ignored. A translation or a paraphrase is not found."],
        covers=covering(runs=done),
    )
    if checked < total:
        report.warnings.append(
            f"{total - checked:,} of {total:,} questions cannot be checked: they have under {SHORTEST} "
            "words, or only wording that many questions share."
        )
    if unsearched:
        report.warnings.append(
            f"The runs {first_few(unsearched)} asked questions that {questions.name} does not hold now, or "
            "under these settings. Those were not searched for, so they are not in the score without matches."
        )
    return report


def _wording(item: Item) -> tuple[str, ...]:
    """Many questions read "Which is true?", so the options count too, in any order."""
    return item.question, *sorted(item.choices)


def _rescored(service: Service, run: Run, label: str, kept: set[str]) -> Rescored:
    clean = [result for result in queries.load_results(service, run) if result.item_id in kept]
    found = queries.benchmark_of(run).aggregate(clean).headline if clean else Estimate(None, None, 0)
    whole: Headline = (run.summary or {})["headline"]
    without = Headline(score=found.score, interval=found.interval, n=found.n)
    return Rescored(id=run.id, model=run.model, label=label, **whole, clean=without)


def _items_table(items: list[Match]) -> Table:
    rows = [[item["id"], f"{item['share']:.0%}", item["place"], item["words"]] for item in items]
    return Table("Questions found", ["Id", "Share found", "First in", "Words"], rows)


def _runs_table(runs: list[Rescored]) -> Table:
    def cells(found: Headline) -> list[str]:
        return [
            "–" if found["score"] is None else figure(found["score"], found["interval"], 2),
            f"{found['n']:,}",
        ]

    rows = [[run["id"], run["label"], *cells(run), *cells(run["clean"])] for run in runs]
    return Table("Runs, with and without them", ["Run", "Model", "With", "n", "Without", "n"], rows)
