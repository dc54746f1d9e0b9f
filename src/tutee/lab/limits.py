"""What the lab takes on, so that a classroom machine stays responsive. Studies go much further."""

from tutee.errors import InputError
from tutee.simulation.settings import Settings

MOST = {
    "generations": 2000,
    "population.size": 500,
    "task.bits": 8,
    "task.depth": 6,
    "network.dormant_nodes": 16,
    "network.dormant_links": 16,
    "culture.cycles": 50,
    "learning.cycles": 50,
    "measures.sample": 200,
}
MOST_HIDDEN = 64
MOST_WORK = 10**10
"""In one generation: agents x stimuli x passes x possible links."""


def check_load(settings: Settings) -> None:
    """Refuse settings that are each within `MOST`, but too much together."""
    hidden, task = settings.network.capacity, settings.task.dimensions()
    if hidden > MOST_HIDDEN:
        raise InputError(
            f"network.hidden and network.dormant_nodes come to {hidden} nodes; the lab takes "
            f"{MOST_HIDDEN}"
        )
    assert task, "the presets' tasks know their size"
    links = (hidden + task.outputs) * (task.inputs + hidden)
    passes = 1 + settings.culture.cycles + settings.learning.cycles
    if settings.population.size * task.stimuli * passes * links > MOST_WORK:
        raise InputError(
            "too slow to watch; lower population.size, culture.cycles, learning.cycles or "
            "network.hidden"
        )
