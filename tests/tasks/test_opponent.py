import random

import numpy as np
import pytest
from plain.games import GRIDS, random_game, stones_of
from plain.samples import assert_rate

from tutee.tasks.catalogue import TASKS
from tutee.tasks.games.matches import kernels_for, opened
from tutee.tasks.games.minimax import TABLE_BITS, new_opponent, search_for

modes = pytest.mark.parametrize("misere", [False, True])


def check_search(kind, boards, depth, misere):
    """Random ties find all of minimax's best moves, and fixed ties the one preferred."""
    rules = TASKS[kind].rules
    for board in boards:
        best = GRIDS[kind].best_moves(board, depth, misere)
        bits = [1 << place for place, move in enumerate(rules.moves) if move in best]
        for random_ties, expected in ((True, sum(bits)), (False, bits[0])):
            opponent = new_opponent(depth, misere, random_ties, 0)
            assert search_for(rules).best_moves(opponent, *stones_of(board, rules)) == expected


@modes
def test_the_tic_tac_toe_opponent_never_gives_up_value(misere):
    grid = GRIDS["tic-tac-toe"]
    boards = {grid.empty}
    for ply in range(9):
        if ply % 2 == 0:
            check_search("tic-tac-toe", boards, 9, misere)
        following = {next_ for board in boards for next_ in grid.successors(board).values()}
        boards = {board for board in following if not grid.is_over(board)}
    # Every opening draws, but in misère only the centre does.
    assert grid.best_moves(grid.empty, 9, misere) == ({4} if misere else {*range(9)})


@modes
@pytest.mark.parametrize(("depth", "games"), [(1, 10), (2, 5), (3, 2), (4, 1)])
def test_alpha_beta_finds_the_moves_of_plain_minimax(misere, depth, games):
    grid, rng = GRIDS["connect-four"], random.Random(depth)
    boards = [board for _ in range(games) for board in random_game(grid, rng)[:-1:2]]
    check_search("connect-four", boards, depth, misere)


@modes
def test_alpha_beta_searches_past_the_end_of_a_nearly_full_board(misere):
    grid, rng, boards = GRIDS["connect-four"], random.Random(0), []
    while len(boards) < 6:
        board = grid.empty
        for _ in range(34):
            quiet = [next_ for next_ in grid.successors(board).values() if not grid.winner(next_)]
            board = rng.choice(quiet) if quiet else board
        boards += [board] * (board.count(0) == 8)
    check_search("connect-four", boards, 10, misere)


def random_games(kind, opponent, opening, count):
    rules = TASKS[kind].rules
    records = opened(rules, np.array([[opening]]), count)
    kernels_for(rules, GRIDS[kind].drops).play_at_random(opponent, 0, records, 1)
    games = zip(records.moves[0].tolist(), records.lengths[0].tolist(), strict=True)
    return [moves[:length] for moves, length in games]


@pytest.mark.parametrize(("kind", "depth"), [("tic-tac-toe", 9), ("connect-four", 3)])
@pytest.mark.parametrize("random_ties", [False, True])
def test_the_size_of_the_table_never_changes_a_move(kind, depth, random_ties):
    tiny, large = (new_opponent(depth, False, random_ties, bits) for bits in (2, TABLE_BITS))
    games = random_games(kind, large, 0, 300)
    searches = large.counts[1]
    assert random_games(kind, tiny, 0, 300) == games
    assert tiny.counts[1] > searches
    assert random_games(kind, large, 0, 300) == games
    assert large.counts[1] <= searches + 2  # two positions may share a slot


def test_random_ties_favour_no_move():
    games = random_games("tic-tac-toe", new_opponent(9, False, True, 18), 0, 20_000)
    replies = [game[2] for game in games if game[1] == 4]
    assert_rate(len(replies), len(games), 1 / 8)
    for move in (1, 2, 3, 5, 6, 7, 8):
        assert_rate(replies.count(move), len(replies), 1 / 7)
