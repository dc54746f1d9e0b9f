"""The report: one HTML file that needs nothing else.

Which figures a study's chapter has, and what their captions say.
"""

import base64
import contextlib
import io
import logging
import os
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import jinja2
import polars as pl
from matplotlib.figure import Figure

from tutee.analysis import measures as recovery
from tutee.analysis.agents import fittest
from tutee.analysis.exports import protect_inputs, write
from tutee.analysis.measures import (
    AT_A_CHANGE,
    CHANCE,
    COSTS,
    DIVERSITIES,
    label,
    means,
    measured,
    of_changes,
)
from tutee.analysis.plots.by_name import CURVES, columns_of
from tutee.analysis.report import tables as tabulation
from tutee.analysis.results import Results
from tutee.tasks.games.rules import GameSettings

logger = logging.getLogger(__name__)

PNG_DPI = 200
_NO_GLYPH = r"Glyph \d+ .* missing from font"
FEW_CONDITIONS = 7
"""Among more conditions than this, a report compares the arms on mean fitness alone."""


class Chapter(NamedTuple):
    """One study's part of a report."""

    results: Results
    title: str
    figures: Mapping[str, str] = MappingProxyType({})
    """For some of the named curves, the published figure of which each is the counterpart."""


class Panel(NamedTuple):
    """A part of a report that comes before the chapters."""

    title: str
    text: str
    table: pl.DataFrame | None = None
    figure: Figure | None = None


class _Picture(NamedTuple):
    number: int
    name: str
    svg: str
    """In base 64."""
    caption: str
    counterpart: str | None


class _Gallery:
    """Numbers figures and saves them, each under a name of its own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names: set[str] = set()

    def add(
        self, figure: Figure, name: str, caption: str, counterpart: str | None = None
    ) -> _Picture:
        name = re.sub("[^a-z0-9_]+", "-", name.lower()).strip("-")[-120:] or "figure"
        while name in self._names:
            name += f"-{len(self._names) + 1}"
        self._names.add(name)
        svg = self._save(figure, name, "svg", metadata={"Date": None})
        self._save(figure, name, "png", dpi=PNG_DPI, pil_kwargs={"compress_level": 2})
        return _Picture(
            len(self._names), name, base64.b64encode(svg).decode(), caption, counterpart
        )

    def _save(self, figure: Figure, name: str, suffix: str, **options: Any) -> bytes:
        image = io.BytesIO()
        figure.savefig(image, format=suffix, **options)
        write(self._folder / f"{name}.{suffix}", image.getvalue())
        return image.getvalue()


@contextlib.contextmanager
def _lacking_letters_told_once() -> Iterator[None]:
    """Matplotlib warns of each letter that its font lacks, in figure after figure."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", _NO_GLYPH)
        yield
    others = [each for each in caught if not re.match(_NO_GLYPH, str(each.message))]
    for each in others:
        warnings.showwarning(each.message, each.category, each.filename, each.lineno)
    if len(others) < len(caught):
        logger.warning(
            "The figures show boxes for letters that their font lacks. "
            "Name a font that has them as font.family in a matplotlibrc file."
        )


@_lacking_letters_told_once()
def write_report(
    folder: str | os.PathLike[str],
    chapters: Sequence[Chapter],
    *,
    title: str,
    preface: Sequence[Panel] = (),
) -> Path:
    """Write report.html and figures/ into a folder, and give the report's path."""
    path = Path(folder).expanduser() / "report.html"
    for old in (path, *path.parent.glob("figures/*.svg"), *path.parent.glob("figures/*.png")):
        for chapter in chapters:
            protect_inputs(chapter.results.outcome, old)
    gallery = _Gallery(path.with_name("figures"))
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("tutee.analysis.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("report.html").render(
        title=title,
        preface=[_panel(panel, gallery) for panel in preface],
        chapters=[_chapter(chapter, gallery) for chapter in chapters],
        before=recovery.BEFORE,
        regained=recovery.REGAINED,
    )
    write(path, page.encode(errors="replace"))
    return path


def _panel(panel: Panel, gallery: _Gallery) -> dict[str, Any]:
    title, text, table, figure = panel
    return {
        "title": title,
        "paragraphs": text.split("\n\n"),
        "table": None if table is None else tabulation.tabulate(table),
        "picture": None if figure is None else gallery.add(figure, title, title),
    }


def _chapter(chapter: Chapter, gallery: _Gallery) -> dict[str, Any]:
    results, study = chapter.results, chapter.results.study
    done = (results.runs["status"] == "done").sum()
    varying, shared = tabulation.of_settings(study)
    return {
        "title": chapter.title,
        "study": study,
        "done": done,
        "runs": results.runs.height,
        "tasks": results.outcome.provenance.get("tasks", []),
        "unfinished": tabulation.of_unfinished(study, results.runs),
        "findings": _findings(chapter, gallery) if done else None,
        "varying": varying,
        "shared": shared,
        "provenance": tabulation.of_provenance(results.outcome.provenance),
    }


