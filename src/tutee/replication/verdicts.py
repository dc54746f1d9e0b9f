"""Verdicts on the claims, from the runs.

A contrast is *shown* to hold if a one-sided test puts it above its margin (or two put it within
the margin), and to fail if a test puts it on the other side. One-sided p-values are doubled, so
that they agree with the 95% intervals. A claim's p-value for holding is the largest of its
contrasts', and that for failing is the smallest times their number. Holm's correction then runs
over the claims of a preset.
"""

import functools
import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tutee.analysis.results import Results
from tutee.analysis.statistics.paired import LEVEL, Estimate, holm, paired
from tutee.replication.claims import CLAIMS, Claim, Contrast, Mean, Part
from tutee.replication.presets import PRESETS
from tutee.study.spec.definition import define

_LEAST_DIVERSITY = 1e-9


class _WithheldError(Exception):
    """The runs cannot speak to a claim."""


class Evidence:
    """The runs of one published experiment, which may be two arms among a study's many."""

    def __init__(self, preset: str, results: Results, prefix: str = "") -> None:
        """Take the arms called `prefix` + "evolution" and `prefix` + "culture"."""
        self._preset, self._results, self._prefix = preset, results, prefix

    @functools.cached_property
    def _arms(self) -> dict[str, pl.DataFrame]:
        published, study = define(self._preset, PRESETS[self._preset].table()), self._results.study
        length, frames = published.generations, {}
        if study.sweep or study.generations < length:
            raise _WithheldError(f"the claims are about {length} generations of one condition")
        for arm, _, settings in published.conditions:
            name = pl.col("arm") == self._prefix + arm
            if lacking := (self._results.runs.filter(name)["status"] != "done").sum():
                raise _WithheldError(f"{lacking} runs of the {arm} arm failed or are missing")
            frame = self._results.generations.filter(name, pl.col("generation") < length)
            if sorted(set(frame.filter("change")["generation"])) != settings.environment.planned(
                length
            ):
                raise _WithheldError("the world does not change when the paper's does")
            frames[arm] = frame.sort("replicate", "generation")
        return frames

    def values(self, mean: Mean) -> NDArray[np.float64]:
        """[replicate]"""
        frame = self._arms[mean.arm]
        curves = frame[mean.column].to_numpy().reshape(frame["replicate"].n_unique(), -1)
        values: NDArray[np.float64] = curves[:, mean.window].mean(axis=1)
        if np.isnan(values).any():
            raise _WithheldError(f"{mean.column} was not recorded")
        if mean.scale == "log":
            return np.log(np.maximum(values, _LEAST_DIVERSITY))
        return abs(values - np.median(values)) if mean.scale == "spread" else values


class _Finding(NamedTuple):
    contrast: Contrast
    estimate: Estimate
    p_holds: float
    p_fails: float


class Verdicts(NamedTuple):
    """What the runs say."""

    claims: pl.DataFrame
    """A row for each claim. A verdict that is withheld is inconclusive, and ``note`` says why."""
    parts: pl.DataFrame
    """A row for each part, with its least favourable contrast. Its verdict is not corrected."""


def judge(evidence: Mapping[str, Evidence]) -> Verdicts:
    """Judge the claims of the presets that there is evidence on."""
    claims: list[dict[str, Any]] = []
    parts: list[dict[str, Any]] = []
    for preset, group in itertools.groupby(CLAIMS, lambda claim: claim.preset):
        if preset in evidence:
            rows = [_judge(claim, evidence, parts) for claim in group]
            corrected = (holm([row[name] for row in rows]) for name in ("p_holds", "p_fails"))
            for row, holds, fails in zip(rows, *corrected, strict=True):
                claims.append(
                    row | {"verdict": _verdict(holds, fails), "p_holds": holds, "p_fails": fails}
                )
    return Verdicts(pl.DataFrame(claims), pl.DataFrame(parts, infer_schema_length=None))


def _verdict(p_holds: float, p_fails: float) -> str:
    if p_fails < LEVEL:
        return "contradicted"
    return "supported" if p_holds < LEVEL else "inconclusive"


def _judge(
    claim: Claim, evidence: Mapping[str, Evidence], parts: list[dict[str, Any]]
) -> dict[str, Any]:
    """A claim's row, before correction. The rows of its parts are added to `parts`."""
    row = {"id": claim.id, "verdict": "", "claim": claim.text, "preset": claim.preset}
    more = {"source": claim.source, "easy": claim.easy}
    try:
        findings = [list(_examine(part, claim.preset, evidence)) for part in claim.parts]
    except _WithheldError as reason:
        return row | more | {"p_holds": 1.0, "p_fails": 1.0, "note": f"withheld: {reason}"}
    rows = [
        _part_row(claim, part, found) for part, found in zip(claim.parts, findings, strict=True)
    ]
    parts += rows
    holds, fails = _combine(list(itertools.chain(*findings)))
    note = "; ".join(f"{row['part']}: {row['verdict']}" for row in rows) if len(rows) > 1 else ""
    return row | more | {"p_holds": holds, "p_fails": fails, "note": note}


def _combine(findings: list[_Finding]) -> tuple[float, float]:
    fails = len(findings) * min(finding.p_fails for finding in findings)
    return min(1.0, max(finding.p_holds for finding in findings)), min(1.0, fails)


def _part_row(claim: Claim, part: Part, findings: list[_Finding]) -> dict[str, Any]:
    contrast, estimate, *_ = max(findings, key=lambda finding: (finding.p_holds, -finding.p_fails))
    low, high = estimate.interval()
    return {
        "id": claim.id,
        "part": part.text,
        "verdict": _verdict(*_combine(findings)),
        "direction": part.direction,
        "margin": float(part.margin),
        "difference": estimate.difference,
        "low": low,
        "high": high,
        "effect_size": float(estimate.effect_size),
        "n": estimate.n,
        "test": {"within": f"two one-sided: {estimate.test}", "apart": "ranges"}.get(
            part.direction, estimate.test
        ),
        "contrast": str(contrast),
    }


def _examine(part: Part, preset: str, evidence: Mapping[str, Evidence]) -> Iterator[_Finding]:
    for contrast in part.contrasts:
        if missing := {mean.preset or preset for _, mean in contrast.terms} - evidence.keys():
            raise _WithheldError(f"it needs the {min(missing)} preset too")
        terms = [
            sign * evidence[mean.preset or preset].values(mean) for sign, mean in contrast.terms
        ]
        shared = min(map(len, terms))
        estimate, margin = paired(np.sum([term[:shared] for term in terms], axis=0)), part.margin
        if part.direction == "above":
            holds, fails = estimate.p_above(margin), estimate.p_below(margin)
        elif part.direction == "within":
            holds = estimate.p_equivalent(margin)
            fails = 2 * min(estimate.p_above(margin), estimate.p_below(-margin))
        else:  # a statement about these very runs, so it needs no test
            apart = terms[0].min() + terms[1].min() > margin
            holds, fails = (1.0, 1.0) if shared < 2 else (float(not apart), float(apart))
        yield _Finding(contrast, estimate, 2 * holds, 2 * fails)
