"""Imports a file of votes: all of it or none, and no vote twice."""

import ipaddress
import logging
import secrets
import time
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from typing_extensions import TypedDict

from arena.access.callers import Caller, Callers
from arena.access.rights import check_vote_upload
from arena.errors import InputError, TooLarge
from arena.ratings.table import MAX_MODELS
from arena.service import Service
from arena.store.votes import HUMAN, ImportedFile
from arena.votes.ballot import Ballot
from arena.votes.counts import excluded_counts, models_of
from arena.votes.files.formats import VoteFile
from arena.votes.files.keys import VoteKeys
from arena.votes.files.labels import LONGEST_NAME
from arena.votes.labels import holds_labels
from arena.votes.phrases import votes_and_verdicts
from arena.votes.staging import Stage, staging
from arena.wording import by_reason, count
from arena_benchmarks.errors import first_few

log = logging.getLogger("arena.votes")

_PROGRESS_ROWS = 250_000
_MANY_SECOND_OPINIONS = 0.1  # of a file's votes


@dataclass(frozen=True)
class Target:
    pool: str
    judge: str | None = None  # whose verdicts the file holds
    human: bool = False  # people cast these votes, whatever the file looks like
    clean: bool = False

    def __post_init__(self) -> None:
        for kind, name in (("pool", self.pool), ("judge", self.judge)):
            if name is not None and not (
                0 < len(name) <= LONGEST_NAME and name == name.strip() and name.isprintable()
            ):
                raise InputError(
                    f"A {kind}'s name is 1 to {LONGEST_NAME} characters, with no space at either end."
                )
        if self.judge and self.human:
            raise InputError("Votes are a judge's or people's, not both. Give --judge or --human.")

    def permit(self, caller: Caller) -> None:
        check_vote_upload(caller, self.pool, self.judge)


class Imported(TypedDict):
    conclusion: str
    import_id: str | None  # by which it can be deleted; None where nothing was added
    pool: str
    votes: int  # in the file
    added: int
    already_stored: int
    replaced: int  # earlier verdicts of the same judge on the same battles
    human: int  # of those added
    judges: dict[str, int]  # verdicts added, by judge
    excluded: dict[str, int]  # the pool's human votes that are not rated, by reason
    warnings: list[str]


def import_votes(
    service: Service, path: Path, target: Target, upload_name: str | None = None, *, preview: bool = False
) -> Imported:
    """A `preview` checks and counts all the same, and stores nothing."""
    if holds_labels(service, target.pool):
        raise InputError(f"The pool {target.pool} holds labels on single answers. Choose another pool.")
    file = VoteFile.at(path, upload_name)
    keys, voters = VoteKeys(service, target.pool), _Voters(service, file, target)
    total, models = 0, models_of(service, target.pool)
    record = ImportedFile(
        id=secrets.token_hex(4), pool=target.pool, file=file.name, votes=0, replaced=0, created_at=time.time()
    )
    with staging(service.store, record, preview) as stage:
        for number, ballot in enumerate(file, 1):
            voters.settle(ballot)
            if ballot.model_a not in models or ballot.model_b not in models:
                models.update(ballot.models)
                _refuse_too_many(models, file, target)
            stage.add(ballot, keys.of(ballot))
            total += ballot.count
            if number % _PROGRESS_ROWS == 0:
                log.info("Read %s rows", f"{number:,}")
        stage.drop_known(keys)
        _refuse_second_opinions(stage, file, target, total)
        changes = stage.changes()
        record.votes = sum(change.votes for change in changes)
        if preview:
            record.replaced = len(stage.revised())
        elif changes:
            stage.publish(changes, keys)
    is_stored = bool(changes) and not preview
    if target.clean and not preview:
        from arena.votes.cleaning import clean_pool

        clean_pool(service, target.pool)
    judges: Counter[str] = Counter()
    for change in changes:
        judges[change.judge] += change.votes
    human, known = judges.pop(HUMAN, 0), total - record.votes
    excluded = Counter(excluded_counts(service, target.pool))
    for change in changes if preview else ():
        if change.excluded and change.judge == HUMAN:
            excluded[change.excluded] += change.votes
    said = f"{'This would add' if preview else 'Added'} {votes_and_verdicts(human, judges)}"
    said += f" to the pool {target.pool}" + (f", as import {record.id}." if is_stored else ".")
    said += f" {known:,} {'are' if preview else 'were'} there already." if known else ""
    said += f" They replace {count(record.replaced, 'earlier verdict')}." if record.replaced else ""
    said += f" Kept but not rated: {by_reason(excluded)}." if excluded else ""
    odd = [file.odd_confidence] if judges and file.odd_confidence else []
    return Imported(
        conclusion=said,
        import_id=record.id if is_stored else None,
        pool=target.pool,
        votes=total,
        added=record.votes,
        already_stored=known,
        replaced=record.replaced,
        human=human,
        judges=dict(judges),
        excluded=dict(excluded),
        warnings=file.warnings + voters.warnings() + keys.warnings(bool(judges)) + odd,
    )


