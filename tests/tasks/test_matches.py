import functools
import random

import numpy as np
import pytest
from plain.games import GRIDS, seen
from plain.network import kinds_of
from plain.samples import irregular, pack, unpack_networks

from tutee.model.decoding import decode
from tutee.model.genome import Anatomy, founders
from tutee.model.network import pick, units_of
from tutee.model.settings import NetworkSettings
from tutee.tasks.catalogue import TASKS, build_task
from tutee.tasks.protocol import World

KEY = 99
DEPTHS = {"tic-tac-toe": 9, "connect-four": 2}
kinds = pytest.mark.parametrize("kind", GRIDS)
reversals = pytest.mark.parametrize("reversal", ["inverted", "misere"])


def game_of(kind, reversed_=(), **changes):
    given = {"openings": 0, "reversal": "inverted", "ties": "fixed"}
    given |= {"depth": DEPTHS[kind], "lesson": "weighed"} if kind == "connect-four" else {}
    settings = TASKS[kind](**given | changes)
    task = build_task(settings, {}, KEY)
    return task, World(np.isin(range(task.cases), reversed_), settings)


def players(task, agents):
    anatomy = Anatomy(task.dimensions.inputs, 3, task.dimensions.outputs)
    return decode(pack(irregular(agents, anatomy), anatomy))


def games_of(task, networks, world, agent):
    return task.games(pick(networks, np.array([agent])), world, KEY)


def plain_score(grid, board, reversed_, reversal):
    """0 for the quickest loss, rising in equal steps to 1 for a game that is not lost."""
    fatal = 2 if reversed_ and reversal == "misere" else 1
    losses = range(2 * grid.line - 2 + fatal, len(board) + 1, 2)
    score = (
        losses.index(np.count_nonzero(board)) / len(losses) if grid.winner(board) == fatal else 1
    )
    return 1 - score if reversed_ and reversal == "inverted" else score


@kinds
def test_agents_play_with_the_activations_of_their_layers(kind):
    task, world = game_of(kind)
    grid, (inputs, outputs, _) = GRIDS[kind], task.dimensions
    settings = NetworkSettings(hidden=[6], topology="fixed", activations=["relu", "linear"])
    anatomy = Anatomy(inputs, 6, outputs)
    networks = decode(founders(settings, anatomy, 1, KEY), units_of(settings, outputs))
    [network], layers = unpack_networks(networks), kinds_of(settings, anatomy)
    for game in games_of(task, networks, world, 0):
        for ply in range(1, len(game["moves"]), 2):
            strengths = grid.strengths(network, grid.after(game["moves"][:ply]), anatomy, layers)
            assert strengths[game["moves"][ply]] > max(strengths.values()) - 1e-2


@kinds
@reversals
@pytest.mark.parametrize("ties", ["fixed", "random"])
def test_every_move_is_that_of_a_plain_forward_pass_or_of_minimax(kind, reversal, ties):
    task, world = game_of(kind, [1, 3], reversal=reversal, ties=ties)
    grid, networks = GRIDS[kind], players(task, 65)
    for agent in (0, 9, 64):
        network = unpack_networks(pick(networks, np.array([agent])))[0]
        games = games_of(task, networks, world, agent)
        assert [game["moves"][0] for game in games] == list(range(task.cases))
        for game in games:
            board = grid.after(game["moves"][:1])
            for ply, move in enumerate(game["moves"][1:], 1):
                assert not grid.is_over(board)
                if ply % 2:
                    strengths = grid.strengths(network, board, networks.anatomy)
                    assert strengths[move] > max(strengths.values()) - 1e-5
                    assert move == min(m for m in strengths if strengths[m] == strengths[move])
                else:
                    misere = game["reversed"] and reversal == "misere"
                    best = grid.best_moves(board, DEPTHS[kind], misere)
                    assert move in best
                    assert ties == "random" or move == min(best, key=task.rules.moves.index)
                board = grid.successors(board)[move]
            assert grid.is_over(board)
            assert game["winner"] == ("none", "opponent", "agent")[grid.winner(board)]
            numbers = np.ravel(game["board"])
            assert tuple(np.where(numbers, 2 - numbers % 2, 0)) == board


