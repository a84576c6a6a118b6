"""The names that reports join on: a model's alias, and its version where it has had several."""

from collections import defaultdict

from arena.reports.query import ReportQuery
from arena.runs.queries import model_versions
from arena.service import Service
from arena.store.votes import LIVE_POOL
from arena.versions import Version, parse, shown
from arena.votes import counts


class Names:
    def __init__(self, service: Service, query: ReportQuery) -> None:
        self._given = {**service.settings.aliases, **query.aliases}
        self._on_board = counts.model_versions(service, query.pool or LIVE_POOL)
        self._ran = model_versions(service)
        self._hashes: dict[str, list[str]] = defaultdict(list)  # oldest first
        voted = (Version(name, one) for name, hashes in self._on_board.items() for one in hashes)
        for name, version in dict.fromkeys([*self._ran, *voted]):
            self._hashes[name].append(version)
        self.voted_on = {
            self.of(Version(name, one)) for name, hashes in self._on_board.items() for one in hashes
        }
        self._age = {self.of(version): place for place, version in enumerate(self._ran)}

    def model(self, name: str) -> str:
        return self._given.get(name, name)

    def of(self, version: Version) -> str:
        label = shown(*version, self._hashes[version.name])
        return self._given.get(label) or self.model(version.name) + label.removeprefix(version.name)

    def recency(self, version: Version) -> int:
        return self._age.get(self.of(version), len(self._ran))

    def aliases(self) -> dict[str, str]:
        """For the rows of a board or of a user's table. A name alone means its newest version."""
        found = dict(self._given)
        for name, hashes in list(self._hashes.items()):
            known = self._on_board.get(name) or list(filter(None, hashes))
            if known and (newest := self.of(Version(name, known[-1]))) != name:
                found[name] = newest
            for version in self._on_board.get(name, ()):
                found[self._on_board.label(name, version)] = self.of(Version(name, version))
        # A board's row that is an alias of a model with several versions means the newest too.
        return {
            other: found.get(name, name) if other in self._given else name for other, name in found.items()
        }

    def assumed(self, row: str) -> bool:
        """Whether a board's row names no version, and is taken for the newest of several."""
        several = len({*self._hashes.get(self.model(row), ())} - {""}) > 1
        return several and row not in self._on_board and parse(row)[1] is None
