"""`tutee.load`. Imports no Numba."""

import os
from collections.abc import Mapping
from typing import Any

from tutee.replication.presets import PRESETS
from tutee.study.definition import Study, define


def load(
    source: str | os.PathLike[str] | Mapping[str, Any], overrides: Mapping[str, Any] | None = None
) -> Study:
    """Check a study: a preset's name or a dict."""
    if isinstance(source, Mapping):
        return define("study", source, overrides)
    return define(str(source), PRESETS[str(source)].table(), overrides)
