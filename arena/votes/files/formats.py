"""Reads votes in any of the public layouts, each recognised by its columns."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path

from arena.ratings.winner import Winner
from arena.votes.ballot import Ballot
from arena.votes.files import texts
from arena.votes.files.labels import (
    LONGEST_NAME,
    is_model_name,
    read_confidence,
    read_flag,
    read_id,
    read_name,
    read_nested,
    read_weight,
    read_winner,
    side_named,
    with_times,
)
from arena.votes.files.logs import LOG_VOTES, read_counts, read_logged
from arena.wording import count
from arena_benchmarks.errors import InputError
from arena_benchmarks.files.table import Row, read_rows

COLUMNS = {
    "model_a": ("model_a", "left", "modela", "model_1", "model1", "left_model", "first_model"),
    "model_b": ("model_b", "right", "modelb", "model_2", "model2", "right_model", "second_model"),
    "winner": ("winner", "outcome", "verdict", "vote", "preference", "result", "choice", "label"),
    "count": ("count", "num_votes", "n_votes", "vote_count"),
    "weight": ("weight", "weights", "sample_weight", "vote_weight"),
    "id": ("battle_id", "num", "id"),
    "question": ("question_id", "prompt_id"),
    "prompt": ("prompt", "question"),
    "turn": ("turn",),
    "voter": ("voter", "voter_id", "worker", "worker_id", "user", "user_id", "annotator", "rater", "judge"),
    "judge": ("judge_model", "judge"),
    "category": ("category",),
    "language": ("language", "lang"),
    "time": ("tstamp", "timestamp", "created_at", "date"),
    "answer_a": ("response_a", "answer_a", "output_a"),
    "answer_b": ("response_b", "answer_b", "output_b"),
}
ONE_HOT: dict[str, Winner] = {"winner_model_a": "a", "winner_model_b": "b", "winner_tie": "tie"}
_WON = ("winner", "winner_model", "winning_model", "model_winner", "chosen_model", "preferred_model")
_LOST = ("loser", "loser_model", "losing_model", "model_loser", "rejected_model")
_GAMES = ("g1_winner", "g2_winner")  # FastChat's judge, asked in both orders
_HEADER = (*COLUMNS["model_a"], *COLUMNS["model_b"], *_WON, *_LOST, *ONE_HOT)
_SESSION = "evaluation_session_id"  # one person's sitting, where the voter is not given
_IDS = ("id", "question", "category", "language")
_FLAT = {"model_a", "model_b", "winner", "voter", "judge", *_IDS}
_FURTHER = {
    "conversation A": ("conversation_a",),
    "conversation B": ("conversation_b",),
    "style counts": ("conv_metadata", *chain(*texts.STYLE_COLUMNS["a"], *texts.STYLE_COLUMNS["b"])),
    "category": ("category_tag", "is_code"),
    "confidence": ("confidence",),
    "whether it is rated": ("dedup_tag", "anony"),
    "from Arena's export": ("vote_key", "excluded", "detail"),
}
_LOGGED = {"type": "winner", "models": "models", "states": "conversations", "ip": "voter", "tstamp": "time"}


def layout(present: Collection[str]) -> dict[str, str]:
    """For each field of COLUMNS that a table has, the column that holds it."""
    found = {field: next((name for name in names if name in present), "") for field, names in COLUMNS.items()}
    found["voter"] = found["voter"] or (_SESSION if _SESSION in present else "")
    won, lost = (next((name for name in names if name in present), "") for names in (_WON, _LOST))
    if won and lost and not found["model_a"]:
        found |= {"model_a": won, "model_b": lost, "winner": won, "loser": lost}
    return {field: name for field, name in found.items() if name}


def meanings(row: Row) -> dict[str, str]:
    """What is taken from each of the row's columns that is read at all."""
    fields = layout(row.labels)
    found = {name: meaning for meaning, names in _FURTHER.items() for name in names}
    if "model_b" not in fields:
        return _LOGGED if "type" in row.values else dict.fromkeys(("models", "x", "y"), "counts per pair")
    if "winner" not in fields:
        found |= dict.fromkeys((*ONE_HOT, *_GAMES), "winner")
    found |= {name: field.replace("_a", " A").replace("_b", " B") for field, name in reversed(fields.items())}
    if "loser" in fields:
        found |= {fields["winner"]: "winner", fields["loser"]: "loser"}
        found |= dict.fromkeys(("tie", "is_tie", "tied", "draw", "outcome", "result"), "tie")
    return found


