"""The ``tutee`` command. Commands import what is slow to import only once they need it."""

import io
import sys
from typing import Annotated

import typer

from tutee.cli import inspecting, running
from tutee.cli.interrupts import INTERRUPTED, interruptible
from tutee.errors import InputError, WorkersError

app = typer.Typer(
    name="tutee",
    help="A laboratory for cultural learning in evolving neural networks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(running.reproduce)
app.command()(running.run)
app.command()(running.check)
app.command()(inspecting.presets)
app.command()(inspecting.settings)
app.command()(inspecting.status)
app.command()(inspecting.report)
app.command()(inspecting.export)
app.command()(running.lab)

_KEPT = "What was finished is kept, and the same command goes on from there."


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tutee {version('tutee')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """The options that come before a command."""


def main() -> None:
    """Exit with 0 when done, 1 if a run failed, 2 for bad input and 130 when interrupted."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # arms may have names in any script
    try:
        with interruptible():
            app(prog_name="tutee")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except InputError as error:
        print(f"tutee: {error}", file=sys.stderr)
        sys.exit(2)
    except (OSError, WorkersError) as error:
        sys.exit(f"tutee: {error}. {_KEPT}")
