"""The opponent: alpha-beta search, with a table of the positions that it has solved.

The table holds what a search from that very position gave, so it saves time and never changes a
move. It has a slot for each tic-tac-toe position, and in larger games new entries replace old ones.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tutee.compiled.jit import count_ones, helper, index, kernel, lowest_one, scratch
from tutee.compiled.lanes import Integers
from tutee.compiled.streams import below
from tutee.tasks.games.rules import Rules

WIN = 1_000_000
TABLE_BITS = 22
"""A table has at most 2**22 slots, which is 32 MB."""
_MOVE_BITS = 12
_INFINITY = 2 * WIN


class Opponent(NamedTuple):
    """A minimax player, who makes the first move of a game."""

    depth: int
    misere: bool
    """Whether completing a line loses."""
    random_ties: bool
    table: Integers
    """A power of two of slots, each a position's code and the set of its best moves."""
    counts: Integers
    """Moves asked for, and searches made."""


def new_opponent(depth: int, misere: bool, random_ties: bool, table_bits: int) -> Opponent:
    """Returns an opponent whose table is empty."""
    table, counts = np.zeros(1 << table_bits, np.int64), np.zeros(2, np.int64)
    return Opponent(depth, misere, random_ties, table, counts)


class Search(NamedTuple):
    """One game's compiled opponent. Both take (opponent, its stones, the other's, ...)."""

    best_moves: Callable[[Opponent, int, int], int]
    """Searches, and returns a bit for each best move by its place in `Rules.moves`."""
    reply: Callable[[Opponent, int, int, int], int]
    """For kernels: given a key for ties, the move, from the table where it is there."""


@functools.cache
def search_for(rules: Rules) -> Search:
    """Returns the compiled opponent of a game."""
    stone, has_line = helper(rules.stone), helper(rules.has_line)
    heuristic, code = helper(rules.heuristic), helper(rules.code)
    moves, cells = np.array(rules.moves), len(rules.cells)

    def best_moves(opponent: Opponent, own: int, other: int) -> int:
        """Negamax on an explicit stack. Quick wins and slow losses are worth more.

        Below the root, the move that last cut the search short at a ply is tried first there.
        """
        horizon = min(opponent.depth, cells - count_ones(own | other))
        sign = -1 if opponent.misere else 1
        stack, killers = scratch((cells, 6), np.int64), scratch((cells,), np.int64)
        for ply in range(horizon):
            killers[ply] = 0
        ply = tried = place = found = 0
        alpha, beta, best = -_INFINITY, _INFINITY, -_INFINITY
        while True:
            if tried < len(moves) and alpha < beta:
                killer = killers[index(ply)]
                place = tried - (tried <= killer) if tried else killer
                added = stone(own | other, moves[index(place)])
                tried += 1
                if not added:
                    continue
                if has_line(own | added):
                    value = sign * (WIN - ply)
                elif ply + 1 == horizon:
                    value = sign * heuristic(own | added, other)
                else:
                    at = stack[index(ply)]
                    at[0], at[1], at[2], at[3], at[4], at[5] = own, other, alpha, beta, tried, place
                    own, other, alpha, beta, tried = other, own | added, -beta, -alpha, 0
                    ply += 1
                    continue
            elif ply:
                ply -= 1
                value, at = -alpha, stack[index(ply)]
                own, other, alpha, beta, tried, place = at[0], at[1], at[2], at[3], at[4], at[5]
            else:
                return found
            if ply:
                alpha = max(alpha, value)
                if alpha >= beta:
                    killers[index(ply)] = place
            elif value > best or (value == best and opponent.random_ties):
                found = (found if value == best else 0) | 1 << place
                # A bound one below the best tells an equal move from a worse one.
                best, alpha = value, value - opponent.random_ties

    search = helper(best_moves)

    @helper
    def reply(opponent: Opponent, own: int, other: int, key: int) -> int:
        position, table = code(own, other), opponent.table
        # Codes that fit the table keep their own slots; the higher bits of others are mixed in.
        mixed = (position >> TABLE_BITS) * 0x2545F4914F6CDD1D >> 32
        slot = np.uint64((position ^ mixed) & (len(table) - 1))
        entry = table[slot]
        opponent.counts[0] += 1
        if entry >> _MOVE_BITS != position:
            table[slot] = entry = position << _MOVE_BITS | search(opponent, own, other)
            opponent.counts[1] += 1
        found = entry & ((1 << _MOVE_BITS) - 1)
        if opponent.random_ties:
            for _ in range(below(key, position, count_ones(found))):
                found &= found - 1
        return int(moves[index(lowest_one(found))])

    def best_moves_alone(opponent: Opponent, own: int, other: int) -> int:
        return search(opponent, own, other)

    return Search(kernel(best_moves_alone, rules.name), reply)
