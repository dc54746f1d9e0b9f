"""From a study file, or a table of Python values, to a study with its attachments.

Nothing here runs the user's code or imports Numba.
"""

import dataclasses
import os
import tomllib
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from tutee.errors import InputError
from tutee.simulation.resolution import MAX_NESTING, Reference
from tutee.study.definition import Study, define
from tutee.tasks.attachments import imported_files, source_file
from tutee.tasks.table.formats import is_frame, parquet_of

MAX_STUDY_BYTES = 2_000_000
MAX_FILE_BYTES = 1_000_000_000
LIVE = "<python>:"
"""How the reference to an object that was handed over from Python begins."""


def read_table(path: Path) -> dict[str, Any]:
    """The table in a study file."""
    content = _read(path, MAX_STUDY_BYTES)
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def make_study(
    name: str, table: Mapping[str, Any], overrides: Mapping[str, Any], home: Path
) -> Study:
    """Check a study and attach what it names. Paths are relative to `home`."""
    attachments: dict[str, Any] = {}
    table, overrides = (_plain(each, attachments, ()) for each in (table, overrides))
    moved = table.pop("files", {})
    if not isinstance(moved, dict) or not all(isinstance(to, str) for to in moved.values()):
        raise InputError('[files] says where files are now, as in "data.csv" = "copy.csv"')
    study = define(name, table, overrides)
    frames = {name for name, value in attachments.items() if isinstance(value, bytes)}
    if stray := attachments.keys() - set(study.code) - frames:
        raise InputError(f"{min(stray)} is a Python object, given to a setting that takes none")

    # A frame has no file until the results folder keeps its copy.
    places = {ref.text: Path(ref.text) for ref in study.references if ref.text in frames}
    found = {file: home / os.path.expanduser(to) for file, to in moved.items()}  # noqa: PTH111
    for reference in study.references:
        if reference.text.startswith(LIVE) and reference.text not in attachments:
            raise InputError(
                f"{reference.key} was the Python object {reference.text.removeprefix(LIVE)}, which "
                "a file cannot hold; hand it to tutee.load again, or name it as 'file.py:name'"
            )
        if (file := file_of(reference)) and file not in places:
            places[file] = found.get(file, home / os.path.expanduser(file))  # noqa: PTH111
            attachments[file] = _read(places[file], MAX_FILE_BYTES, f"{reference.key}: ")
    for file in filter(None, map(source_file, study.code)):
        attachments[f"{file}:__file__"] = str(places[file].absolute())
        _attach_imports(file, attachments, places, found)
    absolute = {file: str(place.absolute()) for file, place in places.items()}
    return dataclasses.replace(study, attachments=attachments, places=absolute)


def _attach_imports(
    file: str, attachments: dict[str, Any], places: dict[str, Path], moved: Mapping[str, Path]
) -> None:
    """Attaches the modules beside a code file that it imports, and those that they import."""
    queue = [(PurePath(PurePath(file).name), file)]
    for path, name in queue:
        for imported in imported_files(path, attachments[name]):
            key = (PurePath(file).parent / imported).as_posix()
            place = moved.get(key, places[file].parent / imported)
            if imported not in dict(queue) and os.path.isfile(place):  # noqa: PTH113
                places[key], attachments[key] = place, _read(place, MAX_FILE_BYTES)
                queue.append((imported, key))


def file_of(reference: Reference) -> str | None:
    """The file that a setting names, if it names one."""
    return source_file(reference.text) if reference.is_code else reference.text


def _read(path: Path, limit: int, prefix: str = "") -> bytes:
    try:
        if not path.is_file():
            raise InputError(f"{prefix}there is no file {path.absolute()}; check the path")
        if path.stat().st_size > limit:
            raise InputError(f"{prefix}{path} is past the limit of {limit:,} bytes")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{prefix}cannot read {path}: {error.strerror}") from None


def _plain(value: Any, objects: dict[str, Any], keys: tuple[str, ...]) -> Any:
    """A value as TOML would give it. Python objects and frames become keys of `objects`."""
    if len(keys) > 2 * MAX_NESTING:
        raise InputError(f"tables and lists nest at most {MAX_NESTING} deep")
    key = ".".join(filter(None, keys))
    match value:
        case None:
            raise InputError(f"{key}: a study file cannot hold None; leave the key out")
        case np.generic() | np.ndarray():
            return value.tolist()
        case Path():
            return str(value)
        case _ if key.endswith("task.path") and is_frame(value):
            content = parquet_of(value)
            objects[name := f"frame-{sha256(content).hexdigest()[:12]}.parquet"] = content
            return name
        case Mapping() if key.endswith("task.relabel"):
            # As keys, classes would be split at their dots, and merged with an earlier step's.
            return _plain(list(value.items()), objects, keys)
        case Mapping():
            return {
                str(key): _plain(item, objects, (*keys, str(key))) for key, item in value.items()
            }
        case list() | tuple() | range():
            return [_plain(item, objects, (*keys, "")) for item in value]
    if callable(value) or type(value).__module__ not in ("builtins", "datetime"):
        return _refer(value, objects)
    return value


def _refer(value: Any, objects: dict[str, Any]) -> str:
    name = LIVE + getattr(value, "__name__", type(value).__name__).strip("<>")
    reference, namesakes = name, 1
    while objects.setdefault(reference, value) is not value:
        namesakes += 1
        reference = f"{name}_{namesakes}"
    return reference
