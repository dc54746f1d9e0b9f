"""What a reproduction leaves for its reader: tables of verdicts, and the report."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from tutee.analysis.files import write
from tutee.analysis.report import Chapter, Panel, write_report
from tutee.analysis.results import Results
from tutee.replication.chart import map_figure
from tutee.replication.presets import PRESETS, preset_of
from tutee.replication.robustness import standing, verdict_map
from tutee.replication.verdicts import Evidence, Verdicts, judge

TITLE = "Curran and O'Riordan's experiments, rerun"

_CLAIMS = (
    '"Higher" compares the cultural arm with the evolutionary arm. A claim is supported if tests '
    "show that all of its parts hold, and contradicted if they show that one fails. Holm's "
    "correction runs over the claims of each experiment. Inconclusive means that this many runs "
    "cannot tell. An easy claim is one that almost any model would meet."
)
_PARTS = (
    "Each part is a contrast between a run's means over windows of generations, which must be "
    "above its margin or within it. Diversities are compared by their logarithms. A part with "
    "several windows shows the least favourable. Intervals are 95%, and these verdicts are not "
    "corrected for their number."
)
_READINGS = (
    "Each reading settles one question that the papers leave open in another way than the presets "
    "do. The most literal takes the papers at their plainest word on every question. The table "
    "counts the readings that give each verdict. Its last column names those that contradict a "
    "claim which the presets support, or that support one which the presets do not."
)


def write_dossier(
    folder: Path, published: Mapping[str, Results], varied: Mapping[str, Results]
) -> Verdicts:
    """Write the verdicts and the report on some presets' results, and on their other readings."""
    verdicts = judge({name: Evidence(name, results) for name, results in published.items()})
    _save(verdicts.claims, folder / "claims.csv")
    _save(verdicts.parts, folder / "claim-parts.csv")
    preface = [Panel("Verdicts", _CLAIMS, shown(verdicts.claims))]
    if verdicts.parts.height:
        preface.append(Panel("The claims, part by part", _PARTS, _shown_parts(verdicts.parts)))
    if varied:
        table = verdict_map(published, varied)
        _save(table, folder / "readings.csv")
        preface.append(Panel("Claims by readings", _READINGS, standing(table), map_figure(table)))
    chapters = [_chapter(name, results) for name, results in published.items()]
    write_report(folder, chapters, title=TITLE, preface=preface)
    return verdicts


def _chapter(name: str, results: Results) -> Chapter:
    preset = PRESETS[name]
    title = preset.title if preset_of(results.study) else f"{name}, with other settings"
    return Chapter(results, title, preset.figures)


def shown(claims: pl.DataFrame) -> pl.DataFrame:
    """The verdicts as a reader wants them."""
    withheld = pl.col("note").str.starts_with("withheld")
    easy = pl.when("easy").then(pl.lit(" (easy)")).otherwise(pl.lit(""))
    return claims.select(
        "id",
        claim=pl.col("claim") + easy,
        source="source",
        verdict=pl.when(withheld).then(pl.lit("withheld")).otherwise("verdict"),
        note=pl.col("note").str.strip_prefix("withheld: "),
    )


def _shown_parts(parts: pl.DataFrame) -> pl.DataFrame:
    numbers = "difference", "low", "high", "effect_size", "n"
    return parts.select(
        "id", "part", "verdict", *numbers, "direction", "margin", "test", "contrast"
    )


def _save(table: pl.DataFrame, path: Path) -> None:
    write(path, table.write_csv().encode())
