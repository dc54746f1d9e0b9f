"""`tutee.run`."""

from typing import Any

import numpy as np
import polars as pl

from tutee.analysis.results import Results
from tutee.simulation.advance import advance
from tutee.study.definition import Study
from tutee.study.outcome import Outcome, TableName
from tutee.study.tables import assemble, run_names


def run(study: Study, *, workers: int | None = None, progress: bool | None = None) -> Results:
    """Make every run of a study, in this process."""
    names = run_names(study)
    segments = [
        advance(study.job(condition, replicate), None, study.generations)
        for condition in study.conditions
        for replicate in range(study.replicates)
    ]

    def table(name: TableName) -> pl.DataFrame:
        parts: list[Any] = []
        for row, (_, tables, last) in enumerate(segments):
            if name in tables:
                parts.append((row, tables[name]))
            known = tables.get(name, {}).get("generation", [])
            if name == "champions" and last["generation"] not in known:
                columns = {k: [v] if k == "portrait" else np.array([v]) for k, v in last.items()}
                parts.append((row, columns))
        return assemble(names, name, parts)

    runs = names.with_columns(
        status=pl.lit("done"), generations=study.generations, error=pl.lit(None, pl.String)
    )
    return Results(Outcome(study, runs, table, {}))
