"""A game as a task: openings, reversal and the score (L4.2-4.3).

A game that the agent does not lose scores 1. A lost one scores by its length, in equal steps from 0
for the quickest possible loss to one step below 1 for the slowest. Reversed, either the score s
becomes 1 - s, or the game is misère, in which to lose is to complete a line.

A game between a person, who opens, and a saved agent.
"""

import functools
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.jit import kernel
from tutee.compiled.lanes import Integers
from tutee.compiled.streams import shuffled
from tutee.errors import InputError
from tutee.model.activation import Stimuli
from tutee.model.network import Networks
from tutee.model.selection import Fitness
from tutee.tasks.games.matches import AGENT, NONE, OPPONENT, Records, matches_for, opened
from tutee.tasks.games.minimax import TABLE_BITS, Opponent, new_opponent
from tutee.tasks.games.rules import GameSettings, Rules
from tutee.tasks.protocol import Assessment, Task, World

_OUTCOMES = {"wins": AGENT, "draws": NONE, "losses": OPPONENT}
_WINNERS = {NONE: "none", OPPONENT: "opponent", AGENT: "agent"}


def scores(rules: Rules, reversal: str) -> NDArray[np.float64]:
    """[reversed?, winner, length]: what a game is worth."""
    cells = len(rules.cells)
    table = np.ones((2, 3, cells + 1))
    for winner, quickest in ((OPPONENT, 2 * rules.line - 1), (AGENT, 2 * rules.line)):
        lengths = np.arange(quickest, cells + 1, 2)
        table[int(winner == AGENT), winner, lengths] = np.arange(len(lengths)) / len(lengths)
    if reversal == "inverted":
        table[1] = 1 - table[0]
    return table


@functools.lru_cache(maxsize=4)
def _opponent(name: str, depth: int, misere: bool, random_ties: bool) -> Opponent:
    """Runs in one process share what an opponent has solved."""
    return new_opponent(depth, misere, random_ties, TABLE_BITS)


class _Draw(NamedTuple):
    """The games of a generation."""

    openings: Integers
    reversed: NDArray[np.bool_]
    fixtures: list[tuple[Opponent, Integers]]
    """Which of the games each opponent plays."""


