"""What one generation's stages and measures are given."""

from typing import NamedTuple

import numpy as np

from tutee.compiled.streams import Purpose, Streams
from tutee.model.network import Units
from tutee.model.settings import TRAITS
from tutee.model.traits import Trait, as_number
from tutee.simulation.places import Places
from tutee.simulation.settings import INNATE_MEASURES, Settings
from tutee.tasks.protocol import Task, World
from tutee.tasks.user_code import Attachments


class Phase:
    """What follows from the settings in force, worked out once for all their generations."""

    def __init__(self, settings: Settings, places: Places) -> None:
        self.values = {key: np.full(1, as_number(settings.value(key))) for key in TRAITS}
        """Of each setting that can evolve, the one value that all have if it does not."""
        self.has_classes = settings.has_classes
        self.mating = places.reached(settings.evolution)
        self.teaching = places.reached(settings.culture)
        self.measures_innate = not INNATE_MEASURES.isdisjoint(settings.measures.record)


class Context(NamedTuple):
    """What the stages and measures of one generation may use, apart from the population."""

    generation: int
    settings: Settings
    """Those in force, with what the schedule has changed."""
    world: World
    changed: bool
    """Whether a change of the world begins in this generation."""
    phase: Phase
    task: Task
    streams: Streams
    attachments: Attachments
    places: Places
    units: Units
    traits: dict[str, Trait]

    def key(self, purpose: Purpose) -> int:
        """Returns the key of this generation's random stream for one purpose."""
        return self.streams.key(purpose, self.generation)