def _refuse_too_many(models: set[str], file: VoteFile, target: Target) -> None:
    if len(models) > MAX_MODELS:
        raise TooLarge(
            f"With {file.name}, the pool {target.pool} would have more than the {MAX_MODELS:,} models that "
            "can be rated. Nothing was imported. Check that the model columns hold names, not answers."
        )


def _refuse_second_opinions(stage: Stage, file: VoteFile, target: Target, total: int) -> None:
    if not (target.judge or target.human) and (found := stage.second_opinions()) > max(
        _MANY_SECOND_OPINIONS * total, 10
    ):
        raise InputError(
            f"{file.name} decides {found:,} of the pool's battles differently and names no voters, as a "
            "judge's verdicts would. Add --judge NAME, or --human if people cast them. If its ids only "
            "number its rows, remove that column."
        )


class _Voters:
    """Keeps people's votes and judges' verdicts apart."""

    def __init__(self, service: Service, file: VoteFile, target: Target) -> None:
        self._callers, self._file, self._target = Callers(service.store), file, target
        self._judges: set[str | None] = set()
        self._people: set[str] = set()  # the first few
        self._without_address = lru_cache(maxsize=65536)(self._hide_address)

    def settle(self, ballot: Ballot) -> None:
        """Leave the ballot with a judge or with a voter, never with both."""
        target, name = self._target, self._file.name
        if target.human:
            ballot.judge = None
        self._judges.add(ballot.judge)
        if ballot.voter and not ballot.judge and len(self._people) < 3:
            self._people.add(ballot.voter)
        if target.judge and len(self._judges) > 1:
            mixed = first_few(sorted(judge or "people" for judge in self._judges))
            raise InputError(f"{name} mixes the votes of {mixed}. Leave out --judge, and each keeps its own.")
        ballot.judge = target.judge or ballot.judge
        ballot.confidence = ballot.confidence if ballot.judge else None
        if self._file.judge_sign and not (ballot.judge or target.human):
            raise InputError(
                f"{name} looks like a judge's verdicts: {self._file.judge_sign}. "
                "Add --judge NAME, or --human if people cast these votes."
            )
        if ballot.voter and len(ballot.voter) > LONGEST_NAME:
            raise InputError(f"{name} has a voter named {ballot.voter[:40]!r}... Put ids in that column.")
        ballot.voter = self._without_address(ballot.voter) if ballot.voter and not ballot.judge else None

    def warnings(self) -> list[str]:
        if self._target.judge and len(self._people) > 1:
            return [
                f"The file names several voters, but all its rows went to the judge {self._target.judge}."
            ]
        if not self._target.judge and (judges := sorted(filter(None, self._judges))):
            return [
                f"The rows by {first_few(judges)} are kept as a judge's verdicts, apart from human votes."
            ]
        return []

    def _hide_address(self, voter: str) -> str:
        """FastChat's logs name voters by their addresses, which are stored only as keyed hashes."""
        if "." not in voter and ":" not in voter:
            return voter
        try:
            address = ipaddress.ip_address(voter.removeprefix("arena_user_"))
        except ValueError:
            return voter
        return self._callers.hash_address(str(address))
