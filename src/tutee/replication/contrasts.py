"""The terms in which claims are stated: differences between a run's means over windows."""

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
