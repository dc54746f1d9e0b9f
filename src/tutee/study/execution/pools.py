"""Where batches are run: in this process, in local ones, on an executor or on a cluster."""

import contextlib
import functools
import importlib
import logging
import multiprocessing.resource_tracker
import os
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
import loky

from tutee.errors import InputError, WorkersError
from tutee.study.execution.work import Work, check_version, explain, run_pickled, software_version

logger = logging.getLogger(__name__)

MAX_WORKERS = 1024
USABLE_WORKER_SECONDS = 30.0
"""How long a study waits for a usable Dask worker while it has only unusable ones."""
_DASK_ATTEMPTS = 3
"""Limits how often a batch that kills its workers is sent to new ones."""
AHEAD = 2
"""Batches in flight for each worker, so that none waits for the coordinator."""
_TLS_SETTINGS = "distributed.comm.tls.ca-file, .client.cert and .client.key in Dask's configuration"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Pool:
    """Runs batches in this process. The base class of the pools that have workers."""

    def prepare(self, runs: int) -> None:
        """Starts or checks the workers for a study with this many runs to make."""

    def poll(self) -> int:
        """Checks for workers that came or went. Returns how many batches may be in flight."""
        return 1

    def submit(self, work: Work) -> Future[Any]:
        """Starts a batch, or any other call, and returns its future."""
        future: Future[Any] = Future()
        future.set_result(work())
        return future

    def call(self, work: Work) -> Any:
        """Makes one call where batches are run, and returns its result."""
        future = self.submit(work)
        try:
            while wait([future], timeout=1).not_done:
                self.poll()
        except BaseException:
            self.abandon([future])
            raise
        return future.result()

    def abandon(self, futures: Iterable[Future[Any]]) -> None:
        """Cancels the batches in flight."""
        for future in futures:
            future.cancel()


class LocalPool(Pool):
    """Processes on this machine, started when they are needed. A lone run is made in this one."""

    def __init__(self, workers: int) -> None:
        self._most, self._size = workers, 1
        self._executor: Any = None

    def prepare(self, runs: int) -> None:
        if (size := min(runs, self._most)) > self._size:
            self._start(size)

    def poll(self) -> int:
        return AHEAD * self._size if self._executor else 1

    def submit(self, work: Work) -> Future[Any]:
        if not self._executor:
            return super().submit(work)
        try:
            return _send(self._executor, work)
        except BrokenExecutor:
            self._start(self._size)
            return _send(self._executor, work)

    def abandon(self, futures: Iterable[Future[Any]]) -> None:
        self.close()

    def close(self) -> None:
        """Stops the processes that this pool started."""
        if self._executor:
            self._executor.shutdown(kill_workers=True)
            for end in self._parent_pipe:
                end.close()
        self._executor, self._size = None, 1

    def _start(self, size: int) -> None:
        self.close()
        self._size, self._parent_pipe = size, multiprocessing.Pipe(duplex=False)
        self._executor = loky.ProcessPoolExecutor(
            size, initializer=_start_worker, initargs=self._parent_pipe[:1], env=_ONE_THREAD
        )
        with _interrupts_blocked():
            self._executor.submit(int)  # loky starts its processes at the first call


def _start_worker(parent_pipe: Connection) -> None:
    """Sets up a local worker. It leaves Ctrl-C to its parent, and exits when the parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=(parent_pipe,), daemon=True).start()
    importlib.import_module("tutee.simulation.advance")


def _exit_with_parent(parent_pipe: Connection) -> None:
    """Only the parent holds the pipe's other end, so the read ends even after ``kill -9``."""
    with contextlib.suppress(EOFError, OSError):
        parent_pipe.recv_bytes()
    os._exit(1)


@contextlib.contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """Blocks Ctrl-C, so that processes that start meanwhile print no traceback at one."""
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

    def poll(self) -> int:
        return AHEAD * self._workers

    def submit(self, work: Work) -> Future[Any]:
        with _connection_errors("the executor"):
            return _send(self._executor, work)


@dataclass
class _DaskBatch:
    """A batch on a cluster, and the latest attempt to run it."""

    pickled: bytes
    attempts: int = 0
    workers: frozenset[str] = frozenset()
    """The addresses at which that attempt may run."""
    remote: Any = None
    """Its Dask future."""


