"""Works a tab's bench away from the event loop, one order after another, and paces its run."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import tutee
from tutee.lab.runs import Bench, View

FRAME = 0.1
"""The least seconds between two views of a run."""
TURN = 0.25
"""About the most seconds for which one tab's run keeps the worker."""

# One thread serves all tabs, since runs in one process share their opponents' tables.
_WORKER = ThreadPoolExecutor(1, "tutee-lab")


class Report(NamedTuple):
    """What the driver tells its page."""

    view: View | None = None
    playing: bool = False
    notice: str = ""


class Driver:
    """Its methods return at once, and `serve` does the work. Cancelling that ends the run."""

    def __init__(self, publish: Callable[[Report], Awaitable[None]], speed: float) -> None:
        self.speed = speed
        """Generations a second."""
        self._publish = publish
        self._orders: asyncio.Queue[Callable[[], None]] = asyncio.Queue()
        self._bench: Bench | None = None
        self._playing = False
        self._stepped = -math.inf
        self._affordable = 1

    def start(self, study: tutee.Study) -> None:
        """Clear the bench and found a study's populations."""

        def found() -> None:
            self._bench, self._playing, self._affordable = None, False, 1
            self._bench = Bench(study)

        self._orders.put_nowait(found)

    def toggle(self) -> None:
        """Run, or pause."""

        def switch(_: Bench) -> None:
            self._playing, self._stepped = not self._playing, time.monotonic() - FRAME

        self.order(switch)

    def step(self) -> None:
        """Pause, and let one generation live."""

        def once(bench: Bench) -> None:
            self._playing = False
            bench.step()

        self.order(once)

    def order(self, action: Callable[[Bench], None]) -> None:
        """Have something done to the bench, after all that was ordered before."""
        self._orders.put_nowait(lambda: action(self._bench) if self._bench else None)

    async def serve(self) -> None:
        """Carry out orders and keep the run going, reporting each result."""
        while True:
            orders = await self._due()
            report = await asyncio.wrap_future(_WORKER.submit(self._carry_out, orders))
            # Publishing refreshes other tabs too, so this one's end must not cut it short.
            await asyncio.shield(self._publish(report))

    async def _due(self) -> list[Callable[[], None]]:
        """All the orders that wait; or the next, unless the run's next frame comes first."""
        pause = self._stepped + max(FRAME, 1 / self.speed) - time.monotonic()
        if self._orders.empty():
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(pause if self._playing else None):
                    return [await self._orders.get()]
        return [self._orders.get_nowait() for _ in range(self._orders.qsize())] or [self._advance]

    def _carry_out(self, orders: list[Callable[[], None]]) -> Report:
        try:
            for order in orders:
                order()
            return Report(self._bench.view() if self._bench else None, self._playing)
        except Exception as error:
            logging.getLogger(__name__).exception("A run in the lab failed")
            self._bench, self._playing = None, False
            return Report(notice=f"The run failed: {error}")

    def _advance(self) -> None:
        assert self._bench
        began, remaining = time.monotonic(), self._bench.remaining
        due = max(1, round(self.speed * (began - self._stepped)))
        self._bench.step(n := min(due, self._affordable))
        self._affordable = max(1, int(TURN * n / max(time.monotonic() - began, 1e-3)))
        self._playing, self._stepped = n < remaining, began
