"""Calling code that is not tutee's, and checking what it hands over. Imports no Numba."""

import contextlib
import difflib
import reprlib
import traceback
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tutee.errors import InputError
from tutee.tasks.attachments import Attachments, load_code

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
