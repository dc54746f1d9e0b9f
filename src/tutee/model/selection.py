"""Who becomes a parent.

A scheme takes the fitness ``[agent]``, a count, the settings and the key of `Purpose.BREEDING`, and
returns that many agents, drawn with replacement. To add one, list it in `SCHEMES` and among the
choices of `EvolutionSettings.selection`, and give its chances among neighbours in `local_parents`.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.jit import helper, index, kernel
from tutee.compiled.lanes import Integers
from tutee.compiled.streams import BreedingStream, below, shuffle, substream, uniforms
from tutee.model.settings import EvolutionSettings
from tutee.model.topology import Neighbours, draw, ranked

type Fitness = NDArray[np.float64]


def ranking(fitness: Fitness, key: int, count: int | None = None) -> Integers:
    """Returns the agents from fittest to least fit, or the first few, with ties in random order."""
    rows, count = np.empty((2, len(fitness)), np.int64), len(fitness) if count is None else count
    return rows[_merge_sort(fitness, key, count, rows), :count]


@kernel
def _merge_sort(fitness: Fitness, key: int, count: int, rows: Integers) -> int:
    """Merges from one row to the other and back, keeping `count` of each run. Returns the row."""
    size, width, row = len(fitness), 1, 0
    shuffle(key, rows[0])
    while width < size:
        old, new, kept = rows[row], rows[1 - row], min(width, count)
        for first in range(0, size, 2 * width):
            left, right = first, min(first + width, size)
            left_stop, right_stop = min(left + kept, size), min(right + kept, size)
            for place in range(first, first + min(count, left_stop - left + right_stop - right)):
                one = old[index(left if left < left_stop else first)]
                other = old[index(right if right < right_stop else first)]
                better = fitness[index(other)] > fitness[index(one)]
                takes_other = (right < right_stop) & (better | (left == left_stop))
                new[index(place)] = one + (other - one) * takes_other
                left, right = left + 1 - takes_other, right + takes_other
        width, row = 2 * width, 1 - row
    return row


@kernel
def _run_tournaments(fitness: Fitness, size: int, key: int, winners: Integers) -> None:
    for round_ in range(len(winners)):
        winner, best = 0, -np.inf
        for entry in range(size):
            rival = below(key, round_ * size + entry, len(fitness))
            # Arithmetic in place of a branch, which no CPU could predict.
            winner += (rival - winner) * (fitness[index(rival)] > best)
            best = max(best, fitness[index(rival)])
        winners[round_] = winner


def _tournament(fitness: Fitness, count: int, settings: EvolutionSettings, key: int) -> Integers:
    winners = np.empty(count, np.int64)
    _run_tournaments(fitness, settings.tournament, substream(key, BreedingStream.PARENTS), winners)
    return winners


def _roulette(shares: Fitness, count: int, key: int) -> Integers:
    """Draws agents in proportion to their shares, or evenly if all are zero."""
    edges = np.cumsum(shares if shares.any() else np.ones(len(shares)))
    draws = uniforms(substream(key, BreedingStream.PARENTS), count)
    _search(edges, draws, drawn := np.zeros(count, np.int64))
    return drawn


@kernel
def _search(edges: Fitness, draws: Fitness, drawn: Integers) -> None:
    """Finds the first edge above each share of the last. The binary searches go side by side."""
    span, total = len(edges), edges[-1]
    while span > 1:
        half = span // 2
        for k in range(len(draws)):
            drawn[k] += half * (edges[index(drawn[k] + half - 1)] <= draws[k] * total)
        span -= half


def _rank(fitness: Fitness, count: int, _: EvolutionSettings, key: int) -> Integers:
    order = ranking(fitness, substream(key, BreedingStream.RANK_TIES))
    return order[_roulette(np.arange(len(fitness), 0.0, -1), count, key)]


def _proportional(fitness: Fitness, count: int, _: EvolutionSettings, key: int) -> Integers:
    return _roulette(_above_zero(fitness), count, key)


def _above_zero(fitness: Fitness) -> Fitness:
    """Where a task gives negative fitness, shares count from the lowest."""
    return fitness - min(float(fitness.min()), 0)


def _random(fitness: Fitness, count: int, _: EvolutionSettings, key: int) -> Integers:
    return _roulette(np.ones(len(fitness)), count, key)


SCHEMES: dict[str, Callable[[Fitness, int, EvolutionSettings, int], Integers]] = {
    "tournament": _tournament,
    "rank": _rank,
    "proportional": _proportional,
    "random": _random,
}


def proportional_shares(fitness: Fitness, neighbours: Neighbours) -> Fitness:
    """Returns each member's fitness, or 1 in a neighbourhood where nobody has any."""
    shares, starts = _above_zero(fitness)[neighbours.members], neighbours.starts
    shares += (np.add.reduceat(shares, starts[:-1]) == 0).repeat(np.diff(starts))
    return shares


def local_parents(
    fitness: Fitness, neighbours: Neighbours, settings: EvolutionSettings, key: int
) -> Integers:
    """Returns ``[place, 2]``: two parents, selected as if the neighbourhood were everyone."""
    if settings.selection == "proportional":
        shares = proportional_shares(fitness, neighbours)
    elif settings.selection == "random":
        shares = np.ones(len(neighbours.members))
    else:
        order = ranking(fitness, substream(key, BreedingStream.RANK_TIES))
        neighbours, ranks, sizes = ranked(neighbours, order)
        entrants = settings.tournament * (settings.selection == "tournament")
        _share_by_rank(ranks, sizes, entrants, shares := np.empty(len(ranks)))
    counts = np.full(len(fitness), 2)
    return draw(neighbours, shares, counts, substream(key, BreedingStream.PARENTS))


@kernel
def _share_by_rank(ranks: Integers, sizes: Integers, entrants: int, shares: Fitness) -> None:
    """Gives shares for tournaments of so many entrants, or with none for linear ranking."""
    for k in range(len(ranks)):
        shares[k] = (sizes[k] - ranks[k]) / sizes[k]
        if entrants:  # all entrants rank this low, but not all lower
            lower = (sizes[k] - ranks[k] - 1) / sizes[k]
            shares[k] = _power(shares[k], entrants) - _power(lower, entrants)


@helper
def _power(base: float, exponent: int) -> float:
    """Multiplies out, highest powers first, since the last bit of `pow` depends on the CPU."""
    result = 1.0
    while exponent:
        factor, power = base, 1
        while 2 * power <= exponent:
            factor, power = factor * factor, 2 * power
        result, exponent = result * factor, exponent - power
    return result
