"""`tutee.open`. Imports no Numba."""

import os
from pathlib import Path

from tutee.analysis.results import Results
from tutee.study.opening import open_outcome


def open(folder: str | os.PathLike[str]) -> Results:
    """The results in a folder as they stand, finished or not. No code in the folder is run."""
    return Results(open_outcome(Path(folder).expanduser()))
