"""``tutee run``.

``tutee reproduce``.

``tutee check``.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument

from tutee.cli.options import (
    AllowCode,
    DryRun,
    Out,
    Scheduler,
    Set,
    Workers,
    estimates_of,
    overrides,
    print_cost,
    print_frame,
    print_rows,
)
from tutee.cli.results import exit_if_failed, write_report
from tutee.errors import InputError
from tutee.replication.presets import PRESETS

if TYPE_CHECKING:
    from tutee.study.spec.definition import Study


def run(
    source: Annotated[str, typer.Argument(metavar="STUDY", help="A TOML file or a preset's name.")],
    out: Out = None,
    assignments: Set = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    dry_run: DryRun = False,
    no_report: Annotated[bool, typer.Option("--no-report", help="Write no report.")] = False,
    allow_code: AllowCode = False,
) -> None:
    """Run a study. Run it again to resume or extend it."""
    from tutee.api.loading import load

    study = load(source, overrides(assignments))
    require_consent(study, allow_code)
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


def require_consent(study: "Study", allow_code: bool) -> None:
    """Refuse a study that names Python code, unless the user has allowed that."""
    if study.code and not allow_code:
        raise InputError(
            f"{study.name} names Python code, which can do all that you can: "
            f"{', '.join(study.code)}. If you trust it, add --allow-code."
        )


def _dry_run(study: "Study", out: Path, workers: int | None) -> None:
    estimates = estimates_of({out: study})
    print(f"Conditions, each with {study.replicates:,} runs of {study.generations:,} generations:")
    for condition in study.conditions:
        print(f"  {condition}")
    print_cost(estimates, workers)


def reproduce(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[PRESET]...", help="[default: all five]")
    ] = None,
    out: Out = None,
    readings: Annotated[
        bool, typer.Option("--readings", help="Also vary each question that the papers leave open.")
    ] = False,
    assignments: Set = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    dry_run: DryRun = False,
    allow_code: AllowCode = False,
) -> None:
    """Rerun the published experiments, and judge the papers' claims."""
    from tutee.api.reproduction import studies_for

    out = out or Path("results", "reproduce")
    studies = studies_for(out, names or list(PRESETS), overrides(assignments), readings)
    for study in studies.values():
        require_consent(study, allow_code)
    if dry_run or readings:
        print_cost(estimates_of(studies), workers)
    if dry_run:
        return

    from tutee.api.reproduction import carry_out, conclude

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
    source: Annotated[str, Argument(metavar="STUDY", help="A TOML file or a preset's name.")],
    assignments: Set = None,
    allow_code: AllowCode = False,
) -> None:
    """Try a study's task, rules and measures, and say what is wrong with them."""
    from tutee.api.loading import load

    study = load(source, overrides(assignments))
    require_consent(study, allow_code)

    from tutee.api.running import check_task

    if found := check_task(study):
        raise InputError("\n- ".join([f"{source} has {len(found)} problem(s):", *found]))
    print(f"{source}: no problem found.")
