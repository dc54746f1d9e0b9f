"""Tables and costs on the terminal."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

    from tutee.study.estimate import Estimate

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


def print_cost(estimates: Sequence["Estimate"], workers: int | None) -> None:
    """Print what some studies would cost together."""
    import loky
    from rich.filesize import decimal

    from tutee.api.display import duration

    runs, seconds, disk = map(sum, zip(*estimates, strict=True))
    if not runs:
        print("All runs are done already.")
        return
    cores = min(workers or loky.cpu_count(), runs)
    shared = f" ({duration(seconds / cores)} on {cores})" if cores > 1 else ""
    print(
        f"{runs:,} runs to make: about {duration(seconds)} on one core{shared}, "
        f"and about {decimal(int(disk))} of disk."
    )
