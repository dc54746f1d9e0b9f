"""The files and Python objects that settings refer to.

They travel with a run, so a worker needs no shared file system and a results folder keeps a copy.
"""

import functools
import hashlib
import pkgutil
import sys
import types
from collections.abc import Mapping
from typing import Any, TypeAlias

from tutee.errors import InputError

Attachments: TypeAlias = Mapping[str, Any]
"""A file's bytes by its path as the settings give it, or a live object by its whole reference."""


def source_file(reference: str) -> str | None:
    """The file in a reference to code of the form ``file.py:name``."""
    place = reference.rpartition(":")[0]
    return place if place.endswith(".py") else None


def load_code(reference: str, attachments: Attachments) -> Any:
    """The object that ``file.py:name`` or ``module:name`` refers to. This runs the user's code."""
    if reference in attachments:
        return attachments[reference]
    path = source_file(reference)
    try:
        if path is None:
            return pkgutil.resolve_name(reference)
        return getattr(_module(path, attachments[path]), reference.rpartition(":")[2])
    except Exception as error:
        raise InputError(f"cannot load {reference}: {type(error).__name__}: {error}") from error


@functools.lru_cache(maxsize=32)
def _module(path: str, source: bytes) -> types.ModuleType:
    module = types.ModuleType(f"tutee_user_{hashlib.sha256(source).hexdigest()[:16]}")
    module.__file__ = path
    sys.modules[module.__name__] = module  # dataclasses look their module up
    exec(compile(source, path, "exec"), module.__dict__)
    return module
