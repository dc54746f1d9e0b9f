"""The five published experiments. L is the long paper and S the short one."""

from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from tutee.study.spec.definition import Study


class Preset(NamedTuple):
    """An experiment. It gives a value for every setting of the model, so no default can move it."""

    name: str
    title: str
    stated: dict[str, tuple[Any, str]]
    """What the experiment's paper fixes: by dotted key, the value and its source."""
    assumed: dict[str, tuple[Any, str]]
    """Values taken from the other paper, with their source there."""
    chosen: dict[str, Any]
    """Our values for what both papers leave open."""
    figures: dict[str, str]
    """The paper's figure for each plot: fitness, teaching, error, genotypic or phenotypic."""

    def table(self) -> dict[str, Any]:
        """The study."""
        values = {key: value for key, (value, _) in (self.stated | self.assumed).items()}
        arms = {"evolution": {"culture.enabled": False}, "culture": {"culture.enabled": True}}
        return self.chosen | values | {"arms": arms}


_LONG = {
    "replicates": (20, "L4.1"),
    "generations": (400, "L4.1"),
    "population.size": (100, "L4.1"),
    "environment.at": ([200], "L4.3"),
    "evolution.crossover": (0.6, "L4.1"),
    "evolution.mutation": (0.02, "L4.1"),
    "evolution.lamarckian": (False, "L3.1"),
    "culture.teachers": (0.1, "L3.3"),
    "culture.choice": ("fittest", "L3.11"),
    "culture.peers": (0.0, "L3.11"),
    "culture.imitate": ("verbal", "L3.12"),
    "measures.probes": ("four", "L3.26"),
}
_FROM_SHORT = {"culture.cycles": (5, "S4"), "culture.noise": (0.02, "S4")}
_SHORT = {
    "replicates": (10, "S4"),
    "generations": (400, "S4"),
    "task.kind": ("parity", "S4"),
    "task.bits": (5, "S4"),
    "population.size": (50, "S4"),
    "evolution.crossover": (0.6, "S4"),
    "evolution.mutation": (0.02, "S4"),
    "evolution.lamarckian": (False, "S3.1"),
    "culture.teachers": (0.1, "S4"),
    "culture.choice": ("fittest", "S4"),
    "culture.peers": (0.0, "S3.1"),
    "culture.imitate": ("verbal", "S3.1"),
    "measures.probes": ("patterns", "S2.2"),
    **_FROM_SHORT,
}
_CHOSEN = {
    "network.hidden": [10],
    "network.dormant_nodes": 2,
    "network.dormant_links": 1,
    "network.density": 1.0,
    "network.skip_links": False,
    "evolution.selection": "tournament",
    "evolution.elites": 0,
    "evolution.crossover_points": "same",
    "evolution.marker_mutation": 0.0005,
    "evolution.protect_outputs": True,
    "evolution.immigrants": 0.0,
    "culture.cycle": "pass",
    "culture.noise_size": 0.5,
    "culture.shuffled": False,
    "learning.cycles": 0,
    "learning.error": "cross-entropy",
    "learning.rate": 0.5,
    "measures.phenotype": "taught",
}
_BY_TASK = {
    "network.initial_weight": (20.0, 2.0, 0.125),
    "network.weight_bound": (60.0, 30.0, 30.0),
    "evolution.tournament": (5, 5, 3),
    "evolution.mutation_unit": ("node", "gene", "gene"),
    "culture.match": ("order", "label", "label"),
    "culture.error": ("squared", "cross-entropy", "squared"),
    "culture.rate": (1.0, 0.03, 0.001),
}
_PARITY, _TIC_TAC_TOE, _CONNECT_FOUR = (
    _CHOSEN | {key: values[task] for key, values in _BY_TASK.items()} for task in range(3)
)


def _figures(paper: str, first: int, *plots: str) -> dict[str, str]:
    plots = *plots, "genotypic", "phenotypic"
    return {plot: f"{paper} paper, figure {number}" for number, plot in enumerate(plots, first)}


PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            "parity",
            "5-bit parity, reversed at generation 200",
            _LONG | {"task.kind": ("parity", "L4.4"), "task.bits": (5, "L4.4")},
            _FROM_SHORT,
            _PARITY,
            _figures("Long", 5, "fitness", "teaching"),
        ),
        Preset(
            "tic-tac-toe",
            "Tic-tac-toe against minimax, reversed at generation 200",
            _LONG | {"task.kind": ("tic-tac-toe", "L4.17")},
            _FROM_SHORT,
            _TIC_TAC_TOE,
            _figures("Long", 9, "fitness", "teaching"),
        ),
        Preset(
            "connect-four",
            "Connect-four against minimax, reversed at generation 200",
            _LONG | {"task.kind": ("connect-four", "L4.28"), "population.size": (50, "L4.1")},
            _FROM_SHORT,
            _CONNECT_FOUR,
            _figures("Long", 13, "fitness", "teaching"),
        ),
        Preset(
            "parity-single",
            "5-bit parity with 50 agents, reversed at generation 200",
            _SHORT | {"environment.at": ([200], "S4")},
            {},
            _PARITY,
            _figures("Short", 1, "error"),
        ),
        Preset(
            "parity-periodic",
            "5-bit parity with 50 agents, reversed every 20 generations",
            _SHORT | {"environment.every": (20, "S4")},
            {},
            _PARITY,
            _figures("Short", 4, "error"),
        ),
    )
}


def preset_of(study: "Study") -> Preset | None:
    """The preset that a study is named after, if its title still describes the study."""
    from tutee.study.spec.definition import define  # which the list of presets need not wait for

    if study.name not in PRESETS:
        return None
    model = define(study.name, PRESETS[study.name].table()).conditions[0].settings
    alike = all(
        (settings.task, settings.environment, settings.population.size)
        == (model.task, model.environment, model.population.size)
        for _, _, settings in study.conditions
    )
    return PRESETS[study.name] if alike else None
