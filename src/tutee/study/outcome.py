"""What a study has produced, in memory or on disk. Analysis reads nothing else."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import polars as pl

from tutee.study.definition import Study

if TYPE_CHECKING:
    from tutee.simulation.saved import AgentArrays

TableName = Literal["generations", "champions", "agents", "genealogy"]


@dataclass(frozen=True)
class Outcome:
    """Every frame begins with the columns that name a run.

    Those are ``arm``, a column for each swept key, ``replicate``, and ``condition``, the run's
    place in ``study.conditions``. A swept list is given as its JSON text.
    """

    study: Study
    runs: pl.DataFrame
    """A row for each run of the study, with ``status`` (done, partial, waiting or failed),
    ``generations`` (how many have lived) and ``error``."""
    table: Callable[[TableName], pl.DataFrame]
    """The rows of the runs that are done. A measure that was not taken is null."""
    provenance: Mapping[str, Any]
    saved: Callable[[TableName, int, int], "Iterable[AgentArrays]"] = lambda *_: ()
    """Given ``champions`` or ``agents``, a condition and a replicate: that run's saved agents, by
    generation. This imports Numba."""
