"""Which of a benchmark's questions are in a training corpus, and what the runs score without them."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from arena import wording
from arena.contamination.questions import Questions, text_of
from arena.errors import InputError
from arena.findings.document import Report, Table
from arena.findings.phrases import figure
from arena.runs import queries
from arena.service import Service
from arena_benchmarks.files.corpus import corpus_files, read_corpus
from arena_benchmarks.records import Item
from arena_benchmarks.stats.ngrams import SHORTEST, N, Scanner

NO_SCORE = {"score": None, "interval": None, "n": 0}


def overlap_report(
    service: Service, questions: Questions, corpus: Path, progress: Callable[[str], None]
) -> Report:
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
    items: list[dict[str, Any]] = [
        {
            "id": item.id,
            "share": len(match.found) / scanner.grams[item.id],
            "place": match.place,
            "words": match.words,
        }
        for item, match in ((item, scanner.matches[item.id]) for item in matched)
    ]
    runs = _rescored(service, questions.name, set(map(_wording, matched)))
    checked, total = len(scanner.grams), len(questions.items)
    facts = {"benchmark": questions.name, "n": total, "checked": checked, "contaminated": len(items)}
    report = Report(
        "overlap",
        f"{questions.name} in {corpus.name}",
        f"{len(items):,} of the {checked:,} questions checked share a run of {N} words with the corpus "
        f"({wording.count(scanner.words_read, 'word')}).",
        facts | {"corpus_words": scanner.words_read, "items": items, "runs": runs},
        [_items_table(items), _runs_table(runs)],
        notes=["Case and punctuation are ignored. A translation or a paraphrase is not found."],
    )
    if checked < total:
        report.warnings.append(
            f"{total - checked:,} of {total:,} questions cannot be checked: they have under {SHORTEST} "
            "words, or only wording that many questions share."
        )
    return report


def _wording(item: Item) -> tuple[str, ...]:
    """Many questions read "Which is true?", so the options count too, in any order."""
    return item.question, *sorted(item.choices)


def _rescored(service: Service, name: str, contaminated: set[tuple[str, ...]]) -> list[dict[str, Any]]:
    """Matched by text, since a run may have come from another version of the file."""
    rescored = []
    for run in queries.finished_runs(service, name):
        if run.status == "done" and run.summary:
            left_out = {
                item.id for item in queries.load_items(service, run) if _wording(item) in contaminated
            }
            clean = [
                result for result in queries.load_results(service, run) if result.item_id not in left_out
            ]
            without = asdict(queries.benchmark_of(run).aggregate(clean).headline) if clean else NO_SCORE
            rescored.append({"id": run.id, "model": run.model, **run.summary["headline"], "clean": without})
    return rescored


def _items_table(items: list[dict[str, Any]]) -> Table:
    rows = [[item["id"], f"{item['share']:.0%}", item["place"], item["words"]] for item in items]
    return Table("Questions found", ["Id", "Share found", "First in", "Words"], rows)


def _runs_table(runs: list[dict[str, Any]]) -> Table:
    def cells(found: dict[str, Any]) -> list[str]:
        return [
            "–" if found["score"] is None else figure(found["score"], found["interval"], 2),
            f"{found['n']:,}",
        ]

    rows = [[run["id"], run["model"], *cells(run), *cells(run["clean"])] for run in runs]
    return Table("Runs, with and without them", ["Run", "Model", "With", "n", "Without", "n"], rows)
