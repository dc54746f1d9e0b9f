"""``tutee run``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tutee.cli.options import AllowCode, DryRun, Out, Scheduler, Set, Workers, overrides
from tutee.cli.printing import estimates_of, print_cost, print_frame
from tutee.cli.results import exit_if_failed, write_report
from tutee.errors import InputError

if TYPE_CHECKING:
    from tutee.study.definition import Study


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
