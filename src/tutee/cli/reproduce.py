"""``tutee reproduce``."""

from pathlib import Path
from typing import Annotated

import typer

from tutee.cli.options import AllowCode, DryRun, Out, Scheduler, Set, Workers, overrides
from tutee.cli.printing import estimates_of, print_cost, print_rows
from tutee.cli.results import exit_if_failed
from tutee.cli.run import require_consent
from tutee.replication.presets import PRESETS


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
