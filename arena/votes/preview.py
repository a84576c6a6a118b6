"""Shows what an import would understand and store, before it does."""

from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from typing_extensions import TypedDict

from arena.service import Service
from arena.votes.ballot import Ballot
from arena.votes.files import formats, marks
from arena.votes.importing import Imported, Target, import_votes
from arena.votes.label_import import store_labels
from arena.votes.labels import is_graded
from arena_benchmarks.files.row import Row

FIRST_ROWS = 5
_LONGEST_CELL = 200


class ColumnRead(TypedDict):
    header: str  # as the file writes it
    read_as: str | None  # None where it is ignored


class Preview(Imported):
    columns: list[ColumnRead]
    rows: list[dict[str, str]]  # the first few, as understood. All have the same keys, in the same order


def preview_votes(service: Service, path: Path, target: Target, upload_name: str | None = None) -> Preview:
    """The whole file is checked, with the errors of `import_votes`. Nothing is stored."""
    counts = import_votes(service, path, target, upload_name, preview=True)
    file = formats.VoteFile.at(path, upload_name)
    rows = [_vote_cells(ballot, target) for ballot in islice(file, FIRST_ROWS)]
    assert file.first_row
    return _preview(counts, file.first_row, formats.meanings(file.first_row), rows)


def preview_labels(service: Service, path: Path, target: Target, upload_name: str | None = None) -> Preview:
    """The whole file is checked, with the errors of `store_labels`. Nothing is stored."""
    counts = store_labels(service, path, target, upload_name, preview=True)
    with service.store.read() as session:
        graded = is_graded(session, target.pool)
    labels = marks.read_labels(path, upload_name, graded, by_judge=bool(target.judge)).labels
    rows = [_label_cells(label) for label in labels[:FIRST_ROWS]]
    return _preview(counts, labels[0].row, marks.meanings(labels[0].row), rows)


def _preview(
    counts: Imported, first: Row, meanings: dict[str, str], rows: list[dict[str, str | None]]
) -> Preview:
    filled = [name for name in rows[0] if any(row[name] for row in rows)]
    return Preview(
        **counts,
        columns=[ColumnRead(header=text, read_as=meanings.get(name)) for name, text in first.labels.items()],
        rows=[{name: (row[name] or "")[:_LONGEST_CELL] for name in filled} for row in rows],
    )


def _vote_cells(ballot: Ballot, target: Target) -> dict[str, str | None]:
    judge = None if target.human else target.judge or ballot.judge
    winners = {"a": ballot.model_a, "b": ballot.model_b, "tie": "tie", "both_bad": "both bad"}
    moment = None if ballot.time is None else datetime.fromtimestamp(ballot.time, UTC)
    return {
        "model A": ballot.model_a,
        "model B": ballot.model_b,
        "winner": winners[ballot.winner],
        "votes": f"{ballot.count:,}" if ballot.count != 1 else None,
        "voter": None if judge else ballot.voter,
        "judge": judge,
        "question": ballot.conversation_a[0]["content"] if ballot.conversation_a else ballot.question,
        "category": ballot.category,
        "language": ballot.language,
        "time (UTC)": f"{moment:%Y-%m-%d %H:%M}" if moment else None,
        "not rated": ballot.excluded,
    }


def _label_cells(label: marks.Marked) -> dict[str, str | None]:
    mark = "pass" if label.mark is True else "fail" if label.mark is False else f"{label.mark:g}"
    return {
        "question": label.answer.question,
        "response": label.answer.response,
        "label": mark,
        "voter": label.voter,
        "model": label.answer.model,
        "reference": label.answer.reference,
        "category": label.answer.category,
    }
