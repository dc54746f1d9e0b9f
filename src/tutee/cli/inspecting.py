"""The commands that only read: presets, settings, status, report and export."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import tutee
from tutee.cli.options import overrides
from tutee.errors import unknown
from tutee.replication.presets import PRESETS, preset_of

if TYPE_CHECKING:
    import polars as pl

    from tutee.study.storage.outcome import Outcome

Dir = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")]
Exportable = Literal["generations", "games", "champions", "genealogy", "population"]
_STATUSES = "done", "partial", "waiting", "failed"
_ROWS_SHOWN = 40
_SOURCES_NOTE = (
    "A value is either stated by this experiment's paper, or assumed by us. L4.1 is paragraph 4.1 "
    "of the long paper, and S4 is section 4 of the short one."
)


def presets(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A preset to print.")] = None,
) -> None:
    """List the presets, or print one as a study file."""
    if name is None:
        return print_rows(("preset", "experiment"), ((p.name, p.title) for p in PRESETS.values()))

    from tutee.study.spec.documents import commented_toml

    if name not in PRESETS:
        raise unknown("preset", name, PRESETS)
    preset = PRESETS[name]
    marks = {key: f"stated: {source}" for key, (_, source) in preset.stated.items()}
    marks |= {key: f"assumed, after {source}" for key, (_, source) in preset.assumed.items()}
    return print(
        commented_toml(tutee.load(name), f"{preset.title}.\n\n{_SOURCES_NOTE}", marks, "assumed")
    )


def settings() -> None:
    """Print every setting with its default and limits."""
    from tutee.study.spec.documents import settings_reference

    print(settings_reference())


def status(folder: Dir) -> None:
    """Show progress, failed runs and damaged files."""
    from tutee.api.reproduction import not_begun
    from tutee.study.storage.folder import Folder, studies_in
    from tutee.study.storage.outcome import open_outcome

    alone = Folder(folder).holds_study()
    inner, waiting = ([], []) if alone else (studies_in(folder), not_begun(folder))
    frames = []
    for path in inner if inner or waiting else [folder]:
        outcome = open_outcome(path)
        _print_status(path, outcome)
        frames.append(outcome.runs)
    for path in waiting:
        print(f"{path}: not begun")
    exit_if_failed(frames)


def _print_status(path: Path, outcome: "Outcome") -> None:
    import polars as pl

    runs, study = outcome.runs, outcome.study
    done = (runs["status"] == "done").sum()
    print(f"{path}: {done:,} of {len(runs):,} runs of {study.generations:,} generations are done")
    if done < len(runs):
        counts = {name: (pl.col("status") == name).sum() for name in _STATUSES}
        print_frame(runs.group_by("arm", *study.sweep, maintain_order=True).agg(**counts))


def report(folder: Dir) -> None:
    """Write report.html and figures/ from the runs that are done."""
    from tutee.api.reproduction import conclude, parts_of

    if parts_of(folder):
        conclude(folder, {})
    else:
        write_report(tutee.open(folder), folder)
    print(f"Report: {folder / 'report.html'}")


def write_report(results: "tutee.Results", folder: Path) -> Path:
    """Writes one study's report and returns its path. A preset's figures are named as published."""
    from tutee.analysis.report import page as report

    if preset := preset_of(results.study):
        chapter = report.Chapter(results, preset.title, preset.figures)
        return report.write_report(folder, [chapter], title=preset.title)
    return results.report(folder)


def export(
    folder: Dir,
    what: Annotated[Exportable, typer.Argument(help="What to export.")],
    to: Annotated[Path, typer.Option("--to", metavar="PATH", help="The file to write.")],
    arm: Annotated[str | None, typer.Option(metavar="NAME", help="Only this arm.")] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only this value of a swept key.")
    ] = None,
    replicate: Annotated[int | None, typer.Option(metavar="N", help="Only this replicate.")] = None,
    generation: Annotated[
        int | None, typer.Option(metavar="N", help="Only this generation.")
    ] = None,
) -> None:
    """Write a study's records to a file for other programs."""

    point = overrides(where, "--where")
    path = tutee.open(folder).export(
        what, to, arm=arm, where=point, replicate=replicate, generation=generation
    )
    print(f"Wrote {path}")


def exit_if_failed(frames: Iterable["pl.DataFrame"]) -> None:
    """Prints the failed runs in some `Results.runs` frames, and exits with 1 if there are any."""
    failed = [frame for runs in frames if len(frame := runs.filter(status="failed"))]
    for frame in failed:
        print("Failed, and tried again when the study is next run:")
        print_frame(frame.drop("condition", "status"))
    if failed:
        sys.exit(1)


def print_rows(heads: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Prints a table as plain text."""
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
    """Prints the first rows of a frame."""
    print_rows(frame.columns, frame.head(_ROWS_SHOWN).rows())
    if len(frame) > _ROWS_SHOWN:
        print(f"... and {len(frame) - _ROWS_SHOWN:,} more")
