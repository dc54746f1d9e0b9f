import collections

import numpy as np
import pytest
from plain import streams as plain
from plain.samples import assert_rate

from tutee.compiled.streams import Purpose, Streams, shuffled, uniforms
from tutee.declaration import MAX_GENERATIONS


def test_the_plain_mixer_gives_splitmix64s_published_first_number():
    assert plain.splitmix(0x9E3779B97F4A7C15) == 0xE220A8397B1DCDAF


@pytest.mark.parametrize("key", [0, 1, 2**62 + 12345, 2**63 - 1])
def test_streams_equal_the_plain_version(key):
    assert uniforms(key, 4, 5).ravel().tolist() == [plain.uniform(key, n) for n in range(20)]
    for count in (0, 1, 65):
        assert shuffled(key, count).tolist() == plain.shuffled(key, count)


def test_numbers_are_uniform_and_unrelated_along_a_stream_and_across_neighbouring_keys():
    tenths = (10 * np.array([uniforms(key, 200) for key in range(200)])).astype(int)
    for pairs in (10 * tenths[::2] + tenths[1::2], 10 * tenths[:, ::2] + tenths[:, 1::2]):
        for count in np.bincount(pairs.ravel(), minlength=100):
            assert_rate(count, pairs.size, 0.01)


def test_all_orders_are_equally_likely():
    counts = collections.Counter(tuple(shuffled(key, 4)) for key in range(6000))
    assert len(counts) == 24
    for count in counts.values():
        assert_rate(count, 6000, 1 / 24)


def test_each_purpose_has_sixteen_keys_of_its_own():
    streams, generations = Streams(2**63 - 1, 99_999), (0, 1, 2, MAX_GENERATIONS)
    keys = sorted(streams.key(purpose, each) for purpose in Purpose for each in generations)
    assert np.diff(keys).min() >= 16
    assert 0 <= keys[0] < keys[-1] < 2**63 - 2**50
