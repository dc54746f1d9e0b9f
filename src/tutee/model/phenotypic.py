"""Phenotypic diversity (L3.24-3.26): how differently agents answer the same probes."""

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.jit import kernel
from tutee.compiled.lanes import LANES, Floats, fill, first_lanes, fma, load, root, total, where


@kernel
def phenotypic_diversity(responses: Floats, agents: int) -> float:
    """The Euclidean distance between two agents' outputs, averaged over probes and all pairs.

    `responses` is [probe, output, agent], padded to whole cohorts.
    """
    probes, outputs, _ = responses.shape
    distance = 0.0
    for agent in range(1, agents):
        for first in range(0, agent, LANES):
            summed = fill(0.0)
            for probe in range(probes):
                squares = fill(0.0)
                for output in range(outputs):
                    gaps = load(responses, (probe, output, first)) - responses[probe, output, agent]
                    squares = fma(gaps, gaps, squares)
                summed = summed + root(squares)
            distance += total(where(first_lanes(agent - first), summed, 0.0))
    return float(distance / (probes * agents * (agents - 1) / 2))


def lexicon_agreement(signals: Floats, verbal: NDArray[np.bool_]) -> float:
    """1 - the mean absolute difference of two agents' signals at a verbal node that both have.

    `signals` is [stimulus, node, agent] and `verbal` is [agent, node]. The mean is over stimuli,
    pairs and shared nodes. It is NaN where no two agents share a node.
    """
    differences = comparisons = 0.0
    for node, speaking in enumerate(verbal.T):
        said = np.sort(signals[:, node, speaking.nonzero()[0]], axis=1).astype(np.float64)
        stimuli, speakers = said.shape
        # In sorted order, a signal is above all before it and below all after it.
        differences += (said * (2 * np.arange(speakers) - speakers + 1)).sum()
        comparisons += stimuli * speakers * (speakers - 1) / 2
    return float(1 - differences / comparisons) if comparisons else float("nan")
