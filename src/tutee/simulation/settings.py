"""All the settings of one run, and the job that holds them. Imports no Numba."""

import functools
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, SerializeAsAny, field_validator

from tutee.declaration import CODE, MAX_GENERATIONS, Section, setting
from tutee.model.settings import (
    ORDERS,
    CultureSettings,
    EvolutionSettings,
    EvolveSettings,
    LearningSettings,
    NetworkSettings,
    PopulationSettings,
)
from tutee.tasks.settings import EnvironmentSettings, ParitySettings, TaskSettings
from tutee.tasks.user_code import Attachments

MEASURES = {
    "innate_fitness": {"innate_fitness_mean": "Mean fitness before teaching"},
    "genotypic_diversity": {"genotypic_diversity": "Genotypic diversity"},
    "phenotypic_diversity": {
        "phenotypic_diversity": "Phenotypic diversity",
        "innate_phenotypic_diversity": "Phenotypic diversity at birth",
    },
    "structure": {
        "hidden_nodes": "Hidden nodes",
        "verbal_nodes": "Verbal nodes",
        "links": "Links",
        "dormant_share": "Dormant share of genes",
        "weight_magnitude": "Mean weight magnitude",
    },
    "situated_diversity": {"situated_diversity": "Situated diversity"},
    "scale_free_diversity": {"scale_free_diversity": "Scale-free diversity"},
    "lexicon_agreement": {"lexicon_agreement": "Lexicon agreement"},
    "episodes": {
        "episodes": "Lessons in a life",
        "social_share": "Share of lessons that are social",
        "social_first": "Share of agents that learn socially first",
    },
    "language": {
        "expressivity": "Expressivity",
        "compositionality": "Compositionality",
        "stability": "Stability",
    },
    "group_diversity": {
        "genotypic_within": "Genotypic diversity within groups",
        "genotypic_between": "Genotypic diversity between groups",
        "phenotypic_within": "Phenotypic diversity within groups",
        "phenotypic_between": "Phenotypic diversity between groups",
    },
}
"""What ``measures.record`` can name: each measure's columns, with their labels."""
INNATE_MEASURES = frozenset({"innate_fitness", "phenotypic_diversity", "structure"})
"""Those that look at the networks at birth, which are then kept and not decoded again."""


def recorded(settings: Settings) -> list[str]:
    """Returns the measures that a run takes. A structured population's diversity is split too."""
    names = settings.measures.record
    diverse = "genotypic_diversity" in names or "phenotypic_diversity" in names
    unasked = diverse and settings.population.structured and "group_diversity" not in names
    return names + ["group_diversity"] * unasked


TRAIT_PREFIX = "evolved."
"""With a trait's dotted key, it names its arrays and columns."""


@functools.cache
def trait_columns(key: str) -> tuple[str, ...]:
    """Returns a trait's columns: its mean and SD, or the share of agents that have each order."""
    endings = [f".{order}" for order in ORDERS] if key == "learning.order" else ["", ".sd"]
    return tuple(TRAIT_PREFIX + key + ending for ending in endings)


class MeasureSettings(Section):
    """What is recorded. Nothing here changes the course of a run."""

    record: Annotated[list[str], CODE] = setting(
        list(MEASURES)[:4],
        f"Measures taken in each generation, from {', '.join(MEASURES)}, or your own as "
        "'file.py:function'. Fitness is always recorded.",
        max_length=64,
    )
    probes: Literal["four", "patterns"] = setting(
        "four",
        "Stimuli for phenotypic diversity: all 0, all 1 and the two alternations, or all of the "
        "task's patterns.",
    )
    phenotype: Literal["taught", "innate"] = setting(
        "taught", "Whether phenotypic_diversity is that after teaching or that at birth."
    )
    sample: int = setting(
        200,
        "Diversity is exact up to this many agents. In a larger population it is taken over all "
        "pairs of a random sample of this size, which is unbiased.",
        ge=2,
        le=10_000,
    )
    genealogy: bool = setting(False, "Record every agent's parents and teachers.")
    champions: bool = setting(True, "Save the fittest agent before each change of the world.")
    snapshots: list[Annotated[int, Field(ge=0, le=MAX_GENERATIONS)]] = setting(
        [], "Generations of which every agent is saved.", max_length=1000
    )

    @field_validator("record")
    @classmethod
    def _check(cls, names: list[str]) -> list[str]:
        for name in names:
            if name not in MEASURES and ":" not in name:
                raise ValueError(
                    f"there is no measure {name!r}; use {', '.join(MEASURES)} or 'file.py:function'"
                )
        return names


