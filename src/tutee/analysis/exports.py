"""Results as files for other programs."""

import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

import polars as pl

from tutee.analysis.files import destination, write
from tutee.analysis.recovery import RUN
from tutee.errors import InputError
from tutee.study.outcome import TableName

_FORMULA = r"^(\s*[=+\-@])"
"""The beginnings of text that a spreadsheet would work out instead of showing."""


def _games(champions: pl.DataFrame) -> pl.DataFrame:
    game = pl.Struct({"moves": pl.List(pl.Int64), "winner": pl.String})
    games = pl.col("portrait").str.json_decode(pl.Struct({"games": pl.List(game)}))
    return (
        champions.drop("condition", "agent", "fitness")
        .with_columns(games.struct.field("games"))
        .drop("portrait")
        .filter(pl.col("games").list.len() > 0)
        .explode("games")
        .unnest("games")
        .with_columns(pl.col("moves").cast(pl.List(pl.String)).list.join(" "))
    )


def _agents(agents: pl.DataFrame) -> pl.DataFrame:
    return agents.drop("condition")


def _phylogeny(genealogy: pl.DataFrame) -> pl.DataFrame:
    """The ALife data standard wants every id that is referred to in the same file."""
    rows = genealogy.sort(*RUN, "generation", "agent").with_row_index("id").cast({"id": pl.Int64})
    generation = pl.col("generation")
    cohorts = rows.group_by(*RUN, generation + 1).agg(elders=pl.col("id").min())
    rows = rows.join(cohorts, on=[*RUN, "generation"], how="left", maintain_order="left")

    def id_of(column: str, first: pl.Expr) -> pl.Expr:
        return pl.when(pl.col(column) >= 0).then(first + pl.col(column))

    elders, peers = pl.col("elders"), pl.col("id") - pl.col("agent")
    parent, second = id_of("parent", elders), id_of("second_parent", elders)
    parents = pl.concat_list(parent, pl.when(second.ne_missing(parent)).then(second))
    return rows.select(
        "id",
        parents.list.drop_nulls().alias("ancestor_list"),
        generation.alias("origin_time"),
        (generation + 1).alias("destruction_time"),
        id_of("elder_teacher", elders).alias("elder_teacher_id"),
        id_of("peer_teacher", peers).alias("peer_teacher_id"),
        *genealogy.columns[: genealogy.columns.index("condition")],
        "agent",
        "fitness",
    )


def _csv(rows: pl.DataFrame, file: IO[bytes]) -> None:
    guarded = rows.with_columns(
        pl.col(pl.String).str.replace(_FORMULA, "'$1"),
        *(
            pl.format("[{}]", pl.col(name).cast(pl.List(pl.String)).list.join(",")).alias(name)
            for name, kind in rows.schema.items()
            if kind == pl.List
        ),
    )
    guarded.columns = pl.Series(rows.columns).str.replace(_FORMULA, "'$1").to_list()
    guarded.write_csv(file)


def _json(agents: pl.DataFrame, file: IO[bytes]) -> None:
    """A list with an agent on each line. Portraits are JSON already, and are copied as they are."""
    for number, row in enumerate(agents.iter_rows(named=True)):
        portrait = row.pop("portrait")
        file.write(f"{',' if number else '['}\n{json.dumps(row)[:-1]}, {portrait[1:]}".encode())
    file.write(b"\n]\n")


_Formats = dict[str, Callable[[pl.DataFrame, IO[bytes]], object]]
_TABLE: _Formats = {".csv": _csv, ".parquet": pl.DataFrame.write_parquet}


class Export(NamedTuple):
    """One thing that can be exported."""

    table: TableName
    shape: Callable[[pl.DataFrame], pl.DataFrame]
    formats: _Formats
    """By suffix. The first serves a name that has none."""
    lacking: str = "the runs left no rows"
    """Why finished runs may have left nothing."""

    def save(self, rows: pl.DataFrame, to: Path) -> None:
        """Write some rows of the table."""
        writer = self.formats.get(to.suffix.lower() or next(iter(self.formats)))
        if writer is None:
            raise InputError(f"{to}: end the name in {' or '.join(self.formats)}")
        shaped = self.shape(rows)
        if shaped.is_empty():
            raise InputError(f"nothing to export: {self.lacking}")
        writer(shaped, content := io.BytesIO())
        try:
            write(destination(to), content.getvalue())
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}"
            raise InputError(f"cannot write {to} ({cause}); choose another place") from None


EXPORTS = {
    "generations": Export("generations", lambda rows: rows, _TABLE),
    "games": Export("champions", _games, _TABLE, "the task is not a game"),
    "champions": Export("champions", _agents, {".json": _json}),
    "population": Export(
        "agents",
        _agents,
        {".json": _json},
        "no population was saved; run a study with measures.snapshots, as in [0, 199]",
    ),
    "genealogy": Export(
        "genealogy",
        _phylogeny,
        _TABLE,
        "no genealogy was recorded; run a study with measures.genealogy = true",
    ),
}
