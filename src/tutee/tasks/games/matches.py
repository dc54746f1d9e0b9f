"""Games between a population and the opponent, a cohort at a time.

A network sees two inputs for each cell (L4.17): 01 for the opponent's stone, 10 for its own and 11
for none. So placing a stone turns one input off, and the nodes' sums over the inputs are
updated stone by stone, and not worked out anew for each board. They are kept as the workspace's
bias, and a new stone is a stimulus of -1 at its input, in the lane of its game. Lanes whose games
have gone alike share the work of the rules and of the opponent.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.jit import count_ones, helper, index, kernel, lowest_one, scratch, short_loop
from tutee.compiled.lanes import (
    LANES,
    Block,
    Floats,
    Integers,
    Lanes,
    add_to,
    exceeds,
    fill,
    first_lanes,
    higher,
    load,
    magnitude,
    store,
    where,
)
from tutee.compiled.streams import RandomPlayerStream, below, fork, substream
from tutee.model.activation import (
    Active,
    PassPlan,
    Stimuli,
    Workspace,
    add_inputs,
    forward,
    new_workspace,
    own_inputs,
    plan_outputs,
)
from tutee.model.genome import Anatomy
from tutee.model.network import Networks
from tutee.tasks.games.minimax import Opponent, search_for
from tutee.tasks.games.rules import Rules

NONE, OPPONENT, AGENT = 0, 1, 2
"""Who completed a line."""


class GameRecords(NamedTuple):
    """Games, indexed [game, agent]. Moves that are there before play are kept."""

    moves: NDArray[np.uint8]
    """[game, agent, ply]"""
    lengths: Integers
    winners: Integers


def opened(rules: Rules, beginnings: Integers, agents: int) -> GameRecords:
    """Returns games for each agent, begun with ``beginnings[game, ply]``. The agent is to move."""
    games, plies = beginnings.shape
    moves = np.empty((games, agents, len(rules.cells)), np.uint8)
    moves[:, :, :plies] = beginnings[:, None]
    return GameRecords(moves, np.full((games, agents), plies), np.zeros((games, agents), np.int64))


class _Turn(NamedTuple):
    """An agent's move and the opponent's reply."""

    move: int
    answer: int
    length: int
    """That of the game so far. It is even if there was no reply."""
    winner: int
    added: int
    """The agent's new stone."""
    answered: int
    """The opponent's, or 0 if the game is over."""


_LANES, _OPPONENTS, _AGENTS = range(3)
"""The columns of a list of positions: the lanes that have it, and each side's stones."""


class GameKernels(NamedTuple):
    """One game's kernels."""

    play: Callable[[Networks, Opponent, Integers, GameRecords, int], None]
    """(networks, opponent, games, records, key): play these games of the records to the end."""
    play_at_random: Callable[[Opponent, int, GameRecords, int], None]
    """(opponent, game, records, key): the same, with agents that move at random."""
    boards_seen: Callable[[GameRecords, bool, Stimuli], None]
    """(records, all boards weighed?, stimuli): what the agents saw in their games."""