class VoteFile:
    """The votes in a file. What it learns about the file is complete once they have all been read."""

    def __init__(self, rows: Iterable[Row], name: str, folder: Path | None = None) -> None:
        self._rows, self.name, self._folder = rows, name, folder
        self.judge_sign: str | None = None  # why rows that name no judge look like a judge's all the same
        self.odd_confidence: str | None = None
        self._other_events = self._unjudged = 0
        self._guesses: list[str] = []
        self.first_row: Row | None = None  # that held a vote

    @classmethod
    def at(cls, path: Path, upload_name: str | None = None) -> "VoteFile":
        """An upload has a name of its own, and no files beside it."""
        file = cls((), upload_name or path.name, None if upload_name else path.expanduser().parent)
        file._rows = read_rows(path, name=upload_name, expect=_HEADER, warn=file._guesses.append)
        return file

    @property
    def warnings(self) -> list[str]:
        skipped = (
            (self._other_events, "log line", "that held no vote on a battle"),
            (self._unjudged, "row", "where the judge gave an error"),
        )
        return self._guesses + [f"Skipped {count(n, unit)} {why}." for n, unit, why in skipped if n]

    def __iter__(self) -> Iterator[Ballot]:
        votes = self._ballots()
        if (first := next(votes, None)) is None:
            raise InputError(f"{self.name} holds no votes. Check that it is the right file.")
        self.first_row = first[1]
        yield from with_times(chain([first], votes))

    def _ballots(self) -> Iterator[tuple[Ballot, Row, str | None]]:
        """Each vote with its row, and the column that holds its time."""
        labels, columns, is_flat = None, {}, False
        for row in self._rows:
            if row.labels is not labels:
                labels, columns = row.labels, layout(row.labels)
                self._look_for_a_judge(row, columns)
                is_flat = columns.keys() - _FLAT <= {"time"} and labels.keys() <= {*columns.values()}
                is_flat &= columns.keys() >= {"model_a", "model_b", "winner"}
            if is_flat:
                yield self._flat(row, columns), row, columns.get("time")
            elif "model_a" in columns and "model_b" in columns:
                if "winner" not in columns and "error" in map(row.trimmed, _GAMES):
                    self._unjudged += 1
                elif ballot := self._battle(row, columns):
                    yield ballot, row, columns.get("time")
            elif {"models", "x", "y"} <= row.values.keys():
                yield from ((ballot, row, None) for ballot in read_counts(row))
            elif row.trimmed("type") in LOG_VOTES:
                yield read_logged(row), row, "tstamp"
            elif "type" in row.values and "tstamp" in row.values:
                self._other_events += 1
            else:
                side = "model_b" if "model_a" in columns else "model_a"
                raise row.lacks(side, COLUMNS[side])

    def _look_for_a_judge(self, row: Row, columns: dict[str, str]) -> None:
        if "voter" in columns or "judge" in columns:
            return
        if {"model_x", "left", "prompt"} <= row.values.keys():
            self.judge_sign = "it has the columns of LLMFAO's model verdicts, with no worker"
        elif is_model_name(self.name) and not re.search(r"human|vs|llm(?!.?judge)", self.name.casefold()):
            self.judge_sign = "it is named after a model and names no voters"

    def _flat(self, row: Row, columns: dict[str, str]) -> Ballot:
        """As `_battle`, for a row with nothing but names and ids: files of millions are like that."""
        model_a, model_b = _name(row, columns["model_a"]), _name(row, columns["model_b"])
        ballot = Ballot(model_a, model_b, read_winner(row, columns["winner"], model_a, model_b))
        for field in _IDS:
            if field in columns:
                setattr(ballot, field, read_id(row, columns[field]))
        self._add_voter(ballot, row, columns)
        ballot.set_texts(None, None)
        return ballot

    def _battle(self, row: Row, columns: dict[str, str]) -> Ballot | None:
        model_a, model_b = _name(row, columns["model_a"]), _name(row, columns["model_b"])
        ballot = _outcome(row, columns, model_a, model_b)
        for field in _IDS:
            if field in columns:
                setattr(ballot, field, read_id(row, columns[field]))
        for field in ("turn", "count"):
            if field in columns and (number := row.count(columns[field])) is not None:
                setattr(ballot, field, number)
        if "weight" in columns:
            ballot.count *= read_weight(row, columns["weight"])
        if "confidence" in row.values:
            try:
                ballot.confidence = read_confidence(row)
            except InputError as error:  # people's files have such columns too, on any scale
                self.odd_confidence = self.odd_confidence or f"{error} Such confidences are left out."
        self._add_voter(ballot, row, columns)
        self._add_texts(ballot, row, columns)
        _add_marks(ballot, row)
        return ballot if ballot.count else None

    def _add_voter(self, ballot: Ballot, row: Row, columns: dict[str, str]) -> None:
        if "voter" in columns:
            ballot.voter = read_id(row, columns["voter"])
        if "judge" in columns:
            written = row.get(columns["judge"])  # FastChat writes [model, prompt]
            is_listed = isinstance(written, list) and written
            name = str(written[0]) if is_listed else row.trimmed(columns["judge"])
            if name and (is_listed or columns["judge"] == "judge_model" or is_model_name(name)):
                ballot.judge = name[:LONGEST_NAME]
        if (
            ballot.winner == "tie"
            and "inconsistent" in (row.text(columns.get("winner", "")) or "").casefold()
        ):
            ballot.detail = {"inconsistent": True}
            if not ballot.judge:
                self.judge_sign = "it has the label 'tie (inconsistent)' of a judge asked in both orders"

    def _add_texts(self, ballot: Ballot, row: Row, columns: dict[str, str]) -> None:
        values, prompt = row.values, row.text(columns.get("prompt", ""))
        sides: list[texts.Conversation | None] = [None, None]
        if "conversation_a" in values:
            sides = [texts.read_conversation(row, f"conversation_{side}") for side in "ab"]
            if "turn" in columns and "time" not in columns:  # MT-Bench has both turns on every row
                sides = [side and texts.up_to_turn(side, ballot.turn) for side in sides]
        elif "answer_a" in columns and "answer_b" in columns:
            answers = [row.text(columns[field]) or "" for field in ("answer_a", "answer_b")]
            sides = [texts.from_turns(prompt or "", answer) if any(answers) else None for answer in answers]
        elif "model_x" in values:
            number = row.trimmed("prompt")
            sides = [self._llmfao.conversation(number, model) for model in (ballot.model_a, ballot.model_b)]
            ballot.category = ballot.category or self._llmfao.category(number)
        if not values.keys().isdisjoint(("conv_metadata", *texts.STYLE_COLUMNS["a"][0])):
            ballot.style_a, ballot.style_b = texts.read_style(row) or (None, None)
        ballot.set_texts(sides[0], sides[1], prompt)

    @cached_property
    def _llmfao(self) -> texts.LlmfaoTexts:
        return texts.LlmfaoTexts(self._folder)


