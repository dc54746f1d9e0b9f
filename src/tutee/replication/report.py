"""Judges a reproduction, and writes its tables of verdicts, its map of readings and its report."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tutee.analysis.claims import Evidence, Verdicts, judge
from tutee.analysis.exports import write_csv
from tutee.analysis.plots import style
from tutee.analysis.report.page import Chapter, Panel, write_report
from tutee.analysis.results import Results
from tutee.replication.presets import PRESETS, preset_of
from tutee.replication.readings import READINGS, prefix
from tutee.study.spec.claims import parse_claims

_READINGS = (
    "Each reading settles one question that the papers leave open in another way than the presets "
    "do. The most literal takes the papers at their plainest word on every question. The table "
    "counts the readings that give each verdict. Its last column names those that contradict a "
    "claim which the presets support, or that support one which the presets do not."
)


def write_reproduction(
    folder: Path, published: Mapping[str, Results], varied: Mapping[str, Results]
) -> Verdicts:
    """Write the verdicts and the report on some presets' results, and on their other readings."""
    verdicts, preface = judge_presets(published), []
    if varied:
        table = verdict_map(verdicts, varied)
        write_csv(folder / "readings.csv", table)
        preface.append(Panel("Claims by readings", _READINGS, standing(table), map_figure(table)))
    chapters = [_chapter(name, results) for name, results in published.items()]
    papers = {PRESETS[name].paper.name: PRESETS[name].paper.content for name in published}.values()
    citations = "\n\n".join(line for paper in papers for line in paper["citations"])
    preface.append(Panel("Sources", citations))
    title = "; ".join(paper["title"] for paper in papers)
    write_report(folder, chapters, title=title, preface=preface, verdicts=verdicts)
    return verdicts


def judge_presets(results: Mapping[str, Results], arm_prefix: str = "") -> Verdicts:
    """Returns the verdicts on some presets' claims, with the column ``preset``.

    The claims are those of the paper's files, whatever the studies hold. They are judged on the
    arms whose names have `arm_prefix` in front.
    """
    outcomes, tables = {name: each.outcome for name, each in results.items()}, []
    for name, outcome in outcomes.items():
        table = PRESETS[name].table()
        arms = {arm: arm_prefix + arm for arm in table["arms"]}
        claims = [claim.moved(arms) for claim in parse_claims(table["claims"])]
        verdicts = judge(Evidence(outcome, outcomes), claims)
        tables.append([each.with_columns(preset=pl.lit(name)) for each in verdicts])
    return Verdicts(*map(pl.concat, zip(*tables, strict=True)))


def _chapter(name: str, results: Results) -> Chapter:
    preset = PRESETS[name]
    title = preset.title if preset_of(results.study) else f"{name}, with other settings"
    return Chapter(results, title, preset.figures)


PRESETS_ROW = "the presets"


def verdict_map(published: Verdicts, varied: Mapping[str, Results]) -> pl.DataFrame:
    """A row for each claim under the presets, and under each reading that changes its preset."""
    frames = [published.claims.with_columns(reading=pl.lit(PRESETS_ROW))]
    for name, _ in READINGS:
        own = {
            preset: results
            for preset, results in varied.items()
            if any(arm.startswith(prefix(name)) for arm in results.study.arms)
        }
        if own:
            claims = judge_presets(own, prefix(name)).claims
            frames.append(claims.with_columns(reading=pl.lit(name)))
    return pl.concat(frames).select("reading", "id", "verdict", "preset", "note")


def standing(verdicts: pl.DataFrame) -> pl.DataFrame:
    """A row for each claim of a map: how many readings give each verdict, and which dissent."""
    verdict, reading = pl.col("verdict"), pl.col("reading")
    names = "supported", "too small", "inconclusive", "contradicted"
    opposite = (
        pl.when(verdict.first() == "supported")
        .then(pl.lit("contradicted"))
        .otherwise(pl.lit("supported"))
    )
    return verdicts.group_by("id", maintain_order=True).agg(
        verdict.first().alias("presets"),
        *((verdict == name).slice(1).sum().alias(name) for name in names),
        reading.filter(verdict == opposite).str.join(", ").alias("reversed by"),
    )


_LOOKS: dict[str, dict[str, Any]] = {
    "supported": {"marker": "o", "color": style.BLUE, "markersize": 7.0},
    "contradicted": {"marker": "X", "color": style.VERMILION, "markersize": 7.0},
    "too small": {"marker": "s", "color": style.GREY, "markersize": 4.5},
    "inconclusive": {"marker": "o", "color": style.GREY, "markersize": 3.5, "fillstyle": "none"},
}
_LEFT, _TOP, _ROW = 1.62, 0.3, 0.16
"""Inches."""


def map_figure(verdicts: pl.DataFrame) -> Figure:
    """Draw the rows of `verdict_map`."""
    readings = verdicts["reading"].unique(maintain_order=True).to_list()
    claims = verdicts.select("id", "preset").unique(maintain_order=True).rows()
    looks: dict[str, dict[str, Any]] = {
        name: look | {"linestyle": "none", "markeredgewidth": 0.6} for name, look in _LOOKS.items()
    }
    note = "A blank: the reading is that preset's own, or does not apply to its task."
    legend = [Line2D([], [], label=name, **look) for name, look in looks.items()]
    layout, height = style.Layout(), _TOP + _ROW * len(readings) + 0.05
    axes = layout.canvas(height + 0.2)
    axes.set(xlim=(0, style.WIDTH), ylim=(height, 0))

    gaps = itertools.accumulate(a[1] != b[1] for a, b in itertools.pairwise([claims[0], *claims]))
    slots = [place + gap / 2 for place, gap in enumerate(gaps)]
    pitch = min((style.WIDTH - _LEFT - 0.15) / (slots[-1] + 0.5), 0.35)
    x = {
        claim: _LEFT + (slot + 0.5) * pitch for (claim, _), slot in zip(claims, slots, strict=True)
    }
    y = {reading: _TOP + (row + 0.5) * _ROW for row, reading in enumerate(readings)}
    for claim, at in x.items():
        axes.text(
            at, _TOP - 0.03, claim, size=style.SMALL - 1, ha="center", va="bottom", rotation=90
        )
    for row, (reading, at) in enumerate(y.items()):
        weight = "normal" if row else "bold"
        axes.text(
            _LEFT - 0.05, at, reading, size=style.SMALL, ha="right", va="center", weight=weight
        )
        if row % 2 == 0:
            axes.axhspan(at - _ROW / 2, at + _ROW / 2, color=style.FAINT, alpha=0.6, linewidth=0)
    for name, look in looks.items():
        cells = verdicts.filter(pl.col("verdict") == name)
        axes.plot(
            [x[claim] for claim in cells["id"]], [y[each] for each in cells["reading"]], **look
        )
    return layout.finish(legend, note)
