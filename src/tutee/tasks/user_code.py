"""The files and Python objects that settings refer to, and the loading of users' code.

They are sent with each run, so a worker needs no shared file system, and a results folder keeps a
copy. A code file and the modules beside it are imported from these bytes, into a package of their
own. So two tasks may each have a ``helper.py``, and an edit takes effect without a restart.

Calling code that is not tutee's, and checking what it hands over. Imports no Numba.
"""

import ast
import builtins
import contextlib
import difflib
import functools
import importlib
import importlib.abc
import itertools
import pkgutil
import reprlib
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib.machinery import ModuleSpec
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tutee.errors import InputError

Attachments: TypeAlias = Mapping[str, Any]
"""A file's bytes by its path as the settings give it, or a Python object by its whole reference.

``file.py:__file__`` holds the place from which that code file was read.
"""

_PACKAGE_NUMBERS = itertools.count()


def source_file(reference: str) -> str | None:
    """Returns the file in a reference of the form ``file.py:name``, and None for any other."""
    place = reference.rpartition(":")[0]
    return place if place.endswith(".py") else None


def imported_files(path: PurePath, source: bytes) -> Iterator[PurePath]:
    """Yields the files that a module's import statements could mean, without running it.

    `path` and the results are relative to the folder that holds the top-level modules.
    """
    try:
        statements = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # reported with its line when the code is loaded
        return
    for statement in statements:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            level, module = getattr(statement, "level", 0), getattr(statement, "module", None)
            package = path.parts[:-level] if level else ()
            for name in (f"{module or ''}.{alias.name}" for alias in statement.names):
                parts = *package, *filter(None, name.split("."))
                for end in range(1, len(parts) + 1):
                    yield PurePath(*parts[:end], "__init__.py")
                    yield PurePath(*parts[: end - 1], f"{parts[end - 1]}.py")


def load_code(reference: str, attachments: Attachments) -> Any:
    """Returns the object that ``file.py:name`` or ``module:name`` refers to.

    This runs the user's code, and raises InputError if that fails.
    """
    if reference in attachments:
        return attachments[reference]
    try:
        if (file := source_file(reference)) is None:
            return pkgutil.resolve_name(reference)
        folder = PurePath(file).parent
        beside = tuple(
            (PurePath(name).relative_to(folder), source)
            for name, source in attachments.items()
            if name != file and name.endswith(".py") and PurePath(name).is_relative_to(folder)
        )
        module = load_file(attachments.get(f"{file}:__file__", file), attachments[file], beside)
        return getattr(module, reference.rpartition(":")[2])
    except Exception as error:
        raise InputError(f"cannot load {reference}: {type(error).__name__}: {error}") from error


@functools.lru_cache(maxsize=32)
def load_file(place: str, source: bytes, beside: tuple[tuple[PurePath, bytes], ...]) -> ModuleType:
    """Runs a code file that can import the modules `beside` it, and returns its module."""
    files = {path.with_suffix("").parts: (Path(place).parent / path, text) for path, text in beside}
    importer = _Importer(files | {("__task__",): (Path(place), source)})
    sys.meta_path.insert(0, importer)
    if (folder := str(Path(place).parent)) not in sys.path:
        sys.path.append(folder)  # for modules that are imported by a name in a string
    return importlib.import_module(f"{importer.package}.__task__")


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Serves files, each a path and its bytes by the parts of its module's name, as one package."""

    def __init__(self, files: dict[tuple[str, ...], tuple[Path, bytes]]) -> None:
        self.package, self._files = f"tutee_user_{next(_PACKAGE_NUMBERS)}", files
        self._modules = {parts[:end] for parts in files for end in range(len(parts) + 1)}

    def find_spec(self, fullname: str, *_: Any, **__: Any) -> ModuleSpec | None:
        package, *parts = fullname.split(".")
        if package != self.package or tuple(parts) not in self._modules:
            return None
        return ModuleSpec(fullname, self, is_package=tuple(parts) not in self._files)

    def exec_module(self, module: ModuleType) -> None:
        parts = tuple(module.__name__.split(".")[1:])
        if file := self._files.get(parts) or self._files.get((*parts, "__init__")):
            module.__file__ = str(file[0])
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
            exec(compile(file[1], file[0], "exec"), vars(module))

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        if not level and (name.partition(".")[0],) in self._modules:
            globals, level = {"__package__": self.package}, 1
        return __import__(name, globals, locals, fromlist, level)


_OURS = str(Path(__file__).parent.parent), contextlib.__file__


@contextlib.contextmanager
def calling(reference: str) -> Iterator[None]:
    """Turn whatever goes wrong inside into one message, with the line that it came from."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if not frame.filename.startswith(_OURS)]
        place = ""
        if theirs:
            frame = [each for each in theirs if each.filename == theirs[0].filename][-1]
            place = f" ({Path(frame.filename).name}, line {frame.lineno}, in {frame.name})"
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise InputError(f"{reference}: {kind}{error}{place}") from error


def load_function(reference: str, attachments: Attachments) -> Callable[..., Any]:
    """The user's function that a setting refers to."""
    function: Callable[..., Any] = load_code(reference, attachments)
    if not callable(function):
        raise InputError(f"{reference} must be a function, not {reprlib.repr(function)}")
    return function


def numbers(
    given: Any, what: str, shape: dict[str, int | None], bound: float = 1e100
) -> NDArray[np.float64]:
    """A fresh array of finite numbers. `shape` names each axis, with its length if that is set."""
    array = np.asarray(given)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} must be numbers, not {reprlib.repr(given)}")
    lengths = zip(array.shape, shape.values(), strict=False)
    if array.ndim != len(shape) or any(
        not has or wanted not in (None, has) for has, wanted in lengths
    ):
        axes = ", ".join(f"{length or 'one or more'} {axis}" for axis, length in shape.items())
        wanted = f"have the shape [{axes}]" if shape else "be a single number"
        raise InputError(f"{what} must {wanted}, not the shape {list(array.shape)}")
    array = np.array(array, np.float64, order="C")
    if not (within := abs(array) <= bound).all():
        raise InputError(f"{what} must be finite and within ±{bound:g}, not {array[~within][0]}")
    return array


def unknown_parameter(name: str, known: Iterable[str]) -> InputError:
    """The error for a misspelt key of ``task.parameters``."""
    names = sorted(known)
    near = difflib.get_close_matches(name, names, 1)
    hint = f"did you mean {near[0]!r}?" if near else f"it has {', '.join(names) or 'none'}"
    return InputError(f"task.parameters.{name} is not one of its parameters; {hint}")
