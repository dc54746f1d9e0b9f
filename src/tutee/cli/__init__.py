"""The ``tutee`` command. Commands import what is slow to import only once they need it."""

import signal
import sys

import typer

from tutee.errors import InputError

app = typer.Typer(
    name="tutee",
    help="A laboratory for cultural learning in evolving neural networks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main() -> None:
    """Exit with 0 when done, 1 if a run failed, 2 for bad input and 130 when interrupted."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except InputError as error:
        print(f"tutee: {error}", file=sys.stderr)
        sys.exit(2)
