"""Shows a study's log messages and progress on standard error."""

import contextlib
import logging
import sys
import threading
import time
from collections.abc import Iterator

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from tutee.study.execution.execute import Progress

_SECONDS_BETWEEN_LINES = 10
_SECONDS_BETWEEN_TICKS = 2.0


def duration(seconds: float) -> str:
    """Formats a time in seconds, minutes or hours."""
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"


class Display(logging.Handler):
    """Shows progress as a bar on a terminal, and as occasional lines in a notebook or a log."""

    def __init__(self) -> None:
        super().__init__()
        self._console = Console(file=sys.stderr, force_jupyter=False)
        self._live = Live(console=self._console, transient=True, redirect_stdout=False)
        self._last_line = time.monotonic()
        self._compiling_shown = False

    def emit(self, record: logging.LogRecord) -> None:
        if record.name != "tutee.compiling":
            self._print(record.getMessage())
        elif not self._compiling_shown:
            self._compiling_shown = True
            self._print("Compiling, which is done once and kept for later runs ...")

    def watch(self, progress: Progress) -> None:
        """Shows a study's progress."""
        name, ended, runs, share, seconds_left = progress
        line = f"{name}: {ended:,} of {runs:,} runs"
        if ended == runs:
            self._live.stop()
            self._print(line)
            return
        line += f", {share:.0%}" + (
            f", about {duration(seconds_left)} left" if seconds_left else ""
        )
        if self._console.is_interactive:
            row = Table.grid(padding=(0, 1))
            row.add_row(ProgressBar(1, share, width=24), Text(line))
            self._live.update(row)
            self._live.start()
        elif time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._print(line)

    @contextlib.contextmanager
    def waiting(self, activity: str) -> Iterator[None]:
        """Shows how long some work has taken so far, from two seconds on until it ends."""
        start, ended = time.monotonic(), threading.Event()

        def tick() -> None:
            pause = _SECONDS_BETWEEN_TICKS
            while not ended.wait(pause):
                line = f"{activity}: {duration(time.monotonic() - start)} so far"
                if self._console.is_interactive:
                    self._live.update(Text(line))
                    self._live.start()
                else:
                    self._print(line)
                    pause = min(2 * pause, _SECONDS_BETWEEN_LINES)

        ticker = threading.Thread(target=tick, daemon=True)
        ticker.start()
        try:
            yield
        finally:
            ended.set()
            ticker.join()
            self._live.stop()

    def close(self) -> None:
        self._live.stop()
        super().close()

    def _print(self, line: str) -> None:
        self._console.print(Text(line), soft_wrap=True)
        self._last_line = time.monotonic()


@contextlib.contextmanager
def displayed() -> Iterator[Display]:
    """Yields a display that shows all that tutee logs until the block ends."""
    logger, display = logging.getLogger("tutee"), Display()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(display)
    try:
        yield display
    finally:
        logger.removeHandler(display)
        logger.setLevel(level)
        display.close()
