"""What it takes to make a run on any machine. Imports no Numba."""

from typing import NamedTuple

from tutee.simulation.settings import Settings
from tutee.tasks.attachments import Attachments

NUMERICS_VERSION = 1
"""Goes up whenever the same job would give other numbers. Stored trajectories in the tests pin it."""


class Job(NamedTuple):
    """One run, of any length."""

    settings: Settings
    replicate: int
    attachments: Attachments