def _findings(chapter: Chapter, gallery: _Gallery) -> dict[str, Any]:
    results, _, published = chapter

    def draw(exhibit: Exhibit) -> _Picture:
        figure = results.plot(exhibit.plot, **exhibit.options)
        name = f"{results.study.name}-{exhibit.name}"
        return gallery.add(figure, name, exhibit.caption, published.get(exhibit.plot))

    measures = [draw(exhibit) for exhibit in of_measures(results, published)]
    drawn = {picture.counterpart for picture in measures}
    return {
        "measures": measures,
        "missing": [figure for figure in published.values() if figure not in drawn],
        "champion": [draw(exhibit) for exhibit in of_champion(results)],
        "summary": _summary(results),
        "comparison": _comparison(results) if len(results.study.arms) > 1 else None,
    }


def _summary(results: Results) -> tabulation.Table:
    measures = *of_changes(results.generations, *AT_A_CHANGE), "mean_best", "final_fitness", *COSTS
    table = means(results.outcome, results.generations, measures)
    return tabulation.of_summary(results.study, table)


def _comparison(results: Results) -> dict[str, Any]:
    few = len(results.study.conditions) <= FEW_CONDITIONS
    found = results.compare(None if few else "fitness_mean")
    return {
        "baseline": next(iter(results.study.arms)),
        "table": tabulation.of_comparison(results.study, found),
        "tally": found["finding"].value_counts().sort("finding").rows(),
        "call": "results.compare()" if few else "results.compare('fitness_mean')",
        "family": found.height,
    }


_CAPTIONS = {
    "fitness": "Mean fitness of the population.",
    "error": "Mean error of the population, which is 1 minus its fitness.",
    "teaching": "Mean fitness at birth, and after teaching or any other learning.",
    "genotypic": "Genotypic diversity: the mean distance between two genomes at birth.",
    "phenotypic": "Phenotypic diversity: the mean distance between two agents' outputs.",
    "games": "Shares of all games by who completed a line, whether or not that was their object.",
    "structure": "The size of the networks, and of the genes behind them, as population means.",
}
_ON_REQUEST = {
    *("fitness_best", "innate_phenotypic_diversity", "links", "reversed_share"),
    *("held_out_fitness_best", "held_out_accuracy_best", "diversity_sample"),
    *CHANCE.values(),
    *COSTS,
}
"""Columns that `Results.plot` draws, but that would crowd a report."""


class Exhibit(NamedTuple):
    """A figure still to be drawn."""

    name: str
    """For its files."""
    caption: str
    plot: str
    options: Mapping[str, Any]


def of_measures(results: Results, published: Mapping[str, str]) -> Iterator[Exhibit]:
    """The counterparts of the published figures, and all else that was recorded."""
    recorded = measured(results.generations)
    drawn = {column for quantities in CURVES.values() for column in columns_of(quantities)}
    own = [column for column in recorded if column not in drawn | _ON_REQUEST]
    plots = ["error" if "error" in published else "fitness"]
    if results.study.sweep:
        yield from _of_sweep(results, [name for name in recorded if name in (*DIVERSITIES, *own)])
    else:
        rows = results.generations
        taught = (rows["innate_fitness_mean"] != rows["fitness_mean"]).any()
        plots += ["teaching"] if taught else []
        plots += ["genotypic", "phenotypic", "games", "structure"]
    for plot in dict.fromkeys([*published, *plots]):
        if set(columns_of(CURVES[plot])) <= set(recorded):
            yield Exhibit(plot, _CAPTIONS[plot], plot, {})
    if not results.study.sweep:
        yield from (Exhibit(name, f"{label(name)}.", "curve", {"column": name}) for name in own)


def _of_sweep(results: Results, measures: list[str]) -> Iterator[Exhibit]:
    at_a_change = of_changes(results.generations, "drop", "recovery_time")
    for outcome in ("fitness_mean", *at_a_change, *measures):
        caption = f"{label(outcome)} across the sweep."
        yield Exhibit(f"sweep-{outcome}", caption, "sweep", {"outcome": outcome})
        if outcome == "fitness_mean" and len(results.study.arms) > 1:
            baseline = next(iter(results.study.arms))
            caption = f"Mean fitness less that of {baseline}, paired by replicate."
            yield Exhibit("sweep-difference", caption, "sweep", {"baseline": baseline})


def of_champion(results: Results) -> Iterator[Exhibit]:
    """The fittest champion before any change, and the games of its run's last champion too."""
    champion = fittest(results.champions).row(0, named=True)
    condition = results.study.conditions[champion["condition"]]
    where = {key: value for key, value in condition.point.items() if value is not None}
    run = {"arms": condition.arm, "where": where, "replicate": champion["replicate"]}
    network = (
        "The network after any teaching. Verbal nodes are the hidden ones that feed an output."
    )
    yield Exhibit("network", network, "network", run)
    yield Exhibit("genome", "The genome from which it was born.", "genome", run)
    if isinstance(condition.settings.task, GameSettings):
        yield Exhibit(
            "boards", "Its games against minimax, with the moves numbered.", "boards", run
        )
        if champion["generation"] < (last := results.study.generations - 1):
            caption = "The games of the same run's last champion."
            yield Exhibit("boards-last", caption, "boards", run | {"generation": last})
