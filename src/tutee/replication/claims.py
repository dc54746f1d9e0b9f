"""The terms in which claims are stated: differences between a run's means over windows.

The papers' 35 claims. "Higher" compares the cultural arm with the evolutionary arm.

Diversities are compared by their logarithms, so that margins do not hang on the scale of weights.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Mean(NamedTuple):
    """One number per run: the mean of a column over some generations."""

    arm: str
    column: str
    window: range
    scale: Literal["plain", "log", "spread"]
    """As it is, its logarithm, or its distance from the median over the arm's runs."""
    preset: str | None = None
    """Where it comes from another preset than the claim's."""

    def __str__(self) -> str:
        first, last = self.window[0], self.window[-1]
        window = first if first == last else f"{first}-{last}"
        text = f"{self.preset or ''} {self.arm} {self.column}[{window}]".strip()
        return text if self.scale == "plain" else f"{self.scale}({text})"


@dataclass(frozen=True)
class Contrast:
    """A sum of means, each added or subtracted. It has one value for each replicate."""

    terms: tuple[tuple[int, Mean], ...]

    def __sub__(self, other: "Contrast") -> "Contrast":
        return Contrast(self.terms + tuple((-sign, mean) for sign, mean in other.terms))

    def __str__(self) -> str:
        signed = (f"{'+' if sign > 0 else '-'} {mean}" for sign, mean in self.terms)
        return " ".join(signed).removeprefix("+ ")


class Part(NamedTuple):
    """One thing that a claim asserts, of each of its contrasts."""

    text: str
    direction: Literal["above", "within", "apart"]
    """The contrast is above the margin; is within the margin of zero; or every run's first mean is
    above every run's second."""
    margin: float
    contrasts: tuple[Contrast, ...]


class Claim(NamedTuple):
    """A claim holds only if all of its parts do."""

    id: str
    preset: str
    source: str
    text: str
    parts: tuple[Part, ...]
    easy: bool = False
    """Whether almost any model would meet it."""


FITNESS_MARGIN = 0.005
"""A difference in fitness must pass this to count."""
DIVERSITY_MARGIN = math.log(1.02)
SAME_FITNESS = 0.02
"""Two levels of fitness are the same if they are shown to lie within this of each other."""

START, BEFORE, CHANGE, END = range(1), range(180, 200), range(200, 201), range(380, 400)
WAKE, CALM = range(200, 210), range(230, 250)
FIRST_HALF, SECOND_HALF, MOSTLY = range(50, 200), range(200, 400), range(50, 400)
QUARTERS = range(1, 100), range(100, 200), range(200, 300), range(300, 400)
ARMS = EVOLUTION, CULTURE = "evolution", "culture"

Measure = Callable[[str, range], Contrast]


def _measure(
    column: str, scale: Literal["plain", "log", "spread"], preset: str | None = None
) -> Measure:
    return lambda arm, window: Contrast(((1, Mean(arm, column, window, scale, preset)),))


fitness, innate = _measure("fitness_mean", "plain"), _measure("innate_fitness_mean", "plain")
genotypic, phenotypic = (_measure(f"{k}_diversity", "log") for k in ("genotypic", "phenotypic"))


def _positive(text: str, *contrasts: Contrast) -> Part:
    margins = {"plain": FITNESS_MARGIN, "log": DIVERSITY_MARGIN, "spread": 0.0}
    return Part(text, "above", margins[contrasts[0].terms[0][1].scale], contrasts)


def _gap(measure: Measure, window: range) -> Contrast:
    return measure(CULTURE, window) - measure(EVOLUTION, window)


def _higher(measure: Measure, *windows: range, text: str = "higher with culture") -> Part:
    return _positive(text, *(_gap(measure, window) for window in windows))


def _in_both(text: str, measure: Measure, high: range, low: range) -> tuple[Part, ...]:
    return tuple(_positive(f"{arm} {text}", measure(arm, high) - measure(arm, low)) for arm in ARMS)


def _immediate_loss(arm: str) -> Contrast:
    """Fitness lost in the generation of the change; ``drop`` goes on to the lowest point."""
    return fitness(arm, BEFORE) - fitness(arm, CHANGE)


