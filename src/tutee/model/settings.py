"""The settings of networks, evolution, culture and individual learning."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tutee.declaration import CODE, FILE, Section, Share, setting
from tutee.errors import InputError

MAX_AGENTS = 100_000
MAX_HIDDEN = 256
MAX_INPUTS = 1024
MAX_OUTPUTS = 64

Error = Literal["cross-entropy", "squared"]


class PopulationSettings(Section):
    """The agents."""

    size: int = setting(100, "Agents in each generation.", ge=2, le=MAX_AGENTS)
    start: Annotated[str, FILE] = setting(
        "", "A file of saved agents who are generation 0, in place of random founders."
    )
    restore: Literal["all", "genomes"] = setting(
        "all",
        "What is taken from that file: the agents with all that they learned, in the world as it "
        "stood, or only their genomes, in a world with nothing reversed.",
    )

    def idle(self) -> set[str]:
        return set() if self.start else {"restore"}


class NetworkSettings(Section):
    """The founders' networks, and the room that their genomes leave for growth."""

    hidden: list[Annotated[int, Field(ge=1, le=MAX_HIDDEN)]] = setting(
        [10], "Nodes in each hidden layer of a founder; [] for none.", max_length=16
    )
    dormant_nodes: int = setting(
        2, "Further nodes in each hidden layer, switched off in founders.", ge=0, le=MAX_HIDDEN
    )
    dormant_links: int = setting(
        1,
        "Links from any earlier node that lie dormant behind each node's end marker.",
        ge=0,
        le=256,
    )
    density: float = setting(
        1.0, "Share of its possible incoming links that a founder's node has.", gt=0, le=1
    )
    skip_links: bool = setting(
        False, "Link a founder's node to all earlier layers, and not only to the one before."
    )
    initial_weight: float = setting(
        6.0, "Founders' weights and thresholds are uniform within plus or minus this.", gt=0, le=1e3
    )
    weight_bound: float = setting(
        30.0, "No inherited weight or threshold is larger in magnitude than this.", gt=0, le=1e3
    )

    @property
    def capacity(self) -> int:
        """How many hidden nodes a genome has room for."""
        return sum(self.hidden) + self.dormant_nodes * len(self.hidden)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.initial_weight > self.weight_bound:
            raise InputError(
                f"initial_weight ({self.initial_weight:g}) is above weight_bound "
                f"({self.weight_bound:g}); lower the one or raise the other",
                "initial_weight",
            )
        if self.capacity > MAX_HIDDEN:
            raise InputError(
                f"hidden and dormant_nodes come to {self.capacity} nodes; "
                f"the limit is {MAX_HIDDEN}",
                "hidden",
            )
        return self


class EvolutionSettings(Section):
    """How a generation is born from the one before."""

    selection: Literal["tournament", "rank", "proportional", "random"] = setting(
        "tournament",
        "How parents are picked: the fittest of a tournament, by linear rank, in proportion to "
        "fitness, or at random (no selection, as a control).",
    )
    tournament: int = setting(3, "Agents drawn for each tournament.", ge=1, le=1000)
    elites: int = setting(
        0,
        "The fittest agents whose genomes pass on unchanged, as far as immigrants leave room. "
        "Without selection, they are random too.",
        ge=0,
        le=MAX_AGENTS,
    )
    crossover: Share = setting(0.6, "Chance that a pair of parents is crossed over.")
    crossover_points: Literal["same", "shifted"] = setting(
        "same",
        "Swap the stretch between the same two places in both parents, or equally long "
        "stretches from different places.",
    )
    mutation: Share = setting(
        0.02, "Rate at which a weight or threshold changes, by -200% to +200% of itself."
    )
    mutation_unit: Literal["gene", "node", "offspring"] = setting(
        "gene", "What the mutation rate counts: changes per gene, per node or per offspring."
    )
    marker_mutation: Share = setting(
        0.0005, "Chance that a start or end marker is switched off or on."
    )
    protect_outputs: bool = setting(
        True, "Keep mutation and crossover from silencing an output, which then answers 0.5."
    )
    immigrants: Share = setting(0.0, "Share of each generation that is made of new founders.")
    lamarckian: bool = setting(False, "Write what parents learned into the genes they pass on.")

    @property
    def selects(self) -> bool:
        """Whether fitness bears on who becomes a parent."""
        return self.selection != "random" and (self.selection, self.tournament) != ("tournament", 1)

    def idle(self) -> set[str]:
        conditional = {
            "tournament": self.selection == "tournament",
            "crossover_points": self.crossover > 0,
            "mutation_unit": self.mutation > 0,
        }
        return {name for name, matters in conditional.items() if not matters}


class CultureSettings(Section):
    """Who teaches whom, and how."""

    enabled: bool = setting(True, "Whether agents are taught.")
    teachers: float = setting(0.1, "Share of a generation that teaches; at least one.", gt=0, le=1)
    choice: Annotated[str, CODE] = setting(
        "fittest",
        "Who teaches: 'fittest', 'random', each pupil's 'parent', or your own rule as "
        "'file.py:function'.",
    )
    peers: Share = setting(
        0.0, "Share of pupils taught by their own generation instead of the previous one."
    )
    cycles: int = setting(5, "Teaching cycles for each pupil.", ge=0, le=100_000)
    cycle: Literal["pass", "stimulus"] = setting(
        "pass", "One cycle is a pass over all that the teacher meets, or a single stimulus."
    )
    imitate: Literal["verbal", "outputs", "both"] = setting(
        "verbal", "Which of the teacher's signals a pupil imitates."
    )
    match: Literal["label", "order"] = setting(
        "label", "Pair verbal nodes that bear the same label, or first with first and so on."
    )
    error: Error = setting("cross-entropy", "The error that imitation descends.")
    rate: float = setting(3.0, "Learning rate of imitation.", ge=0, le=1000)
    noise: Share = setting(0.02, "Chance that noise enters the exchange over one stimulus.")
    noise_size: Share = setting(0.5, "Noise on a signal is uniform within plus or minus this.")
    shuffled: bool = setting(
        False, "Shuffle a teacher's signals across stimuli, as a control that carries no knowledge."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.choice not in ("fittest", "random", "parent") and ":" not in self.choice:
            raise InputError(
                f"choice is {self.choice!r}; use 'fittest', 'random', 'parent' or "
                "'file.py:function'",
                "choice",
            )
        if self.choice == "parent" and self.peers > 0:
            raise InputError(
                "a parent is never a peer; with choice = 'parent', set peers to 0", "peers"
            )
        return self

    def idle(self) -> set[str]:
        conditional = {
            "teachers": self.choice != "parent",
            "match": self.imitate != "outputs",
            "noise_size": self.noise > 0,
        }
        names = type(self).model_fields.keys() - {"enabled"}
        return {name for name in names if not (self.enabled and conditional.get(name, True))}


class LearningSettings(Section):
    """Individual learning from the task's own answers, where it has them."""

    cycles: int = setting(0, "Passes over the task's examples for each agent.", ge=0, le=100_000)
    error: Error = setting("cross-entropy", "The error that learning descends.")
    rate: float = setting(0.5, "Learning rate.", ge=0, le=1000)

    def idle(self) -> set[str]:
        return set() if self.cycles else {"error", "rate"}