class Overrides(Section):
    """Settings that hold for part of a run."""

    evolution: dict[str, Any] = setting({}, "Any keys of [evolution].")
    culture: dict[str, Any] = setting({}, "Any keys of [culture].")
    learning: dict[str, Any] = setting({}, "Any keys of [learning].")
    task: dict[str, Any] = setting({}, "The task's parameters, where it has them.")


class AfterChange(Overrides):
    """Settings that hold for a while after each change, such as a higher mutation rate."""

    generations: int = setting(
        1, "For how many generations, counting that of the change.", ge=1, le=10_000
    )


class Settings(Section):
    """One condition of a study. A replicate number makes it a run."""

    seed: int = setting(1, "With the replicate's number, fixes every random draw.", ge=0, lt=2**63)
    task: SerializeAsAny[TaskSettings] = ParitySettings()
    population: PopulationSettings = PopulationSettings()
    network: NetworkSettings = NetworkSettings()
    environment: EnvironmentSettings = EnvironmentSettings()
    evolution: EvolutionSettings = EvolutionSettings()
    culture: CultureSettings = CultureSettings()
    learning: LearningSettings = LearningSettings()
    evolve: EvolveSettings = EvolveSettings()
    measures: MeasureSettings = MeasureSettings()
    after_change: AfterChange = AfterChange()
    schedule: dict[str, Overrides] = setting(
        {}, "Settings that change from a generation on, as in [schedule.300].", max_length=200
    )

    def value(self, key: str) -> Any:
        """Returns a setting of a section by its dotted key."""
        section, _, name = key.partition(".")
        return getattr(getattr(self, section), name)

    @property
    def is_taught(self) -> bool:
        """Whether agents can have social lessons."""
        shared = self.learning.lessons * self.learning.social_share
        return self.culture.enabled and bool(self.culture.lessons or shared)

    @property
    def has_costs(self) -> bool:
        """Whether a lesson can cost anything."""
        culture, learning = self.culture, self.at_most().learning
        taught = culture.enabled and (culture.cost or culture.time)
        return bool(taught or (learning.cycles and (learning.cost or learning.time)))

    @property
    def needs_examples(self) -> bool:
        """Whether the task must give its right answers."""
        culture = self.culture
        taught = culture.enabled and (culture.targets == "world" or culture.picker == "task")
        return bool(taught or self.learning.cycles or self.measures.probes == "patterns")

    @property
    def has_classes(self) -> bool:
        """Whether teachers can share the pupils evenly, since each takes one lesson from any."""
        culture, evolve = self.culture, self.evolve
        return (
            (culture.lessons, culture.majority, self.learning.social_share) == (1, 1, 0)
            and culture.choice != "proportional"
            and not self.population.structured
            and not ("lessons" in evolve.culture or "peers" in evolve.culture)
            and "social_share" not in evolve.learning
        )

    def at_most(self) -> Self:
        """Returns these settings with each number that evolves at its upper bound."""
        if not self.evolve.traits:
            return self
        sections = {}
        for table, traits in self.evolve:
            given = dict(section := getattr(self, table))
            numbers = traits.keys() - {"order"}
            highest = {name: type(given[name])(traits[name].high) for name in numbers}
            sections[table] = section.model_copy(update=highest)
        return self.model_copy(update=sections)

    def idle(self) -> set[str]:
        """Returns the dotted keys that, given the others, cannot affect the results."""
        most, structured = self.at_most(), self.population.structured
        sections = [(name, value) for name, value in most if isinstance(value, Section)]
        idle = {f"{name}.{key}" for name, section in sections for key in section.idle()}
        if not structured:
            idle |= {"evolution.reach", "culture.reach"}
        if not structured or self.population.islands > 1:
            idle |= {"evolution.radius", "culture.radius"}
        if self.evolution.reach == "global":
            idle.add("population.migration")
        if self.network.topology == "fixed":
            idle |= {"evolution.marker_mutation", "evolution.protect_outputs"}
        if not self.culture.enabled:
            idle |= {"learning.social_share", "learning.order"}
            idle |= set() if most.learning.cycles else {"learning.lessons"}
        elif self.culture.shuffled and self.task.has_offers:  # each lesson adds offers to shuffle
            idle.discard("learning.lessons")
        if "episodes" in self.measures.record and self.culture.enabled:
            idle -= {"learning.lessons", "learning.order"}
        return idle - self.evolve.traits.keys()


NUMERICS_VERSION = 2
"""Goes up whenever a job would give other numbers. Trajectories stored in the tests pin it."""


class Job(NamedTuple):
    """All that it takes to make one run, of any length, on any machine."""

    settings: Settings
    replicate: int
    attachments: Attachments
