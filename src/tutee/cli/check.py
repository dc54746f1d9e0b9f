"""``tutee check``."""

from typing import Annotated

from typer import Argument

from tutee.cli.options import AllowCode, Set, overrides
from tutee.cli.run import require_consent
from tutee.errors import InputError


def check(
    source: Annotated[str, Argument(metavar="STUDY", help="A TOML file or a preset's name.")],
    assignments: Set = None,
    allow_code: AllowCode = False,
) -> None:
    """Try a study's task, rules and measures, and say what is wrong with them."""
    from tutee.api.loading import load

    study = load(source, overrides(assignments))
    require_consent(study, allow_code)

    from tutee.api.checking import check_task

    if found := check_task(study):
        raise InputError("\n- ".join([f"{source} has {len(found)} problem(s):", *found]))
    print(f"{source}: no problem found.")
