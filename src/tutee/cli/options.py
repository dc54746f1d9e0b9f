"""The commands' arguments and options, and the parsing of ``KEY=VALUE``."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tutee.errors import InputError

Source = Annotated[str, Argument(metavar="STUDY", help="A TOML file or a preset's name.")]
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
Port = Annotated[
    int,
    Option(
        metavar="N",
        min=0,
        max=65535,
        show_default=False,
        help="The port to listen on.  [default: any free one]",
    ),
]
NoBrowser = Annotated[bool, Option("--no-browser", help="Only print the page's address.")]


def overrides(assignments: list[str] | None, option: str = "--set") -> dict[str, Any]:
    """Parses ``KEY=VALUE`` texts into values by dotted key. Of two for one key, the later wins."""
    values = {}
    for assignment in assignments or ():
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise InputError(f"{option} {assignment}: write KEY=VALUE, as in culture.cycles=5")
        values[key.replace('"', "")] = _value(text)
    return values


def _value(text: str) -> Any:
    """Parses a TOML value. Text may go without quotes, which a shell would take away."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        if text.startswith("[") and text.endswith("]") and "[" not in text[1:]:
            return [_value(item.strip()) for item in text[1:-1].split(",")]
        return text