def _name(row: Row, column: str) -> str:
    name = read_name(row, column)
    if not name:
        raise row.error(f"{column} is blank. Give each vote both models' names.")
    if len(name) > LONGEST_NAME or isinstance(row.values[column], (list, dict)):
        raise row.error(f"{column} must be a model's name, of at most {LONGEST_NAME} characters.")
    return name


def _outcome(row: Row, columns: dict[str, str], model_a: str, model_b: str) -> Ballot:
    if "loser" in columns:
        if any(side_named(name) in ("tie", "both_bad") for name in (model_a, model_b)):
            raise row.error("a tie needs both models' names. Write them, and 1 in a `tie` column.")
        outcome = row.trimmed("outcome", "result") or ""
        is_tie = (
            read_flag(row, row.column("tie", "is_tie", "tied", "draw") or "") or side_named(outcome) == "tie"
        )
        # The order shown is unknown. With the winner always first, it would look like a bias for that side.
        first, second = sorted((model_a, model_b))
        return Ballot(first, second, "tie" if is_tie else "a" if first == model_a else "b")
    if "winner" not in columns and all(game in row.values for game in _GAMES):
        one, other = (read_winner(row, game, model_a, model_b) for game in _GAMES)
        if one != other:
            return Ballot(model_a, model_b, "tie", detail={"inconsistent": True})
        return Ballot(model_a, model_b, one)
    return Ballot(model_a, model_b, _winner(row, columns, model_a, model_b))


def _winner(row: Row, columns: dict[str, str], model_a: str, model_b: str) -> Winner:
    if "winner_model_a" in row.values and "winner" not in row.values:
        marked = [winner for column, winner in ONE_HOT.items() if read_flag(row, column)]
        if len(marked) != 1:
            raise row.error(f"exactly one of {', '.join(ONE_HOT)} must be 1.")
        return marked[0]
    if "winner" not in columns:
        raise row.lacks("winner", COLUMNS["winner"])
    return read_winner(row, columns["winner"], model_a, model_b)


def _add_marks(ballot: Ballot, row: Row) -> None:
    """What the file's maker already found out about the vote."""
    values = row.values
    if "category_tag" in values or "is_code" in values:
        ballot.category = ballot.category or texts.read_tags(row)
    if "dedup_tag" in values:
        tag = read_nested(row, "dedup_tag")
        ballot.excluded = (
            "source_duplicate" if isinstance(tag, dict) and tag.get("sampled") is False else None
        )
    if "anony" in values and read_flag(row, "anony") is False:
        ballot.excluded = "not_blind"
    if "vote_key" in values and (key := row.trimmed("vote_key")):
        ballot.exported_key = key
        ballot.excluded = re.sub(r"\W", "_", row.trimmed("excluded") or "")[:40] or None
        detail = read_nested(row, "detail")
        ballot.detail = detail if isinstance(detail, dict) else None
