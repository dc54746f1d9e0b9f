"""Writes the report, one HTML file that needs nothing else. The template lays out its tables."""

import base64
import contextlib
import io
import itertools
import logging
import math
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol, TypeAlias

import jinja2
import polars as pl
from matplotlib.figure import Figure

from tutee.analysis import measures
from tutee.analysis.claims import FILES, Verdicts
from tutee.analysis.exports import protect_inputs, write
from tutee.analysis.measures import CHANCE, COSTS, DIVERSITIES, if_any_change, label
from tutee.analysis.plots.curves import CURVES, columns_of
from tutee.analysis.selection import fittest, format_value
from tutee.simulation.dotted_keys import dotted, flatten
from tutee.study.spec.contrasts import AT_A_CHANGE
from tutee.study.spec.definition import Study
from tutee.study.storage.folder import Folder
from tutee.study.storage.outcome import Outcome
from tutee.tasks.games.rules import GameSettings

logger = logging.getLogger(__name__)

PNG_DPI = 200
_NO_GLYPH = r"Glyph \d+ .* missing from font"
FEW_CONDITIONS = 7
"""Among more conditions than this, a report compares the arms on mean fitness alone."""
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

FigureRequest: TypeAlias = tuple[str, str, str, dict[str, Any]]
"""A figure's file name and caption, then the name and options for `Results.plot`."""


class Reportable(Protocol):
    """What a report needs of `Results`, whose module imports this one."""

    outcome: Outcome

    @property
    def generations(self) -> pl.DataFrame:
        """See `Results.generations`."""

    def plot(self, name: str, **options: Any) -> Figure:
        """See `Results.plot`."""

    def compare(self, measures: str | None) -> pl.DataFrame:
        """See `Results.compare`."""


class Chapter(NamedTuple):
    """One study's part of a report."""

    results: Reportable
    title: str
    figures: Mapping[str, str] = MappingProxyType({})
    """For some of the named curves, the published figure of which each is the counterpart."""
    remark: str = ""
    """Stands above the verdicts on its claims."""


class Panel(NamedTuple):
    """A part of a report that comes before the chapters."""

    title: str
    text: str
    table: pl.DataFrame | None = None
    figure: Figure | None = None


class _FigureFiles:
    """Numbers figures, and saves each as SVG and PNG under a name of its own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names: set[str] = set()

    def save(self, figure: Figure, name: str) -> tuple[int, str, str]:
        """Returns the figure's number, the stem of its files, and the SVG in base 64."""
        name = re.sub("[^a-z0-9_]+", "-", name.lower()).strip("-")[-120:] or "figure"
        while name in self._names:
            name += f"-{len(self._names) + 1}"
        self._names.add(name)
        svg, png = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", dpi=PNG_DPI, pil_kwargs={"compress_level": 2})
        figure.set_layout_engine("none")  # the layout is done, and takes as long as drawing
        figure.savefig(svg, format="svg", metadata={"Date": None})
        write(self._folder / f"{name}.svg", svg.getvalue())
        write(self._folder / f"{name}.png", png.getvalue())
        return len(self._names), name, base64.b64encode(svg.getvalue()).decode()


@contextlib.contextmanager
def _one_warning_for_missing_glyphs() -> Iterator[None]:
    """Replaces Matplotlib's warning for each letter that its font lacks by one log message."""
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


@_one_warning_for_missing_glyphs()
def write_report(
    folder: str | os.PathLike[str],
    chapters: Sequence[Chapter],
    *,
    title: str,
    preface: Sequence[Panel] = (),
    verdicts: Verdicts | None = None,
) -> Path:
    """Writes report.html, figures/ and any verdicts into a folder. Returns the report's path."""
    path = Path(folder).expanduser() / "report.html"
    verdicts = verdicts if verdicts and verdicts.claims.height else None
    replaced = [path, *path.parent.glob("figures/*.svg"), *path.parent.glob("figures/*.png")]
    if verdicts and not Folder(path.parent).holds_study():  # there they are tutee's own
        replaced += map(path.with_name, FILES)
    for old, chapter in itertools.product(replaced, chapters):
        protect_inputs(chapter.results.outcome, old)
    if verdicts:
        verdicts.save(path.parent)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("tutee.analysis.report"),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"cell": _cell, "label": label, "ranges": _ranges, "value": format_value}
    page = templates.get_template("report.html").render(
        title=title,
        preface=preface,
        verdicts=verdicts,
        chapters=[_chapter(*chapter) for chapter in chapters],
        files=_FigureFiles(path.with_name("figures")),
        measures=measures,
    )
    write(path, page.encode(errors="replace"))
    return path


def _chapter(
    results: Reportable, title: str, published: Mapping[str, str], remark: str
) -> dict[str, Any]:
    """Returns what the template shows of one study."""
    study, runs = results.outcome.study, results.outcome.runs
    unfinished = (
        runs.filter(pl.col("status") != "done")
        .group_by("condition", "status", "error", maintain_order=True)
        .agg("replicate", pl.col("generations").max())
        .sort("status", maintain_order=True)
    )
    done = (runs["status"] == "done").sum()
    return {
        "title": title,
        "remark": remark,
        "results": results,
        "published": published,
        "done": done,
        "unfinished": unfinished.rows(),
        "findings": _findings(results, published) if done else None,
        "settings": _settings(study),
        "provenance": flatten(results.outcome.provenance),
    }


