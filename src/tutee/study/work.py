"""What a worker does: take runs a piece further, and hand the pieces back packed."""

import pickle
import time
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from tutee.errors import InputError
from tutee.simulation.job import NUMERICS_VERSION, Job
from tutee.study.ledger import LAST_CHAMPION, Piece
from tutee.study.packing import pack, unpack

BATCH_SECONDS = 0.2
"""Small runs travel in batches of about this much work."""
PIECE_SECONDS = 5.0
"""A long run comes back after this long, and so a kill loses no more."""
PIECE_GENERATIONS = 2000
"""Bounds the records that a worker holds."""


class Order(NamedTuple):
    """A run to take further."""

    job: Job
    first: int
    state: bytes | None


class Batch(NamedTuple):
    """What a worker is given at one time."""

    orders: list[Order]
    until: int
    to_disk: bool
    """Whether the pieces will be kept, and so need compressing and a final state."""


class Answer(NamedTuple):
    """A piece, or why there is none, for the first orders of a batch."""

    outcomes: list[Piece | str]
    seconds: float


def perform(batch: Batch) -> Answer:
    """Work through a batch. If it proves too long, the rest is left for other workers."""
    outcomes: list[Piece | str] = []
    start = time.monotonic()
    for order in batch.orders:
        try:
            outcomes.append(_piece(order, batch))
        except (Exception, SystemExit) as error:
            outcomes.append(explain(error))
        if time.monotonic() - start > 2 * BATCH_SECONDS:
            break
    return Answer(outcomes, time.monotonic() - start)


def _piece(order: Order, batch: Batch) -> Piece:
    from tutee.simulation.advance import advance  # Numba, which a refused study must not wait for

    before = unpack(order.state, "state")["state"] if order.state else None
    until = min(batch.until, order.first + PIECE_GENERATIONS)
    state, tables, champion = advance(order.job, before, until, PIECE_SECONDS)
    end = int(state["generation"]) + 1
    last = {k: [v] if isinstance(v, str) else np.array([v]) for k, v in champion.items()}
    rows = pack({**tables, LAST_CHAMPION: last}, compress=batch.to_disk)
    needed = batch.to_disk or end < batch.until
    packed = pack({"state": state}, compress=batch.to_disk) if needed else b""
    return Piece(order.first, end, rows, packed)


def explain(error: BaseException) -> str:
    """An error in one line."""
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return " ".join(f"{kind}{error}".split())[:1000]


def edition() -> str:
    """What every worker must have in common with the coordinator."""
    return f"tutee {_VERSION} (numerics {NUMERICS_VERSION})"


def check_edition(ours: str) -> None:
    """Refuse to work for a coordinator that has another version."""
    if ours != edition():
        raise InputError(f"a worker has {edition()}, and this is {ours}; install the same on both")


def perform_sent(ours: str, parcel: bytes) -> Answer:
    """`perform`, in another process. The batch is only unpickled by the version that made it."""
    check_edition(ours)
    return perform(pickle.loads(parcel))


_VERSION = version("tutee")
