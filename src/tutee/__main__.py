"""``python -m tutee`` is the ``tutee`` command."""

from tutee.cli import main

main()
