"""Tic-tac-toe in JAX, evolution only: 100 fixed 18-10-9 networks against a tabled perfect player.

The opponent opens once on each square. Usage: tictactoe_jax.py [REPLICATES]
"""

import functools
import json
import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, random
from timing import timed

REPS = int(sys.argv[1]) if len(sys.argv) > 1 else 1
GENS, POP, GENES = 400, 100, 18 * 10 + 10 + 10 * 9 + 9
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
best_move, lost = np.zeros(3**9, np.int32), np.zeros(3**9, bool)  # indexed by the board in base 3


@functools.cache
def solve(board, player):
    """Negamax value, preferring quick wins; fills both tables."""
    code, free = sum(v * 3**i for i, v in enumerate(board)), [i for i in range(9) if not board[i]]
    if any(board[a] and board[a] == board[b] == board[c] for a, b, c in LINES):
        lost[code] = True
        return -1 - len(free)
    if not free:
        return 0
    value, best_move[code] = max(
        (-solve((*board[:i], player, *board[i + 1 :]), 3 - player), i) for i in free
    )
    return value


assert solve((0,) * 9, 1) == 0
BEST, OVER, POW3 = jnp.array(best_move), jnp.array(lost), 3 ** jnp.arange(9)
RANK_CDF = jnp.cumsum(jnp.arange(POP, 0, -1)) / (POP * (POP + 1) / 2)


def choose(g, board):
    x = jnp.concatenate([board != 1, board != 2]).astype(jnp.float32)
    h = jax.nn.sigmoid(x @ g[:180].reshape(18, 10) + g[180:190])
    return jnp.argmax(jnp.where(board == 0, h @ g[190:280].reshape(10, 9) + g[280:], -jnp.inf))


def play(g, opening):
    cells = jnp.arange(9)
    board, length, done = (cells == opening).astype(jnp.int32), 1, jnp.bool_(False)
    for _ in range(4):  # the net cannot beat a perfect player, so only the opponent ends a game
        board += 2 * (cells == choose(g, board)) * ~done
        board += (cells == BEST[board @ POW3]) * ~done
        length += 2 * ~done
        done |= OVER[board @ POW3]
    return length


def generation(genes, key):
    fitness = jax.vmap(lambda g: jax.vmap(play, (None, 0))(g, jnp.arange(9)).mean())(genes)
    k1, k2 = random.split(key)
    u, m = random.uniform(k1, (5, POP, 1)), random.uniform(k2, genes.shape)
    a, b = jnp.argsort(-fitness)[jnp.minimum(jnp.searchsorted(RANK_CDF, u[:2, :, 0]), POP - 1)]
    locus = jnp.arange(GENES) / GENES
    child = jnp.where(((locus < u[2]) ^ (locus < u[3])) & (u[4] < 0.6), genes[b], genes[a])
    return jnp.where(m < 0.02, child * (m * 200 - 1), child), fitness.mean()


def replicate(key):
    k_init, k_run = random.split(key)
    return lax.scan(generation, random.normal(k_init, (POP, GENES)), random.split(k_run, GENS))[1]


keys = random.split(random.key(0), REPS)
compile_cpu, compile_wall, run = timed(lambda: jax.jit(jax.vmap(replicate)).lower(keys).compile())
cpu, wall, length = sorted(
    (timed(lambda: run(keys).block_until_ready()) for _ in range(3)), key=lambda r: r[0]
)[1]
print(
    json.dumps(
        {
            "bench": "tictactoe jax",
            "replicates": REPS,
            "compile_cpu_s": compile_cpu,
            "compile_wall_s": compile_wall,
            "wall_s_per_run": wall / REPS,
            "cpu_s_per_run": cpu / REPS,
            "games_per_cpu_s": GENS * POP * 9 * REPS / cpu,
            "first_mean_length": float(length[:, 0].mean()),
            "final_mean_length": float(length[:, -1].mean()),
        }
    )
)
