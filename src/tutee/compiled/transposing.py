"""Copies between arrays that have a row for each agent and those that have a lane for each."""

import numpy as np

from tutee.compiled.arrays import flat
from tutee.compiled.jit import helper, index, kernel, lowest_one, scratch, short_loop
from tutee.compiled.lanes import (
    ALL_LANES,
    LANES,
    Floats,
    Integers,
    load,
    load_columns,
    store,
    where,
)


@helper
def copy_to_lanes(values: Floats, starts: Integers, lanes: int, rows: Floats) -> None:
    """Sets ``rows[k, lane]`` to ``values[starts[lane] + k]``, in the lanes of a mask.

    The starts of the other lanes must lie within `values` too.
    """
    if len(rows) < 4:
        while lanes:
            lane, lanes = index(lowest_one(lanes)), lanes & lanes - 1
            for k in range(len(rows)):
                short_loop()
                rows[k, lane] = values[np.uint64(starts[lane] + k)]
        return
    for done in range(0, len(rows), 4):
        k = min(done, len(rows) - 4)
        a, b, c, d = load_columns(values, starts, k)
        if lanes != ALL_LANES:
            a, b = where(lanes, a, load(rows, (k,))), where(lanes, b, load(rows, (k + 1,)))
            c, d = where(lanes, c, load(rows, (k + 2,))), where(lanes, d, load(rows, (k + 3,)))
        store(rows, (k,), a)
        store(rows, (k + 1,), b)
        store(rows, (k + 2,), c)
        store(rows, (k + 3,), d)


def agents_first(array: Floats, agents: int) -> Floats:
    """Returns ``[agent, i, j]`` for the first agents of ``[i, j, agent]``."""
    steps, nodes, width = array.shape
    if width == 1:
        return array.reshape(1, steps, nodes)
    room = np.empty(agents * steps * nodes + LANES, np.float32)
    _transpose(array, agents, room)
    return room[:-LANES].reshape(agents, steps, nodes)


@kernel
def _transpose(array: Floats, agents: int, room: Floats) -> None:
    """Goes backward, since the last vector of an agent reaches into the start of the next."""
    rows, width = array.shape[0] * array.shape[1], array.shape[2]
    starts, tile = scratch((LANES,), np.int64), scratch((LANES, LANES), np.float32)
    for first in range((rows - 1) // LANES * LANES, -1, -LANES):
        for lane in range(LANES):
            starts[lane] = min(first + lane, rows - 1) * width
        for agent in range(0, agents, LANES):
            count = min(LANES, agents - agent)
            copy_to_lanes(flat(array)[agent:], starts, ALL_LANES, tile[:count])
            for k in range(count):
                store(room, ((agent + k) * rows + first,), load(tile, (k,)))
