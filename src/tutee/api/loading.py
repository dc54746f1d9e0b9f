"""`tutee.load`. Imports no Numba."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tutee.errors import InputError, unknown
from tutee.replication.presets import PRESETS
from tutee.study.spec.definition import Study
from tutee.study.spec.loading import check_runnable, make_study, read_table


def load(
    source: str | os.PathLike[str] | Mapping[str, Any], overrides: Mapping[str, Any] | None = None
) -> Study:
    """Check a study, given as a preset's name, the path of a TOML file or a dict.

    `overrides` replace its base settings; keys may be dotted or nested. Files that the study names
    are read now, relative to the study file. No code is run.
    """
    if not isinstance(overrides, Mapping | None):
        raise InputError("overrides is a dict, as in {'replicates': 5}")
    if isinstance(source, Mapping):
        return _checked("study", source, overrides or {}, Path())
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a study is a preset's name, a path or a dict, not {source!r:.80}")
    if isinstance(source, str) and source in PRESETS:
        name, table, home = source, PRESETS[source].table(), Path()
    else:
        path = _study_file(Path(source))
        name, table, home = path.stem, read_table(path), path.parent
    try:
        return _checked(name, table, overrides or {}, home)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _checked(
    name: str, table: Mapping[str, Any], overrides: Mapping[str, Any], home: Path
) -> Study:
    study = make_study(name, table, overrides, home)
    check_runnable(study)
    return study


def _study_file(path: Path) -> Path:
    if os.path.isdir(path):  # noqa: PTH112 (never raises)
        raise InputError(f"{path} is a folder; name a study file, such as {path / 'study.toml'}")
    if str(path) == path.stem and not os.path.exists(path):  # noqa: PTH110
        raise unknown("preset or file", str(path), [*PRESETS, *map(str, Path().glob("*.toml"))])
    return path