def _born_worse(*windows: range) -> Part:
    return _positive(
        "worse at birth", *(fitness(EVOLUTION, w) - innate(CULTURE, w) for w in windows)
    )


def _teaching_helps(*windows: range) -> Part:
    return _positive("teaching helps", *(fitness(CULTURE, w) - innate(CULTURE, w) for w in windows))


def _part_ways(name: str, measure: Measure) -> tuple[Part, ...]:
    return (
        _positive(f"{name} rises with culture", measure(CULTURE, WAKE) - measure(CULTURE, BEFORE)),
        _positive(f"{name} falls without", measure(EVOLUTION, BEFORE) - measure(EVOLUTION, WAKE)),
    )


def _surges(arm: str) -> Part:
    steps = [(range(at - 1, at), range(at, at + 1)) for at in range(20, 400, 20)]
    return _positive(
        f"{arm} surges", *(fitness(arm, old) - fitness(arm, new) for old, new in steps)
    )


def _spreads_more(arm: str) -> Part:
    here, there = (_measure("phenotypic_diversity", "spread", p) for p in (None, "parity"))
    return _positive(f"{arm} varies more", here(arm, MOSTLY) - there(arm, MOSTLY))


_FITTER = "Fitness is higher before the change", (_higher(fitness, BEFORE),)
_BOTH_DROP = "Both arms drop at the change", _in_both("drops", fitness, BEFORE, CHANGE)
_DROPS_FURTHER = (
    "Culture drops further",
    (_positive("larger immediate loss", _immediate_loss(CULTURE) - _immediate_loss(EVOLUTION)),),
)
_RECOVER = _in_both("recovers", fitness, END, CHANGE)
_GENES_CONVERGE = _in_both("falls", genotypic, START, BEFORE)
_GENES_THROUGHOUT = (
    "Genotypic diversity falls in both arms and is higher throughout",
    (*_GENES_CONVERGE, _higher(genotypic, *QUARTERS, text="higher in each quarter")),
)
_MORE_BEHAVIOURS = "Phenotypic diversity is higher", (_higher(phenotypic, MOSTLY),)

