"""Results as files for other programs."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

import polars as pl

from tutee.analysis.champions import arrays_of
from tutee.analysis.files import destination, protect_inputs, write
from tutee.analysis.recovery import RUN
from tutee.errors import InputError
from tutee.study.outcome import Outcome, TableName

_FORMULA = r"^(\s*[=+\-@])"
"""The beginnings of text that a spreadsheet would work out instead of showing."""


def _games(outcome: Outcome, champions: pl.DataFrame) -> pl.DataFrame:
    played = [
        (row, " ".join(map(str, game["moves"])), game["winner"])
        for row, champion in enumerate(arrays_of(outcome, "champions", champions))
        for games in champion.games or ()
        for game in games
    ]
    schema = {"row": pl.Int64, "moves": pl.String, "winner": pl.String}
    table = pl.DataFrame(played, pl.Schema(schema), orient="row")
    return champions.drop("condition", "agent", "fitness")[table["row"]].hstack(table.drop("row"))


def _phylogeny(_: Outcome, genealogy: pl.DataFrame) -> pl.DataFrame:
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


_TABLE_WRITERS: dict[str, Callable[[pl.DataFrame, IO[bytes]], object]] = {
    ".csv": _csv,
    ".parquet": pl.DataFrame.write_parquet,
}


class Export(NamedTuple):
    """One thing that can be exported."""

    table: TableName
    shape: Callable[[Outcome, pl.DataFrame], pl.DataFrame] | None
    """Makes the table to write from some rows. None writes the rows' saved agents, as JSON."""
    lacking: str = "the runs left no rows"
    """Why finished runs may have left nothing."""

    def save(self, outcome: Outcome, rows: pl.DataFrame, to: Path) -> None:
        """Write some rows of the table. The first format serves a name that has no suffix."""
        suffixes = list(_TABLE_WRITERS) if self.shape else [".json"]
        if (suffix := to.suffix.lower() or suffixes[0]) not in suffixes:
            raise InputError(f"{to}: end the name in {' or '.join(suffixes)}")
        shaped, content = self.shape(outcome, rows) if self.shape else rows, io.BytesIO()
        if shaped.is_empty():
            raise InputError(f"nothing to export: {self.lacking}")
        if self.shape:
            _TABLE_WRITERS[suffix](shaped, content)
        else:
            from tutee.simulation.agent_files import write_agents  # imports Numba

            write_agents(arrays_of(outcome, self.table, rows), content)
        try:
            protect_inputs(outcome, to)
            write(destination(to), content.getvalue())
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}"
            raise InputError(f"cannot write {to} ({cause}); choose another place") from None


NO_POPULATION = "no population was saved; run a study with measures.snapshots, as in [0, 199]"
EXPORTS = {
    "generations": Export("generations", lambda _, rows: rows),
    "games": Export("champions", _games, "the task is not a game"),
    "champions": Export("champions", None),
    "population": Export("agents", None, NO_POPULATION),
    "genealogy": Export(
        "genealogy",
        _phylogeny,
        "no genealogy was recorded; run a study with measures.genealogy = true",
    ),
}
