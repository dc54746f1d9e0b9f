"""Agents as plain data: champions, snapshots and saved populations."""

import json
from typing import Any

import numpy as np

from tutee.compiled.lanes import LANES
from tutee.errors import InputError
from tutee.model.genome import KIND_NAMES, Anatomy, Genomes, check_genomes, select
from tutee.model.network import Networks, decode, verbal_nodes
from tutee.model.structure import dormant_genes


def portrait(genomes: Genomes, learned: Networks, agent: int) -> dict[str, Any]:
    """One agent's genome, and its network at birth and after learning."""
    genome = select(genomes, np.array([agent]))
    kinds, labels, values, _ = genome
    innate = decode(genome)
    verbal = verbal_nodes(innate)[0].tolist()
    inputs, hidden, outputs = genomes.anatomy
    return {
        "inputs": inputs,
        "outputs": list(range(inputs + hidden, inputs + hidden + outputs)),
        "innate": _nodes(innate, 0, verbal),
        "taught": _nodes(learned, agent, verbal),
        "genome": {
            "kinds": [KIND_NAMES[kind] for kind in kinds[0].tolist()],
            "labels": labels[0].tolist(),
            "values": values[0].tolist(),
            "dormant": dormant_genes(genome)[0].tolist(),
        },
    }


def _nodes(networks: Networks, agent: int, verbal: list[bool]) -> list[dict[str, Any]]:
    """The nodes in the order in which they are computed. A silenced output has no links."""
    cohort, lane = divmod(agent, LANES)
    inputs, hidden, _ = networks.anatomy
    present = (networks.links[cohort] >> lane & 1).tolist()
    nodes = []
    for node, (*weights, threshold) in enumerate(networks.weights[cohort, :, :, lane].tolist()):
        if present[node][-1] or node >= hidden:
            sources = [source for source in range(len(weights)) if present[node][source]]
            nodes.append(
                {
                    "label": inputs + node,
                    "verbal": verbal[node],
                    "threshold": threshold,
                    "sources": sources,
                    "weights": [weights[source] for source in sources],
                }
            )
    return nodes


def saved_genomes(text: bytes, agents: int, anatomy: Anatomy, bound: float) -> Genomes:
    """Found a population on a JSON list of portraits, repeated in turn if they are too few."""
    codes = {name: kind for kind, name in KIND_NAMES.items()}
    outputs = list(range(anatomy.inputs + anatomy.hidden, sum(anatomy)))
    try:
        saved = json.loads(text)
        fitting = all((one["inputs"], one["outputs"]) == (anatomy.inputs, outputs) for one in saved)
        genes = [one["genome"] for one in saved]
        kinds = [[codes[name] for name in genome["kinds"]] for genome in genes]
        labels, values = ([genome[part] for genome in genes] for part in ("labels", "values"))
        genomes = check_genomes(kinds, labels, values, anatomy) if fitting else None
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"population.start is not a list of agents as tutee exports them ({cause})"
        ) from None
    if genomes is None:
        raise InputError(
            "population.start holds networks of another size; use the task and the [network] "
            "settings of the study that saved them"
        )
    if len(saved) > agents:
        raise InputError(
            f"population.start holds {len(saved)} agents, but population.size is {agents}; "
            "raise it, or export one run's agents only"
        )
    if abs(genomes.values).max() > np.float32(bound):
        raise InputError("population.start holds weights above network.weight_bound; raise it")
    return select(genomes, np.arange(agents) % len(saved))
