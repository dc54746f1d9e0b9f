"""Writing files for users."""

import hashlib
import os
from pathlib import Path, PureWindowsPath

from tutee.errors import InputError
from tutee.study.files import write_whole
from tutee.study.folder import GENERATIONS, RECORD, STUDY, Folder
from tutee.study.outcome import Outcome

_OF_A_STUDY = RECORD, STUDY, GENERATIONS, "runs", "files"


def write(path: Path, content: bytes) -> None:
    """Write a file whole or not at all, and the folders that lead to it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, content, alone=False)


def protect_inputs(outcome: Outcome, path: Path) -> None:
    """Raise InputError if writing to `path` would replace a file that the study read.

    A results folder can be moved, and does not say where its inputs were. So an input is known by
    its content or, since it may have been edited after the run, by its name.
    """
    if not path.is_file():
        return
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    names = {path.name.casefold(), path.resolve().name.casefold()}
    for source, read in outcome.provenance["hashes"].items():
        place = Path(outcome.study.places.get(source, source)).resolve()
        # A Windows path splits at both kinds of slash, and the study may come from either system.
        if digest == read or names & {
            PureWindowsPath(source).name.casefold(),
            place.name.casefold(),
        }:
            raise InputError(
                f"{path} has the name or the content of {source}, which the study read, and will "
                "not be replaced; choose another name or place"
            )


def destination(path: Path) -> Path:
    """Where an export would really go, unless it would replace what it must not."""
    real = Path(os.path.realpath(path))
    for part in (real, *real.parents):
        if part.name.lower() in _OF_A_STUDY and Folder(part.parent).holds_study():
            raise InputError(
                f"{path} belongs to the results folder {part.parent}; choose another name or place"
            )
    if real.exists() and not real.is_file():
        raise InputError(f"{path} is not a file; name the file to write")
    return real