class Game(Task):
    """Each opening is a case that can be reversed."""

    def __init__(self, settings: GameSettings) -> None:
        self._settings, self._tactics = settings, settings.tactics()
        self.rules, self.dimensions = settings.rules, settings.dimensions()
        self.cases = len(self.rules.moves)
        self._matches = matches_for(self.rules, self._tactics.weighs_boards)
        self._scores = scores(self.rules, settings.reversal)
        self._last_draw: tuple[World | None, Any] = None, None

    def opponent(self, reversed_: bool) -> Opponent:
        """The opponent in a normal or a reversed game."""
        misere = reversed_ and self._settings.reversal == "misere"
        return _opponent(
            self.rules.name, self._tactics.depth, misere, self._settings.ties == "random"
        )

    def _play(
        self, networks: Networks, world: World, key: int
    ) -> tuple[Records, NDArray[np.bool_]]:
        """The games, and whether each is reversed."""
        count, (known, draw) = self._settings.openings, self._last_draw
        if count or known is not world:
            openings = shuffled(key + 1, self.cases)[:count] if count else np.arange(self.cases)
            reversed_ = world.reversed[openings]
            modes = [(mode, np.flatnonzero(reversed_ == mode)) for mode in set(reversed_.tolist())]
            draw = _Draw(openings[:, None], reversed_, [(self.opponent(m), g) for m, g in modes])
            self._last_draw = world, draw
        records = opened(self.rules, draw.openings, networks.agents)
        for opponent, games in draw.fixtures:
            self._matches.play(networks, opponent, games, records, key)
        return records, draw.reversed

    def assess(self, networks: Networks, world: World, key: int) -> Assessment:
        records, reversed_ = self._play(networks, world, key)
        fitness, ends = np.zeros(networks.agents), np.zeros(3, np.int64)
        _tally(records, reversed_, self._scores, fitness, ends)
        counts, games = ends.tolist(), records.winners.size
        outcomes = {name: counts[winner] / games for name, winner in _OUTCOMES.items()}
        return Assessment(fitness, lambda: outcomes)

    def experience(self, networks: Networks, world: World, key: int) -> Stimuli:
        records, _ = self._play(networks, world, key)
        boards = self.cases if self._tactics.weighs_boards and self._tactics.recalls_all else 1
        room = int((records.lengths // 2).sum(axis=0).max()) * boards
        values = np.zeros((networks.agents, room, self.dimensions.inputs), np.float32)
        stimuli = Stimuli(values, np.empty(networks.agents, np.int64))
        self._matches.recall(records, self._tactics.recalls_all, stimuli)
        return stimuli

    def chance(self, world: World) -> float:
        """What a player scores who picks among the legal moves at random."""
        total = 0.0  # not sum(), which rounds differently from Python 3.12 on
        for case, mode in enumerate(world.reversed.tolist()):
            total += self._random_scores(mode)[case]
        return total / self.cases

    def _random_scores(self, reversed_: bool) -> list[float]:
        known = self._settings.model_dump_json(exclude={"openings", "lesson"}), reversed_
        if known not in _RANDOM_SCORES:
            records = opened(self.rules, np.arange(self.cases)[:, None], self._tactics.random_games)
            for game in range(self.cases):
                self._matches.play_at_random(self.opponent(reversed_), game, records, game)
            worth = self._scores[int(reversed_), records.winners, records.lengths]
            _RANDOM_SCORES[known] = worth.mean(axis=1).tolist()
        return _RANDOM_SCORES[known]

    def games(self, network: Networks, world: World, key: int) -> list[dict[str, Any]]:
        records, reversed_ = self._play(network, world, key)
        played = zip(*(array[:, 0].tolist() for array in records), reversed_.tolist(), strict=True)
        return [
            {
                "moves": moves[:length],
                "winner": _WINNERS[winner],
                "reversed": mode,
                "board": self.board(moves[:length]),
            }
            for moves, length, winner, mode in played
        ]

    def board(self, moves: list[int]) -> list[list[int]]:
        """[row, column] from the top left: the number of the move that took the cell, or 0."""
        numbers, stones = {}, 0
        for number, move in enumerate(moves, 1):
            numbers[added := self.rules.stone(stones, move)] = number
            stones |= added
        cells = [numbers.get(1 << bit, 0) for bit in self.rules.cells]
        return [
            cells[at : at + self.rules.columns] for at in range(0, len(cells), self.rules.columns)
        ]

    def answer(self, network: Networks, moves: list[int]) -> int:
        """The agent's next move in an unfinished game of legal moves, an odd number of them."""
        records = opened(self.rules, np.array([moves]), 1)
        self._matches.play(network, self.opponent(False), np.arange(1), records, 0)
        return int(records.moves[0, 0, len(moves)])


_RANDOM_SCORES: dict[tuple[str, bool], list[float]] = {}


@kernel
def _tally(
    records: Records,
    reversed_: NDArray[np.bool_],
    worth: NDArray[np.float64],
    fitness: Fitness,
    ends: Integers,
) -> None:
    for game in range(len(reversed_)):
        for agent in range(len(fitness)):
            winner, length = records.winners[game, agent], records.lengths[game, agent]
            fitness[agent] += worth[int(reversed_[game]), winner, length]
            ends[winner] += 1
    for agent in range(len(fitness)):
        # Equal results must tie, whatever the order in which they were summed.
        fitness[agent] = np.float32(fitness[agent] / len(reversed_))


class Position(NamedTuple):
    """A game so far."""

    moves: list[int]
    """Both sides', from the opening on."""
    board: list[list[int]]
    """[row, column] from the top left: the number of the move that took the cell, or 0."""
    winner: Literal["opponent", "agent", "none"]
    """Who has completed a line. The opponent is the one who opened."""
    legal: list[int]
    """The moves that may follow; none when the game is over."""


def play_against(settings: GameSettings, network: Networks, own: Sequence[int]) -> Position:
    """Play the opponent's own moves in turn, each followed by the agent's answer."""
    game = Game(settings)
    position = _position(game, [])
    for move in own:
        if not isinstance(move, Integral) or move not in position.legal:
            cure = f"play one of {position.legal}" if position.legal else "the game is over"
            raise InputError(f"{move!r} cannot follow the moves {position.moves}; {cure}")
        position = _position(game, [*position.moves, int(move)])
        if position.legal:
            position = _position(game, [*position.moves, game.answer(network, position.moves)])
    return position


def _position(game: Game, moves: list[int]) -> Position:
    rules, stones = game.rules, [0, 0]
    for ply, move in enumerate(moves):
        stones[ply % 2] |= rules.stone(sum(stones), move)
    if rules.has_line(stones[0]):
        return Position(moves, game.board(moves), "opponent", [])
    if rules.has_line(stones[1]):
        return Position(moves, game.board(moves), "agent", [])
    legal = [move for move in sorted(rules.moves) if rules.stone(sum(stones), move)]
    return Position(moves, game.board(moves), "none", legal)
