"""Who meets whom: the one structure that mating and teaching both consult.

Each agent has a *place*, its number, which a child of the next generation takes over. A place has a
neighbourhood, which includes the place itself. Places on one island share theirs, and so do all the
places of a well-mixed population.
"""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.jit import index, kernel
from tutee.compiled.lanes import Integers
from tutee.compiled.streams import fork, uniform
from tutee.errors import InputError
from tutee.model.settings import MAX_NEIGHBOURS

NOBODY = -1


class Neighbours(NamedTuple):
    """The neighbourhoods of a population's places."""

    neighbourhood_of: Integers
    """[place]"""
    starts: Integers
    """[neighbourhood]: where its members begin. One more marks the end of the last."""
    members: Integers
    """The places in each neighbourhood, one neighbourhood after the other."""


@functools.lru_cache(maxsize=4)
def islands(size: int, count: int = 1) -> Neighbours:
    """Returns islands of consecutive places, whose sizes differ by at most one."""
    island_of = np.arange(size) * count // size
    return Neighbours(island_of, island_of.searchsorted(np.arange(count + 1)), np.arange(size))


def ring_edges(size: int) -> Integers:
    """Returns ``[edge, 2]``: each place with the next."""
    return np.stack([np.arange(size), (np.arange(size) + 1) % size], axis=1)


def lattice_shape(size: int) -> tuple[int, int]:
    """Returns the rows and columns of the lattice of this many places that is nearest a square."""
    rows = max(rows for rows in range(1, math.isqrt(size) + 1) if size % rows == 0)
    return rows, size // rows


def lattice_edges(size: int) -> Integers:
    """Returns ``[edge, 2]``: each place with those below it and to its right, on a torus."""
    places = np.arange(size).reshape(lattice_shape(size))
    pairs = [np.stack([places, np.roll(places, -1, axis)], axis=2) for axis in (0, 1)]
    return np.concatenate(pairs).reshape(-1, 2)


