"""The one primitive: advance a run by some generations.

Local workers, clusters, checkpoints and the steppable `Run` all call it. However a run is cut into
calls, the numbers are the same.
"""

import dataclasses
import math
import time
from typing import NamedTuple

from tutee.simulation.generation import Simulation
from tutee.simulation.job import Job
from tutee.simulation.memory import MAX_SAVED_BYTES
from tutee.simulation.records import Recorder, Tables, champion
from tutee.simulation.saved import AgentArrays
from tutee.simulation.state import Arrays, to_arrays


class Segment(NamedTuple):
    """Some consecutive generations of a run."""

    state: Arrays
    """From which the next call goes on. ``state["generation"]`` is the last that lived."""
    tables: Tables
    """To be appended to those of earlier segments."""
    champion: AgentArrays
    """The fittest agent of the last generation so far, with the task's encoding."""


def advance(job: Job, state: Arrays | None, until: int, seconds: float = math.inf) -> Segment:
    """Go on from a state, or from nothing, until `until` generations have lived.

    Given `seconds`, it stops early after the first generation that ends later than that from now,
    or that brings the saved agents past `MAX_SAVED_BYTES`.
    """
    with Simulation(job) as simulation:
        return _advance(simulation, state, until, time.monotonic() + seconds)


def _advance(simulation: Simulation, state: Arrays | None, until: int, deadline: float) -> Segment:
    elders = None if state is None else simulation.restore(state)
    first = elders.generation + 1 if elders else 0
    if first >= until:
        raise ValueError(f"{first} generations have lived already, and {until} are asked for")

    recorder = Recorder(simulation)
    moments = simulation.timeline.moments(
        first, elders.reversed if elders else simulation.first_reversed()
    )
    while True:
        moment = next(moments)
        life = simulation.live(moment, elders)
        recorder.note(life)
        elders = life.state()
        full = deadline < math.inf and recorder.saved_bytes > MAX_SAVED_BYTES
        if moment.generation + 1 == until or full or time.monotonic() >= deadline:
            last = champion(simulation, elders, moment.world)
            last = dataclasses.replace(last, encoding=simulation.task.encoding())
            return Segment(to_arrays(elders), recorder.tables(), last)
