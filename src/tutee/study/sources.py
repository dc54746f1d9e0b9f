"""The content of all that a study names, which is hashed into its runs' keys and kept with them."""

import functools
import importlib.util
import inspect
import pickle
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from tutee.errors import InputError
from tutee.simulation.resolution import Reference
from tutee.study.definition import Study
from tutee.study.reading import file_of

_CONSTANTS = bool, int, float, complex, str, bytes, type(None)


def source_name(reference: Reference) -> str:
    """The name under which `sources` holds what a setting refers to."""
    return file_of(reference) or reference.text


def sources(study: Study) -> dict[str, bytes]:
    """Each file's bytes, and the source of each object and module. This may import user's code."""
    found = {}
    for reference in study.references:
        name = source_name(reference)
        if name in study.attachments:
            value = study.attachments[name]
            found[name] = value if isinstance(value, bytes) else describe(value).encode()
        elif reference.is_code and name == reference.text:
            found[name] = _module_source(reference)
        else:
            raise InputError(f"{reference.key}: {name} is not attached; use tutee.load")
    return found


def _module_source(reference: Reference) -> bytes:
    module = reference.text.partition(":")[0]
    try:
        spec = importlib.util.find_spec(module)
    except Exception as error:
        raise InputError(f"{reference.key}: cannot load {reference.text}: {error}") from error
    if spec is None:
        raise InputError(
            f"{reference.key}: there is no module {module!r}; install it, or name a file as "
            "'file.py:name' or a Python object as itself"
        )
    return Path(spec.origin).read_bytes() if spec.origin and spec.has_location else b""


def describe(value: Any) -> str:
    """An object's source, with the values and the functions of its own module that it uses.

    Unlike a pickle, this is the same in every process, and when a notebook's cell is run again.
    """
    inner = value.func if isinstance(value, functools.partial) else value
    return "\n".join(_lines(value, getattr(inner, "__module__", ""), {})) + "\n"


def _lines(value: Any, home: str, seen: dict[int, Any]) -> Iterator[str]:
    if isinstance(value, _CONSTANTS):
        yield repr(value)
    elif isinstance(value, np.ndarray | np.generic):
        yield f"array {value.shape} {sha256(pickle.dumps(value.tolist())).hexdigest()}"
    elif id(value) not in seen:
        seen[id(value)] = value
        yield _heading(value, home)
        for name, part in _parts(value, home).items():
            yield f"# {name}:"
            yield from _lines(part, home, seen)


def _heading(value: Any, home: str) -> str:
    if isinstance(value, FunctionType) and value.__module__ == home:
        try:
            # Lambdas that share a line share their source, and differ in their constants.
            return inspect.getsource(value).rstrip()
        except OSError:  # typed at a prompt that keeps no source
            return f"{value.__name__} {[code.co_code.hex() for code in _codes(value.__code__)]}"
    return str(getattr(value, "__name__", type(value).__name__))


def _parts(value: Any, home: str) -> dict[Any, Any]:
    """What an object's behaviour depends on, by name."""
    match value:
        case dict():
            return {repr(key): item for key, item in value.items()}
        case list() | tuple():
            return dict(enumerate(value))
        case set() | frozenset():
            return dict(enumerate(sorted(value, key=repr)))
        case functools.partial():
            return {"function": value.func, "arguments": value.args, **value.keywords}
        case staticmethod() | classmethod():
            return {"function": value.__func__}
        case property():
            return {"function": value.fget}
        case _ if inspect.ismethod(value):
            return {"function": value.__func__, "self": value.__self__}
        case _ if getattr(value, "__module__", None) != home:
            return {}
        case FunctionType():
            return _used_by(value)
        case type():
            members = {
                k: v for k, v in vars(value).items() if not k.startswith("__") or callable(v)
            }
            return {"bases": value.__bases__, **members}
    return {"class": type(value), **getattr(value, "__dict__", {})}


def _used_by(function: FunctionType) -> dict[str, Any]:
    codes, scope = list(_codes(function.__code__)), function.__globals__
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {
        "names": " ".join(name for code in codes for name in code.co_names),
        "constants": [each for code in codes for each in code.co_consts],
        "defaults": (function.__defaults__, function.__kwdefaults__),
        **{name: scope[name] for code in codes for name in code.co_names if name in scope},
        **{name: cell.cell_contents for name, cell in cells},
    }


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)