class DaskPool(Pool):
    """Those workers of a Dask client that have this version of tutee. They may come and go.

    A worker without tutee cannot even unpickle a task, and Dask then waits for ever. So each worker
    is checked when it appears, and a batch is restricted to those that have passed. If all of them
    leave, the batch is sent again to their successors.
    """

    def __init__(self, client: Any) -> None:
        self._client = client
        self._threads: dict[str, int] = {}
        """Of the usable workers, by address."""
        self._refused: dict[str, str] = {}
        """Why each of the others cannot be used."""
        self._only_refused_since: float | None = None
        self._batches: dict[Future[Any], _DaskBatch] = {}
        self._lock = threading.Lock()  # Dask calls back on a thread of its own

    def prepare(self, runs: int) -> None:
        self._check_workers()
        if self._refused and not self._threads:
            raise InputError(self._no_usable_worker())
        if not self._threads:
            logger.info("Waiting for the scheduler to have workers")

    def poll(self) -> int:
        self._check_workers()
        if self._threads or not self._refused:
            self._only_refused_since = None
        elif self._only_refused_since is None:
            self._only_refused_since = time.monotonic()
        elif time.monotonic() - self._only_refused_since > USABLE_WORKER_SECONDS:
            raise WorkersError(self._no_usable_worker())
        self._send_unassigned()
        return AHEAD * sum(self._threads.values())

    def submit(self, work: Work) -> Future[Any]:
        future: Future[Any] = Future()
        with self._lock:
            self._batches[future] = _DaskBatch(_pickled(work))
        self._send_unassigned()
        return future

    def abandon(self, futures: Iterable[Future[Any]]) -> None:
        with self._lock:
            batches, self._batches = self._batches, {}
        with contextlib.suppress(Exception):  # the scheduler may be what failed
            self._client.cancel([each.remote for each in batches.values() if each.remote])

    def _check_workers(self) -> None:
        """Forgets the workers that have left, and asks new ones for their version."""
        with _connection_errors("the scheduler"):
            present = self._client.nthreads()
            new = list(present.keys() - self._threads.keys() - self._refused.keys())
            errors = {}
            if new:
                version = software_version()
                errors = self._client.run(check_version, version, workers=new, on_error="return")
        for worker, error in errors.items():
            if error is None:
                self._threads[worker] = present[worker]
            elif not isinstance(error, OSError):  # a lost connection is tried again
                self._refused[worker] = explain(error)
                logger.warning("The worker at %s is left out: %s", worker, explain(error))
        self._threads = {key: each for key, each in self._threads.items() if key in present}
        self._refused = {key: each for key, each in self._refused.items() if key in present}

    def _no_usable_worker(self) -> str:
        worker, reason = next(iter(self._refused.items()))
        return (
            f"the worker at {worker} cannot be used ({reason}), and no other can; "
            f"install {software_version()} on the workers"
        )

    def _send_unassigned(self) -> None:
        """Sends each batch that is new, or whose workers have all left."""
        usable = frozenset(self._threads)
        with self._lock, _connection_errors("the scheduler"):
            for future, batch in list(self._batches.items()):
                if not usable or usable & batch.workers:
                    continue
                if batch.remote:
                    batch.remote.cancel()
                if batch.attempts == _DASK_ATTEMPTS:
                    del self._batches[future]
                    future.set_exception(WorkersError("its workers left at every attempt"))
                    continue
                batch.attempts, batch.workers = batch.attempts + 1, usable
                batch.remote = self._client.submit(
                    run_pickled, software_version(), batch.pickled, workers=list(usable), pure=False
                )
                batch.remote.add_done_callback(functools.partial(self._finish, future))

    def _finish(self, future: Future[Any], remote: Any) -> None:
        """Passes on the outcome of an attempt, unless a later one has replaced it."""
        # The batch stays listed during the fetch, so that it is sent again if its worker dies.
        try:
            pass_on = functools.partial(future.set_result, remote.result())
        except BaseException as error:
            pass_on = functools.partial(future.set_exception, error)
        with self._lock:
            if future in self._batches and self._batches[future].remote is remote:
                del self._batches[future]
                pass_on()


def _pickled(work: Work) -> bytes:
    try:
        return bytes(cloudpickle.dumps(work))
    except Exception as error:
        raise InputError(
            f"the study's Python objects cannot be sent to workers ({explain(error)}); "
            "put them in a file, or use workers=1"
        ) from error


def _send(executor: Executor, work: Work) -> Future[Any]:
    return executor.submit(run_pickled, software_version(), _pickled(work))


@contextlib.contextmanager
def _connection_errors(what: str) -> Iterator[None]:
    """Turns a failure to talk to an executor or a scheduler into a WorkersError."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise WorkersError(f"{what} cannot be reached ({explain(error)})") from error


@contextlib.contextmanager
def open_pool(workers: int | None, executor: Any, scheduler: str | None) -> Iterator[Pool]:
    """Yields the pool that the options ask for. A caller's executor or client is left running."""
    if workers is not None and (type(workers) is not int or not 1 <= workers <= MAX_WORKERS):
        raise InputError(f"workers: should be a whole number, 1 to {MAX_WORKERS}, not {workers!r}")
    if scheduler is not None and (workers or executor):
        raise InputError("a scheduler brings its own workers; give one or the other")
    with contextlib.ExitStack() as stack:
        if scheduler is not None:
            executor = stack.enter_context(_connect(scheduler))
        if executor is None:
            yield stack.enter_context(contextlib.closing(LocalPool(workers or loky.cpu_count())))
        elif hasattr(executor, "scheduler_info"):
            yield DaskPool(executor)
        elif hasattr(executor, "submit"):
            yield ExecutorPool(executor, workers or loky.cpu_count())
        else:
            raise InputError(
                f"executor: should be an Executor or a Dask client, not {executor!r:.80}"
            )


def _connect(address: str) -> Any:
    """Returns a client of a Dask scheduler, using the certificates in Dask's configuration."""
    try:
        from distributed import Client, Security
    except ImportError:
        raise InputError('a scheduler needs Dask: pip install "tutee[dask]"') from None
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError("the scheduler's address is empty; give it as tcp://HOST:PORT")
    try:
        security = Security()
        certificates = security.get_connection_args("client")["ssl_context"]
    except (OSError, ValueError) as error:
        raise InputError(
            f"Dask's certificates cannot be read ({explain(error)}); check {_TLS_SETTINGS}"
        ) from None
    encrypted = address.startswith(("tls://", "wss://"))
    if encrypted and certificates is None:
        raise InputError(f"{address} needs certificates; set {_TLS_SETTINGS}")
    try:
        return Client(address, timeout=10, set_as_default=False, security=security)
    except (OSError, ValueError, RuntimeError) as error:
        hint = f"; check the address, and {_TLS_SETTINGS}" if encrypted else ""
        raise InputError(
            f"no Dask scheduler answers at {address}: {explain(error)}{hint}"
        ) from None
