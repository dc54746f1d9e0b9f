"""OpenSpiel's alpha-beta at depth 4 with a line-counting heuristic, in moves per second.

The positions lie 1-30 plies into seeded random games, and are printed so that tutee meets the same.
Usage: connect_four_openspiel.py [POSITIONS]
"""

import json
import random
import sys
import time

import numpy as np
import pyspiel
from open_spiel.python.algorithms.minimax import alpha_beta_search

COUNT = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
game, rng, positions = pyspiel.load_game("connect_four"), random.Random(0), {}
while len(positions) < COUNT:
    state = game.new_initial_state()
    for _ in range(rng.randint(1, 30)):
        if not state.is_terminal():
            state.apply_action(rng.choice(state.legal_actions()))
    if not state.is_terminal():
        positions[str(state)] = state

WINDOWS = np.array(
    [
        [(r + k * dr) * 7 + c + k * dc for k in range(4)]
        for r in range(6)
        for c in range(7)
        for dr, dc in ((0, 1), (1, 0), (1, 1), (1, -1))
        if r + 3 * dr < 6 and 0 <= c + 3 * dc < 7
    ]
)
CELL = np.zeros(256, np.int64)
CELL[ord("x")], CELL[ord("o")] = 1, 5
SCORE = np.zeros(21)  # indexed by a window's x count + 5 * its o count
SCORE[[1, 2, 3, 5, 10, 15]] = np.array([1, 4, 16, -1, -4, -16]) / 2000


def windows(state):
    """Value for x. Parsing the string is quicker than observation_tensor()."""
    return SCORE[
        CELL[np.frombuffer(str(state).replace("\n", "").encode(), np.uint8)][WINDOWS].sum(1)
    ].sum()


def move(state):
    sign = 1 - 2 * state.current_player()
    return alpha_beta_search(game, state, lambda s: sign * windows(s), maximum_depth=4)[1]


start = time.process_time()
moves = [move(state) for state in positions.values()]
seconds = time.process_time() - start
assert all(m in s.legal_actions() for m, s in zip(moves, positions.values(), strict=True))
histories = [state.history() for state in positions.values()]
print(json.dumps({"moves_per_cpu_s": COUNT / seconds, "positions": histories}))