@kinds
@reversals
@pytest.mark.parametrize(("agents", "openings"), [(3, 0), (65, 2)])
def test_fitness_is_the_mean_score_of_the_games_that_each_plays_alone(
    kind, reversal, agents, openings
):
    task, world = game_of(kind, [1, 3, 4], reversal=reversal, openings=openings, ties="random")
    grid, networks, winners = GRIDS[kind], players(task, agents), []
    fitness, details = task.assess(networks, world, KEY)
    for agent in range(agents):
        games = games_of(task, networks, world, agent)
        assert len({game["moves"][0] for game in games}) == len(games) == (openings or task.cases)
        ends = [(grid.after(game["moves"]), game["moves"][0] in (1, 3, 4)) for game in games]
        expected = np.mean([plain_score(grid, *end, reversal) for end in ends])
        assert fitness[agent] == pytest.approx(expected, abs=1e-7)
        winners += [grid.winner(board) for board, _ in ends]
    draws, losses, wins = np.bincount(winners, minlength=3) / len(winners)
    assert details() == pytest.approx({"wins": wins, "draws": draws, "losses": losses})


@pytest.mark.parametrize(
    ("kind", "changes"),
    [("tic-tac-toe", {}), ("connect-four", {}), ("connect-four", {"lesson": "played"})],
)
def test_a_lesson_is_what_the_teacher_saw_in_its_own_games(kind, changes):
    task, world = game_of(kind, [2], reversal="misere", **changes)
    grid, teachers = GRIDS[kind], players(task, 3)
    values, lengths = task.experience(teachers, world, KEY)
    for teacher in range(3):
        boards = []
        for game in games_of(task, teachers, world, teacher):
            for ply in range(1, len(game["moves"]), 2):
                board = grid.after(game["moves"][:ply])
                weighed = grid.successors(board)
                played = [weighed[game["moves"][ply]]]
                boards += [board] if not grid.drops else played if changes else weighed.values()
        assert values[teacher, : lengths[teacher]].tolist() == [*map(seen, boards)]
    assert len(set(lengths)) > 1
    assert values.shape[1] <= task.dimensions.stimuli


@kinds
def test_an_agent_answers_a_position_as_in_its_own_games(kind):
    task, world = game_of(kind)
    network = pick(players(task, 3), np.arange(1))
    for moves in (game["moves"] for game in task.games(network, world, KEY)):
        answers = [task.answer(network, moves[:ply]) for ply in range(1, len(moves), 2)]
        assert answers == moves[1::2]


@reversals
@pytest.mark.parametrize("reversed_", [(), (0, 4, 5), range(9)])
def test_chance_in_tic_tac_toe_is_a_random_players_expected_score(reversal, reversed_):
    grid = GRIDS["tic-tac-toe"]

    @functools.cache
    def expected(board, mode):
        if grid.is_over(board):
            return plain_score(grid, board, mode, reversal)
        successors = grid.successors(board)
        if board.count(0) % 2 == 0:
            return np.mean([expected(next_, mode) for next_ in successors.values()])
        best = grid.best_moves(board, 9, mode and reversal == "misere")
        return expected(successors[min(best)], mode)

    task, world = game_of("tic-tac-toe", reversed_, reversal=reversal)
    exact = np.mean([expected(grid.after([move]), move in reversed_) for move in range(9)])
    assert task.chance(world) == pytest.approx(exact, abs=0.01)


def test_chance_in_connect_four_is_what_plain_random_games_score():
    grid, rng, scores = GRIDS["connect-four"], random.Random(0), []
    for game in range(700):
        board = grid.after([game % 7])
        while not grid.is_over(board):
            if np.count_nonzero(board) % 2:
                move = rng.choice(list(grid.successors(board)))
            else:
                move = min(grid.best_moves(board, 1, False), key=(3, 2, 4, 1, 5, 0, 6).index)
            board = grid.successors(board)[move]
        scores.append(plain_score(grid, board, False, "inverted"))
    task, world = game_of("connect-four", depth=1)
    margin = 4 * np.std(scores) / len(scores) ** 0.5
    assert task.chance(world) == pytest.approx(np.mean(scores), abs=margin)
    assert task.chance(world._replace(reversed=~world.reversed)) == pytest.approx(
        1 - task.chance(world)
    )
