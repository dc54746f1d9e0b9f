"""The commands that simulate: run, reproduce, check and lab."""

import importlib.util
import threading
import webbrowser
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import tutee
from tutee.cli import options
from tutee.cli.inspecting import exit_if_failed, print_frame, print_rows, write_report
from tutee.errors import InputError
from tutee.replication.presets import PRESETS

if TYPE_CHECKING:
    from tutee.study.execution.execute import Cost


def run(
    source: options.Source,
    out: options.Out = None,
    assignments: options.Set = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    dry_run: options.DryRun = False,
    no_report: Annotated[bool, typer.Option("--no-report", help="Write no report.")] = False,
    allow_code: options.AllowCode = False,
) -> None:
    """Run a study. Run it again to resume or extend it."""
    study = tutee.load(source, options.overrides(assignments))
    _check_code_allowed(study, allow_code)
    out = out or Path("results", study.name)
    if dry_run:
        return _dry_run(study, out, workers)

    from tutee.api.running import runner

    with runner(workers=workers, scheduler=scheduler) as opened:
        results = opened.run(study, out)
    if (results.runs["status"] == "done").any():
        print_frame(results.summary())
    print(f"Results: {out}" if no_report else f"Report: {write_report(results, out)}")
    return exit_if_failed([results.runs])


def _check_code_allowed(study: "tutee.Study", allow_code: bool) -> None:
    """Raises InputError if a study names Python code and the user has not allowed that."""
    if study.code and not allow_code:
        raise InputError(
            f"{study.name} names Python code, which can do all that you can: "
            f"{', '.join(study.code)}. If you trust it, add --allow-code."
        )


def _dry_run(study: "tutee.Study", out: Path, workers: int | None) -> None:
    estimates = _estimate_costs({out: study})
    print(f"Conditions, each with {study.replicates:,} runs of {study.generations:,} generations:")
    for condition in study.conditions:
        print(f"  {condition}")
    _print_cost(estimates, workers)


def reproduce(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[PRESET]...", help="[default: all five]")
    ] = None,
    out: options.Out = None,
    readings: Annotated[
        bool, typer.Option("--readings", help="Also vary each question that the papers leave open.")
    ] = False,
    assignments: options.Set = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    dry_run: options.DryRun = False,
    allow_code: options.AllowCode = False,
) -> None:
    """Rerun the published experiments, and judge the papers' claims."""
    from tutee.api.reproduction import carry_out, conclude, studies_for

    out = out or Path("results", "reproduce")
    studies = studies_for(out, names or list(PRESETS), options.overrides(assignments), readings)
    for study in studies.values():
        _check_code_allowed(study, allow_code)
    if dry_run or readings:
        _print_cost(_estimate_costs(studies), workers)
    if dry_run:
        return
    results = carry_out(studies, workers, scheduler)
    claims = conclude(out, results)
    print_rows(("id", "verdict", "claim"), claims.select("id", "verdict", "claim").rows())
    for reason in claims.filter(verdict="withheld")["note"].unique(maintain_order=True):
        print(f"Withheld, since {reason}.")
    counts = claims["verdict"].value_counts().sort("verdict", descending=True).rows()
    print(f"\n{', '.join(f'{count} {verdict}' for verdict, count in counts)}: {out / 'claims.csv'}")
    print(f"Report: {out / 'report.html'}")
    exit_if_failed(each.runs for each in results.values())


def check(
    source: options.Source, assignments: options.Set = None, allow_code: options.AllowCode = False
) -> None:
    """Try a study's task, rules and measures, and say what is wrong with them."""
    study = tutee.load(source, options.overrides(assignments))
    _check_code_allowed(study, allow_code)
    if found := tutee.check_task(study):
        raise InputError("\n- ".join([f"{source} has {len(found)} problem(s):", *found]))
    print(f"{source}: no problem found.")


def lab(port: options.Port = 0, no_browser: options.NoBrowser = False) -> None:
    """Watch culture at work in the browser."""
    if importlib.util.find_spec("shiny") is None:
        raise InputError('the lab needs Shiny; install it with: pip install "tutee[lab]"')
    from tutee.lab.server import listen, server

    with listen(port) as socket:
        address = "http://{}:{}".format(*socket.getsockname())
        print(f"The lab is at {address}. Press Ctrl-C to stop it.", flush=True)
        if not no_browser:
            # With some browsers, opening a page returns only when they are closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server().run([socket])


def _estimate_costs(studies: Mapping[Path, "tutee.Study"]) -> list["Cost"]:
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


def _print_cost(estimates: Sequence["Cost"], workers: int | None) -> None:
    """Prints what some studies would cost, run one after another."""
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
