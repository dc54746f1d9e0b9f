"""Writing files for users."""

import uuid
from collections.abc import Callable
from pathlib import Path

from tutee.errors import InputError


def spare_results(path: Path) -> None:
    """Refuse a path that belongs to a results folder."""
    if path.name == "generations.parquet" and path.exists():
        raise InputError(f"{path} belongs to a results folder; choose another name")


def write(path: Path, writer: Callable[[Path], object]) -> None:
    """Write a file whole or not at all."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    path.parent.mkdir(parents=True, exist_ok=True)
    writer(draft)
    draft.replace(path)
