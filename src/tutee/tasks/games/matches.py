"""Games between a population and the opponent, a cohort at a time.

A network sees two inputs for each cell (L4.17): 01 for the opponent's stone, 10 for its own and 11
for none. So placing a stone turns one input off, and the nodes' sums over the inputs are
updated stone by stone, and not worked out anew for each board. They are kept as the workspace's
bias, and a new stone is a stimulus of -1 at its input, in the lane of its game.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.jit import helper, index, kernel, lowest_one, scratch
from tutee.compiled.lanes import (
    LANES,
    Block,
    Floats,
    Integers,
    Lanes,
    exceeds,
    fill,
    first_lanes,
    load,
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
    def take_turn(
        turn: tuple[int, int, int, int],
        move: int,
        opponent: Opponent,
        records: GameRecords,
        key: int,
    ) -> tuple[int, int]:
        """Records the agent's move and the reply to it, and returns the stones that they add.

        `turn` is (game, agent, the opponent's stones, the agent's). The second stone is 0 if the
        game is over.
        """
        game, agent, first, second = turn
        length = records.lengths[game, agent]
        added, answered, winner = stone(first | second, move), 0, NONE
        records.moves[game, agent, index(length)] = move
        length += 1
        if has_line(second | added):
            winner = AGENT
        elif length < cells:
            answer = reply(opponent, first, second | added, key)
            answered = stone(first | second | added, answer)
            records.moves[game, agent, index(length)] = answer
            length += 1
            winner = OPPONENT * has_line(first | answered)
        records.lengths[game, agent], records.winners[game, agent] = length, winner
        return added, answered * (winner == NONE and length < cells)

    @helper
    def list_marked(work: Workspace, opponents: int, agents: int) -> Active:
        """Returns the inputs that these stones of each side turn off."""
        count = 0
        for side, stones in enumerate((opponents, agents)):
            while stones:
                work.sources[index(count)] = input_of(stones, side)
                stones, count = stones & stones - 1, count + 1
        return Active(work.sources, 0, count)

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
        weights: Floats, anatomy: Anatomy, work: Workspace, plan: PassPlan, boards: Integers
    ) -> Lanes:
        """Returns each lane's legal move with the strongest output, the first of equals."""
        if not scores_boards:
            forward(weights, anatomy, Active(work.sources, 0, 0), work, plan, True)
        strongest, choice = fill(-np.inf), fill(0.0)
        for move in range(moves):
            legal = anywhere = 0
            for lane in range(LANES):
                added = stone(boards[0, lane] | boards[1, lane], move)
                legal, anywhere = legal | (added != 0) << lane, anywhere | added
                boards[2, lane] = added
            if scores_boards:
                for lane in range(LANES):
                    if boards[2, lane]:
                        work.stimulus[input_of(boards[2, lane], 1), lane] = -1
                active = list_marked(work, 0, anywhere)
                forward(weights, anatomy, active, work, plan, True)
                clear(work, active)
            output = load(work.activity, (anatomy.hidden + (0 if scores_boards else move),))
            better = legal & exceeds(output, strongest)
            strongest, choice = where(better, output, strongest), where(better, move, choice)
        return choice

    def play(
        networks: Networks, opponent: Opponent, games: Integers, records: GameRecords, key: int
    ) -> None:
        work, chosen = new_workspace(networks.anatomy), scratch((LANES,), np.float32)
        empty = scratch((len(work.bias), LANES), np.float32)  # the sums on the empty board
        boards = scratch((3, LANES), np.int64)  # the opponent's stones, the agent's, and a drop
        for cohort in range(len(networks.links)):
            weights, plan = networks.weights[cohort], plan_outputs(networks, cohort, work)
            for source in range(2 * cells):
                work.sources[source] = source
            add_to_bias(weights, Active(work.sources, 2 * cells, 2 * cells), work, plan)
            _copy_rows(work.bias, empty)
            for game in games:
                _copy_rows(empty, work.bias)
                first = second = 0
                for ply in range(records.lengths[game, cohort * LANES]):
                    added = stone(first | second, records.moves[game, cohort * LANES, ply])
                    store(work.stimulus, (input_of(added, ply & 1),), -1.0)
                    first, second = (first, second | added) if ply & 1 else (first | added, second)
                for lane in range(LANES):
                    boards[0, lane], boards[1, lane] = first, second
                playing = first_lanes(networks.agents - cohort * LANES)
                while playing:
                    add_to_bias(weights, list_marked(work, first, second), work, plan)
                    store(chosen, (0,), choose(weights, networks.anatomy, work, plan, boards))
                    waiting, playing, first, second = playing, 0, 0, 0
                    while waiting:
                        lane = index(lowest_one(waiting))
                        waiting &= waiting - 1
                        agent = index(cohort * LANES + lane)
                        turn = index(game), agent, boards[0, lane], boards[1, lane]
                        added, answered = take_turn(turn, int(chosen[lane]), opponent, records, key)
                        if answered:
                            boards[0, lane], boards[1, lane] = turn[2] | answered, turn[3] | added
                            work.stimulus[input_of(answered, 0), lane] = -1
                            work.stimulus[input_of(added, 1), lane] = -1
                            first, second = first | answered, second | added
                            playing |= 1 << lane

    def play_at_random(opponent: Opponent, game: int, records: GameRecords, key: int) -> None:
        for agent in range(records.lengths.shape[1]):
            own_key, draws = fork(key, agent), 0
            first, second, answered = 0, 0, stone(0, records.moves[game, agent, 0])
            while answered:
                first |= answered
                move = below(substream(own_key, RandomPlayerStream.MOVES), draws, moves)
                draws += 1
                if stone(first | second, move):
                    turn = game, agent, first, second
                    added, answered = take_turn(
                        turn, move, opponent, records, substream(own_key, RandomPlayerStream.TIES)
                    )
                    second |= added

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
def _copy_rows(old: Floats, new: Floats) -> None:
    for row in range(len(old)):
        store(new, (row,), load(old, (row,)))
