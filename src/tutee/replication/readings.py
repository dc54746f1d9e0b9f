"""Other readings of what the papers leave open, one question at a time."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

from tutee.simulation.dotted_keys import declared, dotted, identity, resolve
from tutee.study.spec.definition import Study, define

SLOW_REPLICATES = {"connect-four": 10}
"""Where a preset's readings have fewer replicates than the preset, to bound their cost."""


class Times(NamedTuple):
    """A multiple of the preset's own value."""

    factor: float


class Reading(NamedTuple):
    """Settings that differ from the presets'."""

    name: str
    settings: Mapping[str, Any]


READINGS = (
    Reading("tournament of 2", {"evolution.tournament": 2}),
    Reading("rank selection", {"evolution.selection": "rank"}),
    Reading("proportional selection", {"evolution.selection": "proportional"}),
    Reading("two elites", {"evolution.elites": 2}),
    Reading("mutation per gene", {"evolution.mutation_unit": "gene"}),
    Reading("mutation per node", {"evolution.mutation_unit": "node"}),
    Reading("mutation per offspring", {"evolution.mutation_unit": "offspring"}),
    Reading("initial weights / 4", {"network.initial_weight": Times(0.25)}),
    Reading("weight bound / 3", {"network.weight_bound": Times(1 / 3)}),
    Reading("two hidden layers", {"network.hidden": [6, 4]}),
    Reading("sparse links", {"network.density": 0.6}),
    Reading("shifted crossover", {"evolution.crossover_points": "shifted"}),
    Reading("markers mutate at 0.02", {"evolution.marker_mutation": 0.02}),
    Reading("outputs can be silenced", {"evolution.protect_outputs": False}),
    Reading("match by label", {"culture.match": "label"}),
    Reading("match by order", {"culture.match": "order"}),
    Reading("imitate outputs", {"culture.imitate": "outputs"}),
    Reading("imitate both", {"culture.imitate": "both"}),
    Reading("squared error", {"culture.error": "squared"}),
    Reading("cross-entropy", {"culture.error": "cross-entropy"}),
    Reading("imitation rate / 4", {"culture.rate": Times(0.25)}),
    Reading("imitation rate x 10", {"culture.rate": Times(10)}),
    Reading("cycle is a stimulus", {"culture.cycle": "stimulus"}),
    Reading("noise of 1", {"culture.noise_size": 1.0}),
    Reading("phenotype at birth", {"measures.phenotype": "innate"}),
    Reading("three openings", {"task.openings": 3}),
    Reading("misere reversal", {"task.reversal": "misere"}),
    Reading("random ties", {"task.ties": "random"}),
    Reading("opponent depth 2", {"task.depth": 2}),
    Reading("lesson of played boards", {"task.lesson": "played"}),
    Reading(
        "most literal",
        {
            "evolution.selection": "proportional",
            "evolution.mutation_unit": "gene",
            "evolution.marker_mutation": 0.02,
            "evolution.protect_outputs": False,
            "culture.error": "squared",
            "culture.cycle": "stimulus",
            "task.reversal": "misere",
        },
    ),
)


def changes_of(reading: Reading, base: Mapping[str, Any]) -> dict[str, Any]:
    """What a reading changes in some base settings. Keys that their task lacks are left out."""
    settings = resolve(base)
    values, known = dotted(settings), declared(type(settings.task))
    changes = {
        key: values[key] * value.factor if isinstance(value, Times) else value
        for key, value in reading.settings.items()
        if key in known
    }
    return {} if identity(resolve({**base, **changes})) == identity(settings) else changes


def prefix(name: str) -> str:
    """How the names of a reading's two arms begin."""
    return f"{name}: "


def readings_study(published: Study) -> Study:
    """Both arms of a preset's study, under each reading that differs from it."""
    arms = {
        prefix(reading.name) + arm: changes | keys
        for reading in READINGS
        if (changes := changes_of(reading, published.base))
        for arm, keys in published.arms.items()
    }
    size = min(published.replicates, SLOW_REPLICATES.get(published.name, published.replicates))
    design = {"arms": arms, "replicates": size, "max_replicates": 0, "claims": []}
    varied = define(f"{published.name}-readings", published.table() | design)
    return dataclasses.replace(varied, attachments=published.attachments, places=published.places)
