"""Where batches are performed: in this process, in local ones, on an executor or on a cluster."""

import contextlib
import logging
import multiprocessing.resource_tracker
import signal
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from typing import Any

import cloudpickle
import loky

from tutee.errors import InputError, WorkersError
from tutee.study.lifeline import start_worker
from tutee.study.work import Answer, Batch, check_edition, edition, explain, perform, perform_sent

logger = logging.getLogger(__name__)

MAX_WORKERS = 1024
_AHEAD = 2
"""Batches out for each worker, so that none waits for the coordinator."""
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Pool:
    """This process. Other pools override what they must."""

    def prepare(self, runs: int) -> None:
        """Get ready for so many runs."""

    def slots(self) -> int:
        """How many batches may be out at once."""
        return 1

    def submit(self, batch: Batch) -> Future[Answer]:
        """Have a batch performed."""
        future: Future[Answer] = Future()
        future.set_result(perform(batch))
        return future

    def abandon(self, futures: Iterable[Future[Answer]]) -> None:
        """Give up on batches that are out."""
        for future in futures:
            future.cancel()

    def close(self) -> None:
        """End what this pool started."""


class LocalPool(Pool):
    """Processes on this machine, started when they are needed. A lone run is made in this one."""

    def __init__(self, workers: int) -> None:
        self._most, self._size = workers, 1
        self._executor: Any = None

    def prepare(self, runs: int) -> None:
        if (size := min(runs, self._most)) > self._size:
            self._start(size)

    def slots(self) -> int:
        return _AHEAD * self._size if self._executor else 1

    def submit(self, batch: Batch) -> Future[Answer]:
        if not self._executor:
            return super().submit(batch)
        try:
            return _send(self._executor, batch)
        except BrokenExecutor:
            self._start(self._size)
            return _send(self._executor, batch)

    def abandon(self, futures: Iterable[Future[Answer]]) -> None:
        self.close()

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)
            for end in self._lifeline:
                end.close()
        self._executor, self._size = None, 1

    def _start(self, size: int) -> None:
        self.close()
        self._size, self._lifeline = size, multiprocessing.Pipe(duplex=False)
        self._executor = loky.ProcessPoolExecutor(
            size, initializer=start_worker, initargs=self._lifeline[:1], env=_ONE_THREAD
        )
        with _interrupts_held():
            self._executor.submit(int)  # loky starts its processes at the first call


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """Processes started meanwhile print no traceback at a Ctrl-C that comes while they start."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    multiprocessing.resource_tracker.ensure_running()  # its start would lift the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class ExecutorPool(Pool):
    """The caller's `concurrent.futures` executor."""

    def __init__(self, executor: Executor, workers: int) -> None:
        self._executor, self._workers = executor, workers

    def slots(self) -> int:
        return _AHEAD * self._workers

    def submit(self, batch: Batch) -> Future[Answer]:
        with _reaching("the executor"):
            return _send(self._executor, batch)


class DaskPool(Pool):
    """The workers of a Dask client, however many there are at the time."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def prepare(self, runs: int) -> None:
        with _reaching("the scheduler"):
            answers = self._client.run(check_edition, edition(), on_error="return")
        for worker, answer in answers.items():
            if answer is not None:
                raise InputError(f"the worker at {worker} cannot be used: {explain(answer)}")
        if not answers:
            logger.info("Waiting for the scheduler to have workers")

    def slots(self) -> int:
        with _reaching("the scheduler"):
            return _AHEAD * max(1, int(sum(self._client.nthreads().values())))

    def submit(self, batch: Batch) -> Future[Answer]:
        with _reaching("the scheduler"):
            return _send(self._client, batch, pure=False)


def _send(executor: Any, batch: Batch, **options: Any) -> Future[Answer]:
    try:
        parcel = cloudpickle.dumps(batch)
    except Exception as error:
        raise InputError(
            f"the study's Python objects cannot be sent to workers ({explain(error)}); "
            "put them in a file, or use workers=1"
        ) from error
    future: Future[Answer] = executor.submit(perform_sent, edition(), parcel, **options)
    return future


@contextlib.contextmanager
def _reaching(what: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise WorkersError(f"{what} cannot be reached ({explain(error)})") from error


@contextlib.contextmanager
def open_pool(workers: int | None, executor: Any, scheduler: str | None) -> Iterator[Pool]:
    """The pool that the options ask for. A caller's executor or client is left running."""
    if workers is not None and (type(workers) is not int or not 1 <= workers <= MAX_WORKERS):
        raise InputError(f"workers: should be a whole number, 1 to {MAX_WORKERS}, not {workers!r}")
    if scheduler is not None and (workers or executor):
        raise InputError("a scheduler brings its own workers; give one or the other")
    with contextlib.ExitStack() as stack:
        if scheduler is not None:
            executor = stack.enter_context(_connect(scheduler))
        yield stack.enter_context(contextlib.closing(_pool(workers or loky.cpu_count(), executor)))


def _pool(workers: int, executor: Any) -> Pool:
    if executor is None:
        return LocalPool(workers)
    if hasattr(executor, "scheduler_info"):
        return DaskPool(executor)
    if hasattr(executor, "submit"):
        return ExecutorPool(executor, workers)
    raise InputError(f"executor: should be an Executor or a Dask client, not {executor!r:.80}")


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: pip install 'tutee[dask]'") from None
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError("the scheduler's address is empty; give it as tcp://HOST:PORT")
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {explain(error)}") from None
