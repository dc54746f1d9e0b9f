"""Cultural learning on 5-bit parity in JAX: 100 fixed 5-10-1 networks, in one jitted scan.

Each pupil takes 5 x 32 online steps toward its teacher's hidden activations. Teachers are the best
10% of the previous generation, with what they learned. The kernel `soa` has a hand-written gradient
with the population on the last axis; `grad` is vmap(jax.grad), against which it is checked.
"""

import argparse
import itertools
import json

import jax
import jax.numpy as jnp
from jax import lax, random
from jax.nn import sigmoid
from timing import timed

ap = argparse.ArgumentParser(description=__doc__)
ap.add_argument("--kernel", choices=["grad", "soa"], default="soa")
ap.add_argument("--batch", choices=["vmap", "map"], default="vmap")
ap.add_argument("--replicates", type=int, default=20)
ap.add_argument("--cycles", type=int, default=5, help="0 is evolution only")
ap.add_argument("--unroll", type=int, default=1)
ap.add_argument("--repeats", type=int, default=3)
args = ap.parse_args()

GENS, POP, TEACHERS, HID, GENES, RATE = 400, 100, 10, 10, 71, 0.5
X = jnp.array(
    [(*x, 1.0) for x in itertools.product((0.0, 1.0), repeat=5)]
)  # the last column is the bias
Y = X[:, :5].sum(1) % 2
RANK_CDF = jnp.cumsum(jnp.arange(POP, 0, -1)) / (POP * (POP + 1) / 2)


def cycles(step, w, target):
    return lax.fori_loop(
        0, args.cycles, lambda _, w: lax.scan(step, w, (X, target), unroll=args.unroll)[0], w
    )


def teach_grad(w, target):
    """w: (6, HID, POP), target: (32, HID, POP)."""

    def loss(w, x, t):
        return 0.5 * jnp.sum((sigmoid(x @ w) - t) ** 2)

    def step(w, xt):
        return (w - RATE * jax.grad(loss)(w, *xt), None)

    return jax.vmap(lambda w, t: cycles(step, w, t), in_axes=2, out_axes=2)(w, target)


def teach_soa(w, target):
    def step(w, xt):
        x, t = xt
        h = sigmoid(sum(x[i] * w[i] for i in range(6)))
        return w + x[:, None, None] * (RATE * (t - h) * h * (1 - h)), None

    return cycles(step, w, target)


teach = {"grad": teach_grad, "soa": teach_soa}[args.kernel]


def evaluate(w, genes):
    h = sigmoid(jnp.tensordot(X, w, 1))
    out = sigmoid(sum(h[:, j] * genes[60 + j] for j in range(HID)) + genes[70])
    return ((out - Y[:, None]) ** 2).mean(0), h


def breed(key, genes, order):
    """Linear rank selection, two-point crossover (0.6), mutation by up to +-200% (0.02)."""
    k1, k2 = random.split(key)
    u = random.uniform(k1, (5, POP))
    a, b = order[jnp.minimum(jnp.searchsorted(RANK_CDF, u[:2]), POP - 1)]
    locus = jnp.arange(GENES)[:, None] / GENES
    child = jnp.where(((locus < u[2]) ^ (locus < u[3])) & (u[4] < 0.6), genes[:, b], genes[:, a])
    m = random.uniform(k2, child.shape)  # one draw decides both whether and by how much
    return jnp.where(m < 0.02, child * (m * 200 - 1), child)


def generation(carry, key):
    genes, speech = carry
    w = genes[:60].reshape(6, HID, POP)
    if args.cycles:  # children are in random order, so contiguous blocks are a random assignment
        w = teach(w, jnp.repeat(speech, POP // TEACHERS, axis=2))
    error, h = evaluate(w, genes)
    order = jnp.argsort(error)
    return (breed(key, genes, order), h[:, :, order[:TEACHERS]]), error.mean()


def replicate(key):
    k_init, k_run = random.split(key)
    genes = random.normal(k_init, (GENES, POP))
    error, h = evaluate(genes[:60].reshape(6, HID, POP), genes)
    return lax.scan(
        generation, (genes, h[:, :, jnp.argsort(error)[:TEACHERS]]), random.split(k_run, GENS)
    )[1]


keys = random.split(random.key(0), args.replicates)
run = jax.vmap(replicate) if args.batch == "vmap" else lambda k: lax.map(replicate, k)
compile_cpu, compile_wall, run = timed(lambda: jax.jit(run).lower(keys).compile())
trials = sorted(
    (timed(lambda: run(keys).block_until_ready()) for _ in range(args.repeats)), key=lambda r: r[0]
)
cpu, wall, error = trials[len(trials) // 2]
w0, t0 = random.normal(keys[0], (6, HID, POP)), random.uniform(keys[-1], (32, HID, POP))
assert jnp.allclose(teach_soa(w0, t0), teach_grad(w0, t0), atol=1e-3), (
    "hand-written gradient is wrong"
)
n = args.replicates
print(
    json.dumps(
        dict(
            bench="jax",
            jax=jax.__version__,
            **vars(args),
            compile_cpu_s=compile_cpu,
            compile_wall_s=compile_wall,
            wall_s_per_run=wall / n,
            cpu_s_per_run=cpu / n,
            cpu_range=[trials[0][0] / n, trials[-1][0] / n],
            first_mean_mse=float(error[:, 0].mean()),
            final_mean_mse=float(error[:, -1].mean()),
        )
    )
)
