"""evosax SimpleGA: 5-bit parity, fixed 5-10-1 MLP, population 100, jit + scan + vmap.

Usage: parity_evosax.py [replicates]      Needs: jax, evosax
"""

import itertools
import json
import sys
from importlib.metadata import version

import jax
import jax.numpy as jnp
import optax
from evosax.algorithms import SimpleGA
from timing import timed

GENS, POP, REPS = 400, 100, int(sys.argv[1]) if len(sys.argv) > 1 else 20
X = jnp.array(list(itertools.product((0.0, 1.0), repeat=5)))
Y = X.sum(1) % 2
ga = SimpleGA(POP, jnp.zeros(71), std_schedule=optax.constant_schedule(0.2))
params = ga.default_params.replace(crossover_rate=0.5)


@jax.vmap
def mse(g):
    h = jax.nn.sigmoid(X @ g[:50].reshape(5, 10) + g[50:60])
    return jnp.mean((jax.nn.sigmoid(h @ g[60:70] + g[70]) - Y) ** 2)


def generation(state, key):
    k_ask, k_tell = jax.random.split(key)
    pop, state = ga.ask(k_ask, state, params)
    error = mse(pop)
    state, _ = ga.tell(k_tell, pop, error, state, params)
    return state, error.min()


def replicate(key):
    k_pop, k_init, k_run = jax.random.split(key, 3)
    pop = jax.random.normal(k_pop, (POP, 71))
    return jax.lax.scan(
        generation, ga.init(k_init, pop, mse(pop), params), jax.random.split(k_run, GENS)
    )[1]


keys = jax.random.split(jax.random.key(0), REPS)
compile_cpu, compile_wall, run = timed(lambda: jax.jit(jax.vmap(replicate)).lower(keys).compile())
cpu, wall, best = sorted(
    (timed(lambda: run(keys).block_until_ready()) for _ in range(5)), key=lambda r: r[0]
)[2]
print(
    json.dumps(
        {
            "bench": "evosax",
            "version": version("evosax"),
            "jax": jax.__version__,
            "replicates": REPS,
            "compile_cpu_s": compile_cpu,
            "compile_wall_s": compile_wall,
            "wall_s_per_run": wall / REPS,
            "cpu_s_per_run": cpu / REPS,
            "evals_per_cpu_s": GENS * POP * REPS / cpu,
            "best_mse": float(best.min(1).mean()),
        }
    )
)
