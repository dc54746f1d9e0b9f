"""The options that commands share.

Tables and costs on the terminal.
"""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from tutee.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from tutee.study.execution.execute import Estimate
    from tutee.study.spec.definition import Study

Out = Annotated[
    Path | None,
    Option("--out", metavar="DIR", help="The results folder.  [default: results/NAME]"),
]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Override a setting, as in culture.cycles=25."),
]
Workers = Annotated[
    int | None,
    Option(
        "--workers",
        metavar="N",
        min=1,
        help="Processes that simulate.  [default: one for each core]",
    ),
]
Scheduler = Annotated[
    str | None,
    Option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler."),
]
DryRun = Annotated[
    bool,
    Option("--dry-run", help="List the work and estimate time, memory and disk; write nothing."),
]
AllowCode = Annotated[
    bool, Option("--allow-code", help="Run the Python code that the study names.")
]


def overrides(assignments: list[str] | None, option: str = "--set") -> dict[str, Any]:
    """The values of an option by dotted key. Of two for one key, the later holds."""
    values = {}
    for assignment in assignments or ():
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise InputError(f"{option} {assignment}: write KEY=VALUE, as in culture.cycles=5")
        values[key.replace('"', "")] = _value(text)
    return values


def _value(text: str) -> Any:
    """A TOML value. Text may go without quotes, which a shell would take away."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        if text.startswith("[") and text.endswith("]") and "[" not in text[1:]:
            return [_value(item.strip()) for item in text[1:-1].split(",")]
        return text


_ROWS_SHOWN = 40


def print_rows(heads: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a table whose cells are plain text."""
    lines = [list(heads), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return str(value)


def print_frame(frame: "pl.DataFrame") -> None:
    """Print the first rows of a frame."""
    print_rows(frame.columns, frame.head(_ROWS_SHOWN).rows())
    if len(frame) > _ROWS_SHOWN:
        print(f"... and {len(frame) - _ROWS_SHOWN:,} more")


def estimates_of(studies: Mapping[Path, "Study"]) -> list["Estimate"]:
    """Tries each study, given by its results folder, and shows progress meanwhile."""
    from tutee.api.display import displayed
    from tutee.study.execution.execute import estimate
    from tutee.study.storage.folder import Folder

    estimates = []
    with displayed() as display:
        for path, study in studies.items():
            with display.waiting(f"Trying a few generations of {study.name}"):
                estimates.append(estimate(study, Folder(path)))
    return estimates


def print_cost(estimates: Sequence["Estimate"], workers: int | None) -> None:
    """Print what some studies would cost, run one after another."""
    import loky
    from rich.filesize import decimal

    from tutee.api.display import duration

    runs, seconds = sum(e.runs for e in estimates), sum(e.seconds for e in estimates)
    if not runs:
        print("All runs are done already.")
        return
    cores = min(workers or loky.cpu_count(), runs)
    shared = f" ({duration(seconds / cores)} on {cores})" if cores > 1 else ""
    print(
        f"{runs:,} runs to make: about {duration(seconds)} on one core{shared}, "
        f"and about {decimal(int(sum(e.disk_bytes for e in estimates)))} of disk."
    )
    each = max(e.memory.peak for e in estimates)
    in_all = max(e.memory_in_all(min(cores, e.runs)) for e in estimates if e.runs)
    print(
        f"Memory: up to {decimal(each)} for a worker, and {decimal(in_all)} in all "
        f"with --workers {cores}."
    )
