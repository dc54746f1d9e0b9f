"""All the settings of one run, and the job that holds them. Imports no Numba."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, SerializeAsAny, field_validator, model_validator

from tutee.declaration import CODE, MAX_GENERATIONS, Section, setting
from tutee.errors import InputError
from tutee.model.settings import (
    CultureSettings,
    EvolutionSettings,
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
}
"""What ``measures.record`` can name: each measure's columns, with their labels."""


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
    genealogy: bool = setting(False, "Record every agent's parents and teacher.")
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
    measures: MeasureSettings = MeasureSettings()
    after_change: AfterChange = AfterChange()
    schedule: dict[str, Overrides] = setting(
        {}, "Settings that change from a generation on, as in [schedule.300].", max_length=200
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (elites := self.evolution.elites) > (size := self.population.size):
            raise InputError(
                f"evolution.elites ({elites}) is more than population.size ({size})",
                "evolution.elites",
            )
        if not self.task.has_examples:
            if self.learning.cycles:
                raise InputError(
                    f"learning.cycles needs right answers, and {self.task.kind} has none; use 0",
                    "learning.cycles",
                )
            if self.measures.probes == "patterns":
                raise InputError(
                    f"measures.probes = 'patterns', but {self.task.kind} has none; use 'four'",
                    "measures.probes",
                )
        return self


NUMERICS_VERSION = 2
"""Goes up whenever a job would give other numbers. Trajectories stored in the tests pin it."""


class Job(NamedTuple):
    """All that it takes to make one run, of any length, on any machine."""

    settings: Settings
    replicate: int
    attachments: Attachments
