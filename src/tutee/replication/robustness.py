"""How the verdicts fare under other readings."""

from collections.abc import Mapping

import polars as pl

from tutee.analysis.results import Results
from tutee.replication.readings import READINGS, prefix
from tutee.replication.verdicts import Evidence, judge

PRESETS_ROW = "the presets"


def verdict_map(published: Mapping[str, Results], varied: Mapping[str, Results]) -> pl.DataFrame:
    """A row for each claim under the presets, and under each reading that changes its preset."""
    usual = {name: Evidence(name, results) for name, results in published.items()}
    frames = [judge(usual).claims.with_columns(reading=pl.lit(PRESETS_ROW))]
    for name, _ in READINGS:
        own = {
            preset: Evidence(preset, results, prefix(name))
            for preset, results in varied.items()
            if f"{prefix(name)}culture" in results.study.arms
        }
        if own:
            claims = judge(usual | own).claims.filter(pl.col("preset").is_in(list(own)))
            frames.append(claims.with_columns(reading=pl.lit(name)))
    return pl.concat(frames).select(
        "reading", "id", "verdict", "preset", "p_holds", "p_fails", "note"
    )


def standing(verdicts: pl.DataFrame) -> pl.DataFrame:
    """A row for each claim of a map: how many readings give each verdict, and which dissent."""
    verdict, reading = pl.col("verdict"), pl.col("reading")
    names = "supported", "inconclusive", "contradicted"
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
