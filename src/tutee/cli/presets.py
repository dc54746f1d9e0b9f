"""``tutee presets`` and ``tutee settings``."""

from typing import Annotated

import typer

from tutee.cli.printing import print_rows
from tutee.replication.presets import PRESETS

_KEY = (
    "A value is either stated by this experiment's paper, or assumed by us. L4.1 is paragraph 4.1 "
    "of the long paper, and S4 is section 4 of the short one."
)


def presets(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A preset to print.")] = None,
) -> None:
    """List the presets, or print one as a study file."""
    if name is None:
        return print_rows(("preset", "experiment"), ((p.name, p.title) for p in PRESETS.values()))

    from tutee.api.loading import load
    from tutee.simulation.resolution import unknown
    from tutee.study.documents import commented_toml

    if name not in PRESETS:
        raise unknown("preset", name, PRESETS)
    preset = PRESETS[name]
    marks = {key: f"stated: {source}" for key, (_, source) in preset.stated.items()}
    marks |= {key: f"assumed, after {source}" for key, (_, source) in preset.assumed.items()}
    return print(commented_toml(load(name), f"{preset.title}.\n\n{_KEY}", marks, "assumed"))


def settings() -> None:
    """Print every setting with its default and limits."""
    from tutee.study.documents import settings_reference

    print(settings_reference())