@functools.cache
def kernels_for(rules: Rules, scores_boards: bool) -> GameKernels:
    """Returns the compiled kernels of a game."""
    stone, has_line, reply = helper(rules.stone), helper(rules.has_line), search_for(rules).reply
    moves, cells = len(rules.moves), len(rules.cells)
    first_input = np.zeros(65, np.uint32)
    first_input[list(rules.cells)] = range(0, 2 * cells, 2)

    @helper
    def input_of(added: int, side: int) -> int:
        """Returns the input that a stone turns off. Side 0 is the opponent."""
        return first_input[index(lowest_one(added))] + index(side)  # type: ignore[no-any-return]

    @helper
    def take_turn(first: int, second: int, move: int, opponent: Opponent, key: int) -> _Turn:
        """Returns what follows from a move, given the opponent's stones and the agent's."""
        added, length = stone(first | second, move), count_ones(first | second) + 1
        answer, answered, winner = 0, 0, NONE
        if has_line(second | added):
            winner = AGENT
        elif length < cells:
            answer, length = reply(opponent, first, second | added, key), length + 1
            answered = stone(first | second | added, answer)
            winner = OPPONENT * has_line(first | answered)
        return _Turn(
            move, answer, length, winner, added, answered * (winner == NONE and length < cells)
        )

    @helper
    def mark(work: Workspace, added: int, side: int, lanes: int) -> None:
        """Puts a side's new stone into some lanes of the stimulus."""
        add_to(work.stimulus, (input_of(added, side),), where(lanes, -1.0, 0.0))

    @helper
    def list_marked(work: Workspace, opponents: int, agents: int) -> Active:
        """Returns the inputs that these stones of each side turn off."""
        count = 0
        for side, stones in enumerate((opponents, agents)):
            while stones:
                work.sources[index(count)] = input_of(stones, side)
                stones, count = stones & stones - 1, count + 1
        return own_inputs(work, 0, count)

    @helper
    def clear(work: Workspace, active: Active) -> None:
        """Sets these inputs' rows of the stimulus to 0."""
        for k in range(active.total):
            store(work.stimulus, (active.sources[k],), 0.0)

    @helper
    def add_to_bias(weights: Floats, active: Active, work: Workspace, plan: PassPlan) -> None:
        """Adds the weighted inputs to the bias for good, and clears them."""
        for block in range(plan.blocks):
            nodes = Block(work.blocks[block])
            store(work.bias, (nodes,), add_inputs(weights, nodes, active, work))
        clear(work, active)

    @helper
    def choose(
        weights: Floats, anatomy: Anatomy, work: Workspace, plan: PassPlan, positions: Integers
    ) -> Lanes:
        """Returns each lane's legal move with the strongest output, the first of equals."""
        if not scores_boards:
            forward(weights, anatomy, own_inputs(work, 0, 0), work, plan, True)
        strongest, choice = fill(-np.inf), fill(0.0)
        for move in range(moves):
            legal = anywhere = 0
            for k in range(len(positions)):
                short_loop()
                added = stone(positions[k, _OPPONENTS] | positions[k, _AGENTS], move)
                legal, anywhere = legal | (added != 0) * positions[k, _LANES], anywhere | added
                if scores_boards and added:
                    mark(work, added, 1, positions[k, _LANES])
            if scores_boards and legal:
                active = list_marked(work, 0, anywhere)
                forward(weights, anatomy, active, work, plan, True)
                clear(work, active)
            output = load(work.activity, (anatomy.hidden + (0 if scores_boards else move),))
            output = where(legal, output, -np.inf)
            choice = higher(output, strongest, move, choice)
            strongest = higher(output, strongest, output, strongest)
        return choice

    @helper
    def play_round(
        lists: tuple[Integers, Integers],
        chosen: Floats,
        rival: tuple[Opponent, int],
        goal: tuple[GameRecords, int, int],
        work: Workspace,
    ) -> tuple[int, int, int]:
        """Makes each lane's chosen move and the reply, and marks the stones where play goes on.

        `lists` are the positions before, and room for those after. `rival` is the opponent and its
        key, and `goal` the records, the game and the cohort's first agent. Returns the number of
        positions after, and the new stones of each side in any of them.
        """
        (old, new), count, replies, own = lists, 0, 0, 0
        for k in range(len(old)):
            waiting, first, second = old[k, _LANES], old[k, _OPPONENTS], old[k, _AGENTS]
            while waiting:
                move = chosen[index(lowest_one(waiting))]
                lanes = waiting & ~exceeds(magnitude(load(chosen, (0,)) - move), 0.0)
                waiting ^= lanes
                turn = take_turn(first, second, int(move), *rival)
                _record(turn, *goal, lanes)
                if turn.answered:
                    mark(work, turn.answered, 0, lanes)
                    mark(work, turn.added, 1, lanes)
                    _set_position(
                        new[index(count)], lanes, first | turn.answered, second | turn.added
                    )
                    count, replies, own = count + 1, replies | turn.answered, own | turn.added
        return count, replies, own

    def play(
        networks: Networks, opponent: Opponent, games: Integers, records: GameRecords, key: int
    ) -> None:
        work, chosen = new_workspace(networks.anatomy), scratch((LANES,), np.float32)
        empty = scratch((len(work.bias), LANES), np.float32)  # the sums on the empty board
        positions, following = scratch((LANES, 3), np.int64), scratch((LANES, 3), np.int64)
        for cohort in range(len(networks.links)):
            weights, plan = networks.weights[cohort], plan_outputs(networks, cohort, work)
            for source in range(2 * cells):
                work.sources[source] = source
            add_to_bias(weights, own_inputs(work, 2 * cells, 2 * cells), work, plan)
            _copy_rows(work.bias, empty)
            for game in games:
                _copy_rows(empty, work.bias)
                first, second, count, agent = 0, 0, 1, cohort * LANES
                for ply in range(records.lengths[game, agent]):
                    added = stone(first | second, records.moves[game, agent, ply])
                    store(work.stimulus, (input_of(added, ply & 1),), -1.0)
                    first, second = (first, second | added) if ply & 1 else (first | added, second)
                _set_position(positions[0], first_lanes(networks.agents - agent), first, second)
                while count:
                    add_to_bias(weights, list_marked(work, first, second), work, plan)
                    lists = positions[:count], following
                    store(chosen, (0,), choose(weights, networks.anatomy, work, plan, lists[0]))
                    goal = records, game, agent
                    count, first, second = play_round(lists, chosen, (opponent, key), goal, work)
                    positions, following = following, positions

    def play_at_random(opponent: Opponent, game: int, records: GameRecords, key: int) -> None:
        for agent in range(records.lengths.shape[1]):
            own_key, draws = fork(key, agent), 0
            first, second, answered = 0, 0, stone(0, records.moves[game, agent, 0])
            while answered:
                first |= answered
                move = below(substream(own_key, RandomPlayerStream.MOVES), draws, moves)
                draws += 1
                if stone(first | second, move):
                    ties_key = substream(own_key, RandomPlayerStream.TIES)
                    turn = take_turn(first, second, move, opponent, ties_key)
                    _record(turn, records, game, agent, 1)
                    second, answered = second | turn.added, turn.answered

    def boards_seen(records: GameRecords, shows_all: bool, stimuli: Stimuli) -> None:
        board = scratch((2 * cells,), np.float32)
        for agent in range(len(stimuli.lengths)):
            step = 0
            for game in range(len(records.moves)):
                for source in range(2 * cells):
                    board[source] = 1
                stones = 0
                for ply in range(records.lengths[game, agent]):
                    played = records.moves[game, agent, ply]
                    for move in range(moves * (ply & 1)):
                        added = stone(stones, move)
                        if added and (move == played or (scores_boards and shows_all)):
                            for source in range(2 * cells):
                                stimuli.values[agent, step, source] = board[source]
                            if scores_boards:
                                stimuli.values[agent, step, input_of(added, 1)] = 0
                            step += 1
                    added = stone(stones, played)
                    board[input_of(added, ply & 1)] = 0
                    stones |= added
            stimuli.lengths[agent] = step

    variant = f"{rules.name}{scores_boards}"
    return GameKernels(
        kernel(play, variant), kernel(play_at_random, variant), kernel(boards_seen, variant)
    )


@helper
def _record(turn: _Turn, records: GameRecords, game: int, first: int, lanes: int) -> None:
    """Adds a turn to a game of the agents in some lanes, counted from agent `first`."""
    ply, moves = turn.length - 1, records.moves[index(game)]
    while lanes:
        agent, lanes = index(first + lowest_one(lanes)), lanes & lanes - 1
        moves[agent, index(ply)] = turn.answer
        moves[agent, index(ply - 1 + ply % 2)] = turn.move  # the agent has the odd plies
        records.lengths[index(game), agent] = turn.length
        records.winners[index(game), agent] = turn.winner


@helper
def _set_position(position: Integers, lanes: int, opponents: int, agents: int) -> None:
    position[_LANES], position[_OPPONENTS], position[_AGENTS] = lanes, opponents, agents


@helper
def _copy_rows(old: Floats, new: Floats) -> None:
    for row in range(len(old)):
        store(new, (row,), load(old, (row,)))