CLAIMS = (
    Claim("P1", "parity", "L4.5-4.6", *_FITTER),
    Claim("P2", "parity", "L4.5", *_BOTH_DROP, easy=True),
    Claim("P3", "parity", "L4.7", *_DROPS_FURTHER),
    Claim(
        "P4",
        "parity",
        "L4.6",
        "Both arms recover, culture to a higher fitness",
        (*_RECOVER, _higher(fitness, END)),
    ),
    Claim(
        "P5",
        "parity",
        "L4.9",
        "Before teaching, the cultural arm is the worse",
        (_born_worse(MOSTLY),),
    ),
    Claim("P6", "parity", "L4.9", "Teaching raises fitness", (_teaching_helps(MOSTLY),)),
    Claim(
        "P7",
        "parity",
        "L4.11",
        "Genotypic diversity falls from its start in both arms",
        _GENES_CONVERGE,
        easy=True,
    ),
    Claim("P8", "parity", "L4.11", "Genotypic diversity is higher", (_higher(genotypic, MOSTLY),)),
    Claim(
        "P9",
        "parity",
        "L4.11-4.13",
        "Genotypic diversity rises briefly at the change in both arms",
        (
            *_in_both("rises", genotypic, WAKE, BEFORE),
            *_in_both("falls again", genotypic, WAKE, CALM),
        ),
    ),
    Claim(
        "P10",
        "parity",
        "L4.14",
        "Phenotypic diversity is higher, more so after the change",
        (
            _higher(phenotypic, FIRST_HALF, SECOND_HALF, text="higher in each half"),
            _positive(
                "more so after", _gap(phenotypic, SECOND_HALF) - _gap(phenotypic, FIRST_HALF)
            ),
        ),
    ),
    Claim(
        "P11",
        "parity",
        "L4.14",
        "Phenotypic diversity rises at the change in both arms",
        _in_both("rises", phenotypic, WAKE, BEFORE),
    ),
    Claim("T1", "tic-tac-toe", "L4.19", *_FITTER),
    Claim("T2", "tic-tac-toe", "L4.19", *_BOTH_DROP, easy=True),
    Claim(
        "T3",
        "tic-tac-toe",
        "L4.20, 5.1",
        "Neither arm regains its earlier fitness, and both settle at the same level",
        (
            *_in_both("stays lower", fitness, BEFORE, END),
            Part("same level", "within", SAME_FITNESS, (_gap(fitness, END),)),
        ),
    ),
    Claim(
        "T4",
        "tic-tac-toe",
        "L4.23",
        "Teaching raises a fitness that is poor at birth, before and after the change",
        (_born_worse(FIRST_HALF, SECOND_HALF), _teaching_helps(FIRST_HALF, SECOND_HALF)),
    ),
    Claim(
        "T5",
        "tic-tac-toe",
        "L4.24",
        "Genotypic diversity is higher, from about generation 75",
        (_higher(genotypic, range(75, 200), SECOND_HALF),),
    ),
    Claim(
        "T6",
        "tic-tac-toe",
        "L4.25",
        "Phenotypic diversity is higher throughout",
        (_higher(phenotypic, *QUARTERS, text="higher in each quarter"),),
    ),
    Claim(
        "T7",
        "tic-tac-toe",
        "L4.26-4.27",
        "At the change phenotypic diversity rises with culture and falls without",
        _part_ways("phenotypic", phenotypic),
    ),
    Claim(
        "T8",
        "tic-tac-toe",
        "L4.26",
        "Phenotypic diversity varies more between runs than in parity",
        tuple(map(_spreads_more, ARMS)),
        easy=True,
    ),
    Claim("C1", "connect-four", "L4.31", *_FITTER),
    Claim("C2", "connect-four", "L4.31", *_BOTH_DROP, easy=True),
    Claim("C3", "connect-four", "L4.32", *_DROPS_FURTHER),
    Claim(
        "C4",
        "connect-four",
        "L4.32",
        "Both arms recover, culture faster",
        (
            *_RECOVER,
            _positive(
                "culture rises faster", _gap(fitness, range(201, 221)) - _gap(fitness, CHANGE)
            ),
        ),
    ),
    Claim(
        "C5",
        "connect-four",
        "L4.33",
        "Before teaching the cultural arm is the worse; teaching raises it",
        (_born_worse(MOSTLY), _teaching_helps(MOSTLY)),
    ),
    Claim(
        "C6",
        "connect-four",
        "L4.34",
        "Genotypic diversity is higher, with no overlap between the arms' runs",
        (_higher(genotypic, MOSTLY), Part("no overlap", "apart", 0, (_gap(genotypic, MOSTLY),))),
    ),
    Claim("C7", "connect-four", "L4.35", *_MORE_BEHAVIOURS),
    Claim(
        "C8",
        "connect-four",
        "L4.36-4.37",
        "At the change both diversities rise with culture and fall without, "
        "where phenotypic diversity never fully returns",
        (
            *_part_ways("genotypic", genotypic),
            *_part_ways("phenotypic", phenotypic),
            _positive("never returns", phenotypic(EVOLUTION, BEFORE) - phenotypic(EVOLUTION, END)),
        ),
    ),
    Claim(
        "S1",
        "parity-single",
        "S5.1",
        "Error is lower",
        (_higher(fitness, BEFORE, END, text="lower before the change and at the end"),),
    ),
    Claim(
        "S2",
        "parity-single",
        "S5.1",
        "The surge in error at the change is smaller",
        (_positive("smaller surge", _immediate_loss(EVOLUTION) - _immediate_loss(CULTURE)),),
    ),
    Claim("S3", "parity-single", "S5.1", *_GENES_THROUGHOUT),
    Claim("S4", "parity-single", "S5.1", *_MORE_BEHAVIOURS),
    Claim(
        "R1",
        "parity-periodic",
        "S5.2",
        "Error surges at every change in both arms",
        tuple(map(_surges, ARMS)),
        easy=True,
    ),
    Claim(
        "R2",
        "parity-periodic",
        "S5.2",
        "The arms' errors do not clearly differ",
        (Part("same error", "within", SAME_FITNESS, (_gap(fitness, range(20, 400)),)),),
    ),
    Claim("R3", "parity-periodic", "S5.2", *_GENES_THROUGHOUT),
    Claim("R4", "parity-periodic", "S5.2", *_MORE_BEHAVIOURS),
)
