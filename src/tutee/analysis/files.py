"""Writing files for users."""

import os
from pathlib import Path

from tutee.errors import InputError
from tutee.study.files import write_whole
from tutee.study.folder import GENERATIONS, RECORD, STUDY, Folder

_OF_A_STUDY = RECORD, STUDY, GENERATIONS, "runs", "files"


def write(path: Path, content: bytes) -> None:
    """Write a file whole or not at all, and the folders that lead to it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, content, alone=False)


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
