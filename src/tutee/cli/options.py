"""The options that commands share."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tutee.errors import InputError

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
