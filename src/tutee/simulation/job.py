"""What it takes to make a run on any machine. Imports no Numba."""

from typing import NamedTuple

from tutee.simulation.settings import Settings
from tutee.tasks.attachments import Attachments

NUMERICS_VERSION = 1
"""Goes up whenever a job would give other numbers. Trajectories stored in the tests pin it."""


class Job(NamedTuple):
    """One run, of any length."""

    settings: Settings
    replicate: int
    attachments: Attachments