def _findings(results: Reportable, published: Mapping[str, str]) -> dict[str, Any]:
    """Returns the figures and statistics of a study in which some run has finished."""
    study, rows = results.outcome.study, results.generations
    swept = [pl.col(key).cast(pl.String).fill_null("any") for key in study.sweep]
    names = *if_any_change(rows, *AT_A_CHANGE), "mean_best", "final_fitness", *COSTS
    compared = None if len(study.conditions) <= FEW_CONDITIONS else "fitness_mean"
    has_baseline = len(study.arms) > 1
    return {
        "measures": list(_measure_figures(study, rows, published)),
        "champion": list(_champion_figures(study, results.outcome.table("champions"))),
        "summary": measures.per_condition(results.outcome, rows, names).with_columns(swept),
        "compared": compared,
        "comparison": results.compare(compared).with_columns(swept) if has_baseline else None,
    }


def _measure_figures(
    study: Study, rows: pl.DataFrame, published: Mapping[str, str]
) -> Iterator[FigureRequest]:
    """Yields the counterparts of the published figures, and figures of the other measures."""
    recorded = measures.measured(rows)
    drawn = {column for quantities in CURVES.values() for column in columns_of(quantities)}
    own = [column for column in recorded if column not in drawn | _ON_REQUEST]
    plots = ["error" if "error" in published else "fitness"]
    if study.sweep:
        others = [name for name in recorded if name in (*DIVERSITIES, *own)]
        for name in ("fitness_mean", *if_any_change(rows, "drop", "recovery_time"), *others):
            yield f"sweep-{name}", f"{label(name)} across the sweep.", "sweep", {"outcome": name}
            if name == "fitness_mean" and len(arms := list(study.arms)) > 1:
                caption = f"Mean fitness less that of {arms[0]}, paired by replicate."
                yield "sweep-difference", caption, "sweep", {"baseline": arms[0]}
    else:
        plots += ["teaching"] if (rows["innate_fitness_mean"] != rows["fitness_mean"]).any() else []
        plots += ["genotypic", "phenotypic", "games", "structure"]
    for plot in dict.fromkeys([*published, *plots]):
        if set(columns_of(CURVES[plot])) <= set(recorded):
            yield plot, _CAPTIONS[plot], plot, {}
    if not study.sweep:
        yield from ((name, f"{label(name)}.", "curve", {"column": name}) for name in own)


def _champion_figures(study: Study, champions: pl.DataFrame) -> Iterator[FigureRequest]:
    """Yields drawings of the fittest first champion, and the games of its run's last champion."""
    champion = fittest(champions).row(0, named=True)
    arm, point, settings = study.conditions[champion["condition"]]
    where = {key: value for key, value in point.items() if value is not None}
    run = {"arms": arm, "where": where, "replicate": champion["replicate"]}
    caption = "The network after any teaching. Verbal nodes are hidden ones that feed an output."
    yield "network", caption, "network", run
    yield "genome", "The genome from which it was born.", "genome", run
    if isinstance(settings.task, GameSettings):
        yield "boards", "Its games against minimax, with the moves numbered.", "boards", run
        if champion["generation"] < (last := study.generations - 1):
            caption = "The games of the same run's last champion."
            yield "boards-last", caption, "boards", run | {"generation": last}


def _settings(study: Study) -> tuple[list[list[str]], list[list[str]]]:
    """Returns rows for the settings that vary among the conditions, by arm, and for the rest."""
    seen: dict[str, dict[str, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
    for arm, point, settings in study.conditions:
        for key, value in dotted(settings).items():
            idle = key in point and point[key] is None
            seen[key][arm][repr(value)] = "no effect" if idle else value
    varying = []
    shared = [["replicates", str(study.replicates)], ["generations", str(study.generations)]]
    for key, arms in seen.items():
        cells = ["; ".join(dict.fromkeys(map(format_value, arms[a].values()))) for a in study.arms]
        if key in study.sweep or len(set(cells)) > 1:
            varying.append([key, *cells])
        else:
            shared.append([key, cells[0]])
    return varying, shared


def _cell(value: Any) -> str:
    """Returns a table cell's text, with numbers rounded for reading."""
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return "\N{EN DASH}"
    if isinstance(value, float):
        size = abs(value)
        form = ",.0f" if size >= 100 or not size else ".1f" if size >= 10 else ".3f"
        return format(value, ".1e" if 0 < size < 0.001 else form).replace("-", "\N{MINUS SIGN}")
    return str(value)


def _ranges(numbers: list[int]) -> str:
    """Returns whole numbers as text, such as "0, 2-5"."""
    present = set(numbers)
    firsts = sorted(number for number in present if number - 1 not in present)
    lasts = sorted(number for number in present if number + 1 not in present)
    spans = zip(firsts, lasts, strict=True)
    return ", ".join(str(a) if a == b else f"{a}\N{EN DASH}{b}" for a, b in spans)
