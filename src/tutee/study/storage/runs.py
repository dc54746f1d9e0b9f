"""How far each run has come, in memory or on disk.

A run is a chain of pieces. ``KEY.0-150.rows`` holds the records of generations 0 to 149, and
``KEY.150.state`` lets the run go on from there. The state is written first, so a piece counts from
the moment that its rows are there, and the state before it is only removed then.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, MutableMapping
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from tutee.study.storage.files import DamageError, unpack

TableName = Literal["generations", "champions", "agents", "genealogy"]

LAST_CHAMPION = "last_champion"
"""The table in which each piece holds the champion of its last generation."""
ENCODING = "encoding"
"""The table, and its one column, in which a run's first piece holds the task's encoding."""

_NAME = re.compile(r"([0-9a-f]{16}-\d+)\.(?:(\d+)-(\d+)\.rows|\d+\.state|failed)")


class Piece(NamedTuple):
    """Consecutive generations of a run, packed."""

    first: int
    end: int
    rows: bytes
    state: bytes


class RunStore:
    """The runs in a store. Making it reads and checks every file, and changes none."""

    def __init__(self, store: MutableMapping[str, bytes]) -> None:
        self._store = store
        self._cuts: dict[str, list[int]] = {}
        self._surplus: list[str] = []
        self.errors: dict[str, str] = {}
        """Why runs failed, by key."""
        self.damage: dict[str, str] = {}
        """What is wrong with the files of runs that must be made again, by key."""
        files = defaultdict(list)
        for name in store:
            if match := _NAME.fullmatch(name):
                files[match[1]].append(match)
        for key, matches in files.items():
            self._survey(key, matches)

    def _survey(self, key: str, files: list[re.Match[str]]) -> None:
        spans, cuts = sorted((int(file[2]), int(file[3])) for file in files if file[2]), [0]
        for first, end in spans:
            if first == cuts[-1]:
                cuts.append(end)
        self._cuts[key] = cuts
        names = {file[0] for file in files}
        needed = [*self._rows(key), self._state(key)] if self.lived(key) else []
        try:
            for name in needed:
                # Rows are never removed under a reader, but a state is, when the writer goes on.
                self._store.get(name)
            if f"{key}.failed" in names:
                self.errors[key] = self._store.get(f"{key}.failed", b"").decode()
        except DamageError as error:
            self.damage[key], needed = str(error), []
            del self._cuts[key]
        self._surplus += names.difference(needed)

    def tidy(self) -> None:
        """Remove what is damaged or left over, and forget failures so that they are tried again."""
        for name in sorted(self._surplus):
            del self._store[name]
        self._surplus, self.errors, self.damage = [], {}, {}

    def require_state(self, key: str) -> None:
        """Count a run that is to go on as damaged if its state is gone."""
        if self.lived(key) and self._state(key) not in self._store:
            self.damage[key] = f"{self._state(key)} is missing"
            self._surplus += self._rows(key)
            del self._cuts[key]

    def lived(self, key: str) -> int:
        """How many generations of a run are stored."""
        return self._cuts.get(key, [0])[-1]

    def state(self, key: str) -> bytes | None:
        """The packed state from which a run goes on, unless it has yet to begin."""
        return self._store[self._state(key)] if self.lived(key) else None

    def add(self, key: str, piece: Piece) -> None:
        """Store the next piece of a run."""
        self._store[f"{key}.{piece.end}.state"] = piece.state
        self._store[f"{key}.{piece.first}-{piece.end}.rows"] = piece.rows
        if piece.first:
            del self._store[self._state(key)]
        self._cuts.setdefault(key, [0]).append(piece.end)

    def fail(self, key: str, why: str) -> None:
        """Note that a run cannot go on."""
        self._store[f"{key}.failed"] = why.encode(errors="replace")
        self.errors[key] = why

    def parts(self, key: str, table: TableName) -> Iterator[dict[str, Any]]:
        """A run's records for one table, piece by piece."""
        wanted = (table, LAST_CHAMPION) if table == "champions" else (table,)
        tables: dict[str, dict[str, Any]] = {}
        for name in self._rows(key):
            tables = unpack(self._store[name], *wanted)
            if table in tables:
                yield tables[table]
        # The last champion is among the others already if a change comes next.
        last = tables.get(LAST_CHAMPION)
        if last and last["generation"][0] not in tables.get(table, {}).get("generation", ()):
            yield last

    def first_piece(self, key: str, *tables: str) -> dict[str, dict[str, Any]]:
        """Those of the named tables that a run's first piece holds."""
        return unpack(self._store[self._rows(key)[0]], *tables)

    def _rows(self, key: str) -> list[str]:
        return [f"{key}.{first}-{end}.rows" for first, end in pairwise(self._cuts[key])]

    def _state(self, key: str) -> str:
        return f"{key}.{self.lived(key)}.state"
