"""Deal a study's runs out to a pool, and store what comes back. Only this process writes."""

import queue
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, Future
from typing import NamedTuple

from tutee.errors import InputError, WorkersError
from tutee.simulation.job import Job
from tutee.study.definition import Study
from tutee.study.ledger import Ledger, Piece
from tutee.study.pools import Pool
from tutee.study.work import BATCH_SECONDS, Answer, Batch, Order, explain


class Progress(NamedTuple):
    """How far a study has come. Runs that two arms share count once."""

    name: str
    runs_ended: int
    runs: int
    share: float
    """Of all the study's generations."""
    seconds_left: float | None


Watcher = Callable[[Progress], object]


class Coordinator:
    """Takes every run to the study's last generation, or to a failure."""

    def __init__(
        self, study: Study, jobs: Mapping[str, Job], ledger: Ledger, pool: Pool, *, to_disk: bool
    ) -> None:
        self._study, self._jobs, self._ledger, self._pool = study, jobs, ledger, pool
        self._to_disk = to_disk
        self._waiting = deque(key for key in jobs if self._left(key))
        # When a worker dies, all that was out is lost. Each run is then tried with no other out.
        self._suspects: deque[str] = deque()
        self._on_trial: str | None = None
        self._out: dict[Future[Answer], list[str]] = {}
        self._back: queue.SimpleQueue[Future[Answer]] = queue.SimpleQueue()
        self._seconds_each = BATCH_SECONDS
        self._runs_left = len(self._waiting)
        self._generations_left, self._gained = sum(map(self._left, self._waiting)), 0

    def run(self, watch: Watcher) -> None:
        """Do the work."""
        start = time.monotonic()
        try:
            while self._runs_left:
                watch(self._progress(time.monotonic() - start))
                self._deal()
                self._collect()
            watch(self._progress(time.monotonic() - start))
        except BaseException:
            self._pool.abandon(list(self._out))
            raise

    def _left(self, key: str) -> int:
        return self._study.generations - self._ledger.lived(key)

    def _deal(self) -> None:
        if self._suspects and not self._out:
            self._on_trial = self._suspects.popleft()
            self._submit([self._on_trial])
        if self._suspects or self._on_trial:
            return
        slots = self._pool.slots()
        while self._waiting and len(self._out) < slots:
            size = min(round(BATCH_SECONDS / self._seconds_each), len(self._waiting) // slots)
            self._submit([self._waiting.popleft() for _ in range(max(1, size))])

    def _submit(self, keys: list[str]) -> None:
        ledger = self._ledger
        orders = [Order(self._jobs[key], ledger.lived(key), ledger.state(key)) for key in keys]
        future = self._pool.submit(Batch(orders, self._study.generations, self._to_disk))
        self._out[future] = keys
        future.add_done_callback(self._back.put)

    def _collect(self) -> None:
        try:
            future = self._back.get(timeout=1)  # then look for workers that have joined
        except queue.Empty:
            return
        keys, alone, self._on_trial = self._out.pop(future), self._on_trial, None
        try:
            answer = future.result()
        except InputError:
            raise
        except CancelledError as error:
            raise WorkersError(f"the work was cancelled ({explain(error)})") from error
        except Exception as error:
            if alone:
                self._settle(alone, f"its worker died or could not start it: {explain(error)}")
            else:
                self._suspects += keys
        else:
            self._accept(keys, answer)

    def _accept(self, keys: list[str], answer: Answer) -> None:
        self._seconds_each = max(answer.seconds / len(answer.outcomes), 1e-3)
        self._waiting.extendleft(reversed(keys[len(answer.outcomes) :]))
        for key, outcome in zip(keys, answer.outcomes, strict=False):
            self._settle(key, outcome)

    def _settle(self, key: str, outcome: Piece | str) -> None:
        if isinstance(outcome, str):
            self._ledger.fail(key, outcome)
            self._generations_left -= self._left(key)
        else:
            self._ledger.add(key, outcome)
            self._generations_left -= outcome.end - outcome.first
            self._gained += outcome.end - outcome.first
        if self._left(key) and key not in self._ledger.errors:
            self._waiting.appendleft(key)
        else:
            self._runs_left -= 1

    def _progress(self, seconds: float) -> Progress:
        runs, left = len(self._jobs), self._generations_left
        share = 1 - left / (runs * self._study.generations)
        seconds_left = seconds * left / self._gained if self._gained else None
        return Progress(self._study.name, runs - self._runs_left, runs, share, seconds_left)
