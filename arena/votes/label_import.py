"""Imports a file of labels: all of it or none, and no label twice."""

import secrets
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from arena.access.rights import OWN_POOLS
from arena.errors import InputError
from arena.service import Service
from arena.store.votes import HUMAN, ImportedFile
from arena.votes.files.marks import Marked, read_labels
from arena.votes.importing import Imported, Target
from arena.votes.labels import add_label, is_graded, kinds_in
from arena.wording import count

KINDS = {True: "grades", False: "passes and fails"}


def import_labels(file: str | PathLike[str], pool: str, *, judge: str | None = None) -> Imported:
    """Load people's passes and fails, or grades, of single answers. With `judge`, they are its verdicts."""
    with Service() as service:
        return store_labels(service, Path(file), Target(pool, judge))


def store_labels(
    service: Service, path: Path, target: Target, upload_name: str | None = None, *, preview: bool = False
) -> Imported:
    """A `preview` checks and counts all the same, and stores nothing."""
    pool, name = target.pool, upload_name or path.name
    if pool in OWN_POOLS or False in kinds_in(service, pool):
        raise InputError(f"The pool {pool} is for votes on pairs. Give labels a pool of their own.")
    with service.store.read() as session:
        graded = is_graded(session, pool)
    file = read_labels(path, upload_name, graded, by_judge=bool(target.judge))
    if graded not in (None, file.graded) and not target.judge:
        raise InputError(
            f"{name} holds {KINDS[file.graded]}, but the pool {pool} holds {KINDS[not file.graded]}. "
            "Choose another pool."
        )
    numbered = list(_numbered(file.labels, pool, is_one_voter=bool(target.judge)))
    import_id, done = secrets.token_hex(4), Counter[str]()
    with service.store.read() if preview else service.store.write() as session:
        for label, nth in numbered:
            fields: dict[str, Any] = {
                "preview": preview,
                "import_id": import_id,
                "confidence": label.confidence,
                "detail": {key: it for key, it in (("id", label.id), ("out_of", file.out_of)) if it} or None,
            }
            judge = target.judge or HUMAN
            done[
                add_label(
                    session, pool, label.answer, label.mark, label.voter, judge=judge, nth=nth, **fields
                )
            ] += 1
        added = done["added"] + done["replaced"]
        if is_stored := added and not preview:
            session.add(
                ImportedFile(
                    id=import_id,
                    pool=pool,
                    file=name,
                    votes=added,
                    replaced=done["replaced"],
                    created_at=time.time(),
                )
            )
    known = len(file.labels) - added
    what = count(added, f"{target.judge} verdict" if target.judge else "label")
    said = f"{'This would add' if preview else 'Added'} {what} to the pool {pool}"
    said += f", as import {import_id}." if is_stored else "."
    said += f" {known:,} {'are' if preview else 'were'} there already." if known else ""
    said += f" They replace {count(done['replaced'], 'earlier label')}." if done["replaced"] else ""
    if done["replaced"] and not target.judge and not all(label.voter for label in file.labels):
        file.warnings.append(
            "Labels that name no voter count as one person's, so these take the place of the earlier ones. "
            "If they are a second person's, delete the pool and import both files with a voter column."
        )
    return Imported(
        conclusion=said,
        import_id=import_id if is_stored else None,
        pool=pool,
        votes=len(file.labels),
        added=added,
        already_stored=known,
        replaced=done["replaced"],
        human=0 if target.judge else added,
        judges={target.judge: added} if target.judge and added else {},
        excluded={},
        warnings=file.warnings,
    )


def _numbered(labels: Sequence[Marked], pool: str, is_one_voter: bool) -> Iterator[tuple[Marked, int]]:
    """Rows that name no voter may be several people's labels on one answer. One voter has one label."""
    seen: dict[tuple[str, str | None], list[Marked]] = {}
    for label in labels:
        earlier = seen.setdefault((label.answer.battle(pool).id, label.voter), [])
        if not (earlier and (label.voter or is_one_voter)):
            yield label, len(earlier)
            earlier.append(label)
        elif earlier[0].mark != label.mark:
            raise label.row.error(
                f"{label.voter or 'the judge'} gave this same answer another label in "
                f"{label.row.source.unit} {earlier[0].row.number}. Keep one of the two."
            )
