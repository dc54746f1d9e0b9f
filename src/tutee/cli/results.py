"""``tutee status``, ``report`` and ``export``, which read a results folder."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tutee.cli.options import overrides, print_frame

if TYPE_CHECKING:
    import polars as pl

    from tutee.analysis.results import Results
    from tutee.study.storage.outcome import Outcome

Dir = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")]
Exportable = Literal["generations", "games", "champions", "genealogy", "population"]
_STATUSES = "done", "partial", "waiting", "failed"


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


def exit_if_failed(frames: Iterable["pl.DataFrame"]) -> None:
    """Given the runs of some studies, list those that failed, and exit with 1 if there are any."""
    failed = [frame for runs in frames if len(frame := runs.filter(status="failed"))]
    for frame in failed:
        print("Failed, and tried again when the study is next run:")
        print_frame(frame.drop("condition", "status"))
    if failed:
        sys.exit(1)


def report(folder: Dir) -> None:
    """Write report.html and figures/ from the runs that are done."""
    from tutee.api.reproduction import conclude, parts_of
    from tutee.api.running import open

    if parts_of(folder):
        conclude(folder, {})
    else:
        write_report(open(folder), folder)
    print(f"Report: {folder / 'report.html'}")


def write_report(results: "Results", folder: Path) -> Path:
    """Report on one study. A preset's figures are named as in its paper."""
    from tutee.analysis.report import page as report
    from tutee.replication.presets import preset_of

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
    from tutee.api.running import open

    point = overrides(where, "--where")
    path = open(folder).export(
        what, to, arm=arm, where=point, replicate=replicate, generation=generation
    )
    print(f"Wrote {path}")
