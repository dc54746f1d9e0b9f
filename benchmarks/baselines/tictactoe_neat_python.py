"""Tic-tac-toe with neat-python: 100 networks, seeded 18-10-9, against a tabled perfect player.

The opponent opens once on each square. Usage: tictactoe_neat_python.py [GENERATIONS]
"""

import functools
import json
import statistics
import sys
import time

import neat
from neat_setup import make_config

GENS = int(sys.argv[1]) if len(sys.argv) > 1 else 60
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def put(board, i, player):
    return (*board[:i], player, *board[i + 1 :])


@functools.cache
def solve(board, player):
    """(negamax value, best move or None when the game is over, free cells, network input)."""
    free = [i for i in range(9) if not board[i]]
    x = [float(v != p) for p in (1, 2) for v in board]
    if any(board[a] and board[a] == board[b] == board[c] for a, b, c in LINES):
        return -1 - len(free), None, free, x
    value, move = max(
        ((-solve(put(board, i, player), 3 - player)[0], i) for i in free), default=(0, None)
    )
    return value, move, free, x


def play(net, opening):
    board = put((0,) * 9, opening, 1)
    while True:  # the net cannot beat a perfect player, so only the opponent ends a game
        _, move, free, x = solve(board, 2)
        if move is None:
            return 9 - len(free)
        board = put(board, max(free, key=net.activate(x).__getitem__), 2)
        board = put(board, solve(board, 1)[1], 1)


hidden, links, eval_cpu = [], [], []


def evaluate(genomes, config):
    start = time.process_time()
    for _, g in genomes:
        net = neat.nn.FeedForwardNetwork.create(g, config)
        g.fitness = sum(play(net, opening) for opening in range(9)) / 9
        hidden.append(len(g.nodes) - 9)
        links.append(len(g.connections))
    eval_cpu.append(time.process_time() - start)


assert solve((0,) * 9, 1)[0] == 0
population = neat.Population(make_config(18, 9))
w, c = time.perf_counter(), time.process_time()
best = population.run(evaluate, GENS)
w, c = time.perf_counter() - w, time.process_time() - c
print(
    json.dumps(
        {
            "bench": "tictactoe neat-python",
            "gens": GENS,
            "wall_s": w,
            "cpu_s": c,
            "cpu_s_per_400_gens": c * 400 / GENS,
            "games_per_cpu_s": 9 * len(hidden) / c,
            "eval_share": sum(eval_cpu) / c,
            "mean_hidden": statistics.mean(hidden),
            "mean_links": statistics.mean(links),
            "best_length": best.fitness,
        }
    )
)
