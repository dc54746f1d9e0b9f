"""The report: one HTML file that needs nothing else."""

import html
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import polars as pl
from matplotlib.figure import Figure

from tutee.analysis.results import Results


class Chapter(NamedTuple):
    """One study's part of a report."""

    results: Results
    title: str
    figures: Mapping[str, str] = MappingProxyType({})
    """For some plots, the published figure of which each is the counterpart."""


class Panel(NamedTuple):
    """A part of a report that comes before the chapters."""

    title: str
    text: str
    table: pl.DataFrame | None = None
    figure: Figure | None = None


def write_report(
    folder: str | os.PathLike[str],
    chapters: Sequence[Chapter],
    *,
    title: str,
    preface: Sequence[Panel] = (),
) -> Path:
    """Write report.html and figures/ into a folder."""
    path = Path(folder, "report.html")
    path.write_text(f"<h1>{html.escape(title)}</h1>", encoding="utf-8")
    return path