def within(edges: Integers, size: int, radius: int) -> Neighbours:
    """Returns the neighbourhoods of the places that are at most `radius` edges apart.

    Raises InputError if they hold more than `MAX_NEIGHBOURS` together.
    """
    from scipy import sparse

    step = sparse.csr_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(size, size))
    step, itself = step + step.T, sparse.eye_array(size, dtype=bool, format="csr")
    shells, count = [itself], size  # the places that are exactly 0, 1, 2, ... edges away
    while len(shells) <= radius and shells[-1].nnz:
        shell, nearer, parts = shells[-1], shells[-1] + shells[-2:][0], []
        # In parts, since a hub can bring everyone within reach in one step.
        most = np.minimum(shell @ np.diff(step.indptr).astype(np.int64), size).cumsum()
        cuts = np.flatnonzero(np.diff(most // MAX_NEIGHBOURS)) + 1
        for first, stop in itertools.pairwise([0, *cuts, size]):
            parts.append(shell[first:stop] @ step > nearer[first:stop])
            if (count := count + parts[-1].nnz) > MAX_NEIGHBOURS:
                raise InputError(
                    f"a radius of {radius} gives the agents more than {MAX_NEIGHBOURS:,} "
                    "neighbours in all; lower it, or set reach = 'global'"
                )
        shells.append(sparse.vstack(parts, format="csr"))
    pairs = [np.repeat(np.arange(size) * size, np.diff(s.indptr)) + s.indices for s in shells]
    reached = np.sort(np.concatenate(pairs))
    return Neighbours(
        np.arange(size), reached.searchsorted(np.arange(size + 1) * size), reached % size
    )


def ranked(neighbours: Neighbours, order: Integers) -> tuple[Neighbours, Integers, Integers]:
    """Sorts each neighbourhood's members as they come in `order`, a permutation of the places.

    Returns the sorted neighbourhoods and, for each member, its rank from 0 and their number.
    """
    places, rows = np.full(len(order), NOBODY), np.empty((5, len(neighbours.members)), np.int64)
    _rank(neighbours, order, places, rows)
    return Neighbours(neighbours.neighbourhood_of, neighbours.starts, rows[0]), rows[1], rows[2]


@kernel
def _rank(neighbours: Neighbours, order: Integers, last: Integers, rows: Integers) -> None:
    """Links each place's memberships in a list that ends at `last`, and goes through the lists."""
    _, starts, members = neighbours
    result, ranks, sizes, earlier, first_of = rows[0], rows[1], rows[2], rows[3], rows[4]
    for neighbourhood in range(len(starts) - 1):
        first, stop = starts[neighbourhood], starts[neighbourhood + 1]
        for member in range(first, stop):
            place = index(members[member])
            earlier[member], last[place], first_of[member] = last[place], member, first
            ranks[member], sizes[member] = member - first, stop - first
        ranks[first] = stop - first  # until it is 0 again, it counts the members still to come
    for place in order[::-1]:
        member = last[index(place)]
        while member != NOBODY:
            first = first_of[index(member)]
            ranks[index(first)] -= 1
            result[index(first + ranks[index(first)])], member = place, earlier[index(member)]


def draw(
    neighbours: Neighbours, shares: NDArray[np.float64 | np.bool_], counts: Integers, key: int
) -> Integers:
    """Draws neighbours for each place, with replacement.

    `shares` has a weight for each of `neighbours.members`, and `counts` says how many each place
    draws. Returns ``[place, draw]``, with `NOBODY` past a place's count, and throughout where all
    its neighbours' weights are zero.
    """
    drawn = np.full((len(counts), counts[counts.argmax()]), NOBODY)
    guide = np.empty(len(shares), np.int64)
    _draw(neighbours, (shares.astype(np.float64), guide), counts, key, drawn)
    return drawn


@kernel
def _draw(
    neighbours: Neighbours,
    tables: tuple[NDArray[np.float64], Integers],
    counts: Integers,
    key: int,
    drawn: Integers,
) -> None:
    """Finds the first running sum above a random share of the total.

    The guide says where to start looking, for as many equal parts of the total as there are sums.
    """
    (neighbourhood_of, starts, members), (sums, guide) = neighbours, tables
    for neighbourhood in range(len(starts) - 1):
        first, stop = starts[neighbourhood], starts[neighbourhood + 1]
        for member in range(first + 1, stop):
            sums[member] += sums[member - 1]
        found, part = first, sums[stop - 1] / (stop - first)
        for member in range(first, stop):
            while found < stop - 1 and sums[index(found)] <= (member - first) * part:
                found += 1
            guide[member] = found
    for place in range(len(counts)):
        first, stop = starts[neighbourhood_of[place]], starts[neighbourhood_of[place] + 1]
        total, own_key = sums[stop - 1], fork(key, place)
        for turn in range(counts[place] * (total > 0)):
            lot = uniform(own_key, turn)
            found = guide[index(first + int(lot * (stop - first)))]
            found += sums[index(found)] <= lot * total  # a first step without a branch
            while sums[index(found)] <= lot * total:
                found += 1
            drawn[place, turn] = members[index(found)]


def migrate(neighbours: Neighbours, lots: NDArray[np.float64], share: float) -> Neighbours:
    """Gives a share of the places the neighbourhood of a random place that has another one.

    `lots` are uniform numbers, ``[2, place]``.
    """
    moved = np.empty_like(neighbours.neighbourhood_of)
    _migrate(neighbours.neighbourhood_of, lots, share, moved)
    return Neighbours(moved, neighbours.starts, neighbours.members)


@kernel
def _migrate(own: Integers, lots: NDArray[np.float64], share: float, moved: Integers) -> None:
    first = stop = 0  # the places that share the neighbourhood at hand
    for place in range(len(own)):
        first = place if place == stop else first
        while stop < len(own) and own[stop] == own[first]:
            stop += 1
        further = int(lots[1, place] * (len(own) - stop + first))
        moved[place] = own[(stop + further) % len(own) if lots[0, place] < share else place]
