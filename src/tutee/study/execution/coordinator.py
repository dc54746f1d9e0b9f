"""Sends a study's runs to a pool, and stores what comes back. Only this process writes."""

import functools
import queue
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, Future
from typing import NamedTuple

from tutee.errors import InputError, WorkersError
from tutee.simulation.settings import Job
from tutee.study.execution.pools import Pool
from tutee.study.execution.work import (
    BATCH_SECONDS,
    Batch,
    BatchResult,
    PieceRequest,
    explain,
    run_batch,
)
from tutee.study.spec.definition import Study
from tutee.study.storage.runs import Piece, RunStore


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
        self, study: Study, jobs: Mapping[str, Job], store: RunStore, pool: Pool, *, to_disk: bool
    ) -> None:
        self._study, self._jobs, self._store, self._pool = study, jobs, store, pool
        self._to_disk = to_disk
        self._waiting = deque(key for key in jobs if self._remaining(key))
        # When a worker dies, any batch in flight may be the cause. Their runs are retried one at
        # a time, so that only a run that fails alone counts as failed.
        self._to_retry: deque[str] = deque()
        self._retrying: str | None = None
        self._in_flight: dict[Future[BatchResult], list[str]] = {}
        self._finished: queue.SimpleQueue[Future[BatchResult]] = queue.SimpleQueue()
        self._seconds_each = BATCH_SECONDS
        self._runs_left = len(self._waiting)
        self._generations_left, self._generations_made = sum(map(self._remaining, self._waiting)), 0

    def run(self, watch: Watcher) -> None:
        """Makes the runs, and calls `watch` after each batch and at least once a second."""
        start = time.monotonic()
        try:
            while self._runs_left:
                watch(self._progress(time.monotonic() - start))
                self._submit_waiting()
                self._collect()
            watch(self._progress(time.monotonic() - start))
        except BaseException:
            self._pool.abandon(list(self._in_flight))
            raise

    def _remaining(self, key: str) -> int:
        return self._study.generations - self._store.length(key)

    def _submit_waiting(self) -> None:
        slots = self._pool.poll()
        if self._to_retry and not self._in_flight:
            self._retrying = self._to_retry.popleft()
            self._submit([self._retrying])
        if self._to_retry or self._retrying:
            return
        while self._waiting and len(self._in_flight) < slots:
            size = min(round(BATCH_SECONDS / self._seconds_each), len(self._waiting) // slots)
            self._submit([self._waiting.popleft() for _ in range(max(1, size))])

    def _submit(self, keys: list[str]) -> None:
        jobs, store = self._jobs, self._store
        requests = [PieceRequest(jobs[key], store.length(key), store.state(key)) for key in keys]
        batch = Batch(requests, self._study.generations, self._to_disk)
        future = self._pool.submit(functools.partial(run_batch, batch))
        self._in_flight[future] = keys
        future.add_done_callback(self._finished.put)

    def _collect(self) -> None:
        try:
            future = self._finished.get(timeout=1)  # then look for workers that have joined
        except queue.Empty:
            return
        keys, alone, self._retrying = self._in_flight.pop(future), self._retrying, None
        try:
            result = future.result()
        except InputError:
            raise
        except CancelledError as error:
            raise WorkersError(f"the work was cancelled ({explain(error)})") from error
        except Exception as error:
            if alone:
                self._record(alone, f"its worker died or could not start it: {explain(error)}")
            else:
                self._to_retry += keys
        else:
            self._seconds_each = max(result.seconds / len(result.outcomes), 1e-3)
            self._waiting.extendleft(reversed(keys[len(result.outcomes) :]))
            for key, outcome in zip(keys, result.outcomes, strict=False):
                self._record(key, outcome)

    def _record(self, key: str, outcome: Piece | str) -> None:
        if isinstance(outcome, str):
            self._store.fail(key, outcome)
            self._generations_left -= self._remaining(key)
        else:
            self._store.add(key, outcome)
            self._generations_left -= outcome.end - outcome.first
            self._generations_made += outcome.end - outcome.first
        if self._remaining(key) and key not in self._store.errors:
            self._waiting.appendleft(key)
        else:
            self._runs_left -= 1

    def _progress(self, seconds: float) -> Progress:
        runs, left = len(self._jobs), self._generations_left
        share = 1 - left / (runs * self._study.generations)
        seconds_left = seconds * left / self._generations_made if self._generations_made else None
        return Progress(self._study.name, runs - self._runs_left, runs, share, seconds_left)
