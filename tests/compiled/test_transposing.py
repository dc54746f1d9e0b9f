import numpy as np
import pytest

from tutee.compiled.jit import kernel
from tutee.compiled.lanes import ALL_LANES, LANES
from tutee.compiled.transposing import agents_first, copy_to_lanes


@kernel
def copied(values, starts, lanes, rows):
    copy_to_lanes(values, starts, lanes, rows)


@pytest.mark.parametrize("count", [0, 1, 3, 4, 5, 8, 13])
@pytest.mark.parametrize("lanes", [0, 1, 0b1010_0000_0110_0101, ALL_LANES])
def test_each_lane_of_a_mask_gets_its_own_stretch(count, lanes):
    values, rows = np.arange(50, dtype=np.float32), np.full((count, LANES), -1, np.float32)
    starts = np.random.default_rng(count).integers(len(values) - count + 1, size=LANES)
    starts[0] = len(values) - count
    copied(values, starts, lanes, rows)
    chosen = lanes >> np.arange(LANES) & 1
    assert (rows == np.where(chosen, np.arange(count)[:, None] + starts, -1)).all()


@pytest.mark.parametrize(("steps", "nodes"), [(0, 3), (1, 1), (3, 2), (4, 4), (17, 1), (32, 13)])
@pytest.mark.parametrize(
    ("agents", "width"), [(1, 1), (1, 16), (3, 3), (10, 16), (18, 18), (35, 48)]
)
def test_agents_come_first_as_numpy_has_it(steps, nodes, agents, width):
    array = np.random.default_rng(0).random((steps, nodes, width), np.float32)
    assert np.array_equal(agents_first(array, agents), array.transpose(2, 0, 1)[:agents])
