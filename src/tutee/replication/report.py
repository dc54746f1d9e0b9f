"""Judges a reproduction, and writes its tables of verdicts and its report."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from tutee.analysis.claims import Evidence, Verdicts, judge
from tutee.analysis.exports import write_csv
from tutee.analysis.report.page import Chapter, Panel, write_report
from tutee.analysis.results import Results
from tutee.replication.presets import PRESETS, preset_of
from tutee.replication.readings import agreement_figure, claims_by_reading, with_agreement
from tutee.study.spec.claims import parse_claims

_READINGS = (
    "A reading settles all that the papers leave open. These fit what the papers say of each arm "
    "by itself, and the presets are the most central of them. Each has only a few runs, so a claim "
    "counts as holding in it if the means lie on the claimed side. A reading agrees with a "
    "supported verdict if the claim holds in it, and with any other decided one if it does not."
)


def write_reproduction(
    folder: Path, published: Mapping[str, Results], varied: Mapping[str, Results]
) -> Verdicts:
    """Writes the verdicts and the report on some presets' results, and on their other readings."""
    verdicts, preface = judge_presets(published), []
    if (by_reading := claims_by_reading(varied)).height:
        write_csv(folder / "readings.csv", by_reading)
        verdicts = verdicts._replace(claims=(claims := with_agreement(verdicts.claims, by_reading)))
        shown = claims["id", "verdict", "readings", "holds_in", "agreeing"]
        preface.append(Panel("Claims by readings", _READINGS, shown, agreement_figure(claims)))
    chapters = [_chapter(name, results) for name, results in published.items()]
    papers = {PRESETS[name].paper.name: PRESETS[name].paper.content for name in published}.values()
    citations = "\n\n".join(line for paper in papers for line in paper["citations"])
    preface.append(Panel("Sources", citations))
    title = "; ".join(paper["title"] for paper in papers)
    write_report(folder, chapters, title=title, preface=preface, verdicts=verdicts)
    return verdicts


def judge_presets(results: Mapping[str, Results]) -> Verdicts:
    """Returns the verdicts on some presets' claims, with the column ``preset``.

    The claims are those of the paper's files, whatever the studies hold.
    """
    outcomes, tables = {name: each.outcome for name, each in results.items()}, []
    for name, outcome in outcomes.items():
        claims = parse_claims(PRESETS[name].table()["claims"])
        verdicts = judge(Evidence(outcome, outcomes), claims)
        tables.append([each.with_columns(preset=pl.lit(name)) for each in verdicts])
    return Verdicts(*map(pl.concat, zip(*tables, strict=True)))


def _chapter(name: str, results: Results) -> Chapter:
    preset = PRESETS[name]
    title = preset.title if preset_of(results.study) else f"{name}, with other settings"
    remarks = preset.get("remark", ""), preset.departures(results.study)
    return Chapter(results, title, preset.figures, " ".join(remarks).strip())
