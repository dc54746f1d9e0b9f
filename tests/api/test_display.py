"""What is shown while a study runs."""

import logging
import re
import time

from tutee.api import display
from tutee.study.execution.execute import Progress


def test_compiling_is_said_once_and_progress_has_the_time_left(capsys, monkeypatch):
    monkeypatch.setattr(display, "_SECONDS_BETWEEN_LINES", -1)
    with display.displayed() as shown:
        for kernel in ("decode", "teach"):
            logging.getLogger("tutee.compiling").info("Compiling %s", kernel)
        shown.watch(Progress("[b]mine", 250, 1000, 0.25, 600.0))
    logging.getLogger("tutee.compiling").info("Compiling later")
    assert capsys.readouterr().err.splitlines() == [
        "Compiling, which is done once and kept for later runs ...",
        "[b]mine: 250 of 1,000 runs, 25%, about 10 min left",
    ]


def test_long_work_is_shown_again_and_again_until_it_ends(capsys, monkeypatch):
    monkeypatch.setattr(display, "_SECONDS_BETWEEN_TICKS", 0.001)
    lines, deadline = [], time.monotonic() + 30
    with display.displayed() as shown:
        with shown.waiting("Trying"):
            while len(lines) < 3 and time.monotonic() < deadline:
                time.sleep(0.01)
                lines += capsys.readouterr().err.splitlines()
        capsys.readouterr()
        time.sleep(0.05)
    assert len(lines) >= 3
    assert all(re.fullmatch(r"Trying: \d+ s so far", line) for line in lines)
    assert capsys.readouterr().err == ""
