"""Changes to a single genome: mutation (L3.10), and the writing-back of what was learned."""

from typing import NamedTuple

import numpy as np

from tutee.compiled.jit import kernel, scratch
from tutee.compiled.lanes import LANES, Integers
from tutee.compiled.streams import gap, rarity, uniform
from tutee.model.genome import LINK, ON, START, Genomes, find_blocks, has_value, wrap
from tutee.model.network import Networks, decode


class Mutating(NamedTuple):
    """How genomes mutate. The rates are per gene."""

    value_rate: float
    marker_rate: float
    bound: float
    protect_outputs: bool


@kernel
def mutate(genomes: Genomes, agents: Integers, mutating: Mutating, key: int) -> None:
    """Change some weights and thresholds of these agents, dormant ones too, and flip markers."""
    kinds, labels, values, anatomy = genomes
    length, bound = kinds.shape[1], mutating.bound
    values_rarity, markers_rarity = rarity(mutating.value_rate), rarity(mutating.marker_rate)
    hits, flips = 0, 0
    next_hit, next_flip = gap(key, 0, values_rarity), gap(key + 1, 0, markers_rarity)
    for agent in agents:
        while next_hit < length:
            if has_value(kinds[agent, next_hit]):
                value = values[agent, next_hit] * (4 * uniform(key + 2, hits) - 1)
                values[agent, next_hit] = min(max(value, -bound), bound)
            hits += 1
            next_hit += 1 + gap(key, hits, values_rarity)
        while next_flip < length:
            kind = kinds[agent, next_flip]
            is_output = (
                kind == START and labels[agent, next_flip] >= anatomy.inputs + anatomy.hidden
            )
            if kind != LINK and not (is_output and mutating.protect_outputs):
                kinds[agent, next_flip] = kind ^ ON
            flips += 1
            next_flip += 1 + gap(key + 1, flips, markers_rarity)
        next_hit, next_flip = next_hit - length, next_flip - length


def with_learning(genomes: Genomes, learned: Networks, bound: float) -> Genomes:
    """Genomes that decode to the learned networks, as far as the weight bound allows."""
    written = genomes._replace(values=genomes.values.copy())
    _add_gains(written, learned._replace(weights=learned.weights - decode(genomes).weights))
    np.clip(written.values, -bound, bound, out=written.values)
    return written


@kernel
def _add_gains(genomes: Genomes, gains: Networks) -> None:
    kinds, labels, values, _ = genomes
    _, nodes, sources = gains.links.shape
    starts, stops = scratch((nodes,), np.int64), scratch((nodes,), np.int64)
    for agent in range(len(kinds)):
        find_blocks(genomes, agent, starts, stops)
        unclaimed = gains.weights[agent // LANES, :, :, agent % LANES]
        for node in range(nodes):
            if starts[node] >= 0:
                values[agent, starts[node]] += unclaimed[node, sources - 1]
            for turn in range(starts[node] + 1, stops[node]):
                place = wrap(turn, kinds.shape[1])
                source = labels[agent, place]
                if kinds[agent, place] == LINK and source < sources - 1:
                    values[agent, place] += unclaimed[node, source]
                    unclaimed[node, source] = 0  # a duplicate link gains nothing more
