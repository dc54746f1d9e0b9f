"""Holds runs against a paper's descriptions, and its claims against every admitted reading.

Both go by the means over a few runs, with no test: a statement *holds* if the mean of each of its
contrasts is on the stated side of its margin.
"""

import contextlib
from collections.abc import Mapping

import polars as pl
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from tutee.analysis.claims import Evidence
from tutee.analysis.plots import style
from tutee.analysis.results import Results
from tutee.analysis.statistics.decisions import INCONCLUSIVE, SUPPORTED, VERDICTS
from tutee.errors import InputError
from tutee.replication.presets import PRESETS, SEPARATOR
from tutee.study.spec.claims import Claim, parse_claims

_COLUMNS = {"reading": pl.String, "id": pl.String, "preset": pl.String, "holds": pl.Boolean}
_COLOURS = dict(zip(VERDICTS, (style.BLUE, style.VERMILION, style.ORANGE, style.GREY), strict=True))


def descriptions(preset: str, arm: str) -> list[Claim]:
    """Returns what a preset's paper says of one arm by itself."""
    tables = PRESETS[preset].paper.read("identification").get("descriptions", [])
    own = [table for table in tables if preset in table.pop("presets") and arm in table["arm"]]
    return parse_claims([table | {"arm": arm} for table in own])


def holds(evidence: Evidence, claim: Claim) -> bool:
    """Returns whether a claim holds in the means. Raises InputError if the runs cannot test it."""
    return all(sample.lead() > 0 for sample in evidence.samples(claim))


def claims_by_reading(varied: Mapping[str, Results]) -> pl.DataFrame:
    """Returns whether each claim holds under each reading whose runs can test it.

    `varied` has the results of `Preset.varied` studies, by preset.
    """
    outcomes, rows = {name: results.outcome for name, results in varied.items()}, []
    for preset, outcome in outcomes.items():
        table, evidence = PRESETS[preset].table(), Evidence(outcome, outcomes)
        readings = dict.fromkeys(arm.rpartition(SEPARATOR)[0] for arm in outcome.study.arms)
        for claim in parse_claims(table["claims"]):
            for reading in readings:
                moved = claim.moved({arm: reading + SEPARATOR + arm for arm in table["arms"]})
                with contextlib.suppress(InputError):
                    rows.append((reading, claim.id, preset, holds(evidence, moved)))
    return pl.DataFrame(rows, _COLUMNS, orient="row")


def with_agreement(claims: pl.DataFrame, by_reading: pl.DataFrame) -> pl.DataFrame:
    """Adds to some verdicts the number of readings, and the shares that hold and that agree.

    A reading agrees with ``supported`` if the claim holds in it, and otherwise if it does not.
    """
    shares = by_reading.group_by("preset", "id").agg(readings=pl.len(), holds_in=pl.mean("holds"))
    verdict, share = pl.col("verdict"), pl.col("holds_in")
    agreeing = (
        pl.when(verdict == SUPPORTED).then(share).when(verdict != INCONCLUSIVE).then(1 - share)
    )
    joined = claims.join(shares, on=["preset", "id"], how="left", maintain_order="left")
    return joined.with_columns(agreeing=agreeing)


def agreement_figure(claims: pl.DataFrame) -> Figure:
    """Draws, from `with_agreement`, the share of readings in which each claim holds."""
    claims, layout = claims.drop_nulls("holds_in"), style.Layout()
    (axes,) = layout.panels([""], 1, 2.4)
    places, shares = range(claims.height), claims["holds_in"].to_numpy() * 100
    colours = [_COLOURS[verdict] for verdict in claims["verdict"]]
    axes.vlines(places, 0, shares, colors=colours, linewidth=1.5)
    axes.scatter(places, shares, s=22, c=colours, clip_on=False, zorder=3)
    axes.set_xticks(places, claims["id"].to_list(), rotation=90)
    axes.set(ylim=(0, 100), ylabel="Readings in which it holds (%)", xlim=(-0.7, len(places) - 0.3))
    legend = [Patch(color=_COLOURS[v], label=v) for v in VERDICTS if v in claims["verdict"]]
    note = f"{claims['readings'].max()!s} readings. The colour is the verdict under the presets."
    return layout.finish(legend, note)
