"""The obverter, the three measures and the lesson, against the plain version and known answers."""

import numpy as np
import pytest
from plain import language as plain
from plain import lives
from plain.network import output_labels
from plain.samples import irregular, pack, unpack_networks
from tasks.own_samples import history, job_of, rows_of

from tutee.errors import InputError
from tutee.model.decoding import decode
from tutee.model.genome import Anatomy, founders
from tutee.tasks.language import compositionality, expressivity, languages_of, stability

LANGUAGE = {"task.kind": "language"}


@pytest.mark.parametrize("anatomy", [Anatomy(1, 0, 1), Anatomy(3, 4, 3), Anatomy(5, 3, 5)], ids=str)
def test_a_meaning_gets_the_signal_that_makes_it_likeliest_and_the_lowest_of_equals(anatomy):
    networks = decode(pack(irregular(20, anatomy), anatomy))
    for network, language in zip(unpack_networks(networks), languages_of(networks), strict=True):
        for row, signal in zip(plain.likelihoods(network, anatomy), language, strict=True):
            assert row[signal] > max(row) * (1 - 1e-5)
            assert signal == row.index(row[signal])


def test_the_measures_have_their_known_answers():
    identity, constant = np.arange(256), np.full(256, 77)
    turned = (identity << 3 | identity >> 5) & 255 ^ 0b10100101
    languages = np.stack([identity, turned, constant])
    assert expressivity(languages).tolist() == [1, 1, 1 / 256]
    assert compositionality(languages, strict=True).tolist() == [1, 1, 1 / 8]
    assert compositionality(languages, strict=False).tolist() == [1, 1, 1]
    assert stability(languages[[0, 2]], languages[[0, 0]]).tolist() == [1, 1 / 256]


@pytest.mark.parametrize("bits", [1, 2, 3, 5])
def test_the_measures_equal_the_plain_version(bits):
    rng = np.random.default_rng(bits)
    irregularity = rng.random((30, 2**bits)) < rng.random((30, 1))
    languages = np.where(irregularity, rng.integers(2**bits, size=(30, 2**bits)), range(2**bits))
    tables = languages.tolist()
    assert expressivity(languages).tolist() == list(map(plain.expressivity, tables))
    assert stability(languages, languages[::-1]).tolist() == list(
        map(plain.stability, tables, tables[::-1], strict=True)
    )
    for strict in (True, False):
        expected = [plain.compositionality(table, strict) for table in tables]
        assert compositionality(languages, strict=strict) == pytest.approx(expected)


def test_untrained_agents_have_the_background_that_the_model_is_known_for():
    network = job_of(LANGUAGE).settings.network
    languages = languages_of(decode(founders(network, Anatomy(8, 8, 8), 1000, 5)))
    assert expressivity(languages).mean() == pytest.approx(0.353, abs=0.01)
    assert stability(languages[1:], languages[:-1]).mean() == pytest.approx(0.004, abs=0.002)
    assert compositionality(languages, strict=True).mean() == pytest.approx(0.261, abs=0.015)
    assert compositionality(languages, strict=False).mean() == pytest.approx(0.328, abs=0.015)


def test_the_measures_are_corrected_so_that_untrained_agents_have_none():
    table = rows_of(LANGUAGE | {"task.bits": 5, "population.size": 1000, "culture.cycles": 0}, 2)
    assert np.isnan(table["stability"][0])
    for name in ("expressivity", "compositionality", "stability"):
        assert abs(table[name][1]) < 0.03


@pytest.mark.parametrize("majority", [1, 3])
def test_a_pupil_hears_its_own_teachers_signals_for_some_meanings(majority):
    """Of several teachers, it hears each bit as most of them say it."""
    changes = {"task.bits": 2, "task.bottleneck": 2, "population.size": 18, "culture.cycles": 1}
    changes |= {"network.hidden": [3], "network.initial_weight": 4.0, "culture.majority": majority}
    (elders, _), (population, _) = history(LANGUAGE | changes)
    anatomy = population.innate.anatomy
    tables = np.array([plain.obverted(each, anatomy) for each in unpack_networks(elders.networks)])
    assert len(np.unique(tables, axis=0)) > 10
    words = np.array([plain.bits_of(number, 2) for number in range(4)])
    meanings = [dict(zip(output_labels(anatomy), word, strict=True)) for word in words]
    teachers = population.teaching["elder"].assignment.agents()[:, 0]
    before, after = map(unpack_networks, (population.innate, population.networks))
    for innate, taught, own in zip(before, after, teachers, strict=True):
        signals = np.median(words[tables[own]], axis=0)
        lesson = lives.Lesson(list(zip(signals, meanings, strict=True)), 1, 0.25, "squared", 2)
        assert lives.is_among(taught, lives.outcomes(innate, [lesson], anatomy, None))


def test_a_bottleneck_makes_the_language_regular_and_a_narrow_one_unsettles_it():
    def ending(bottleneck):
        table = rows_of(LANGUAGE | {"task.bottleneck": bottleneck, "population.size": 1}, 50)
        return table["compositionality"][-5:].mean(), table["stability"][-5:].mean()

    assert min(ending(50)) > 0.7
    assert max(ending(5)) < 0.3


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("culture.bottleneck", 5),
        ("culture.picker", "pupil"),
        ("culture.picker", "task"),
        ("culture.targets", "world"),
        ("culture.imitate", "verbal"),
        ("learning.cycles", 1),
        ("environment.every", 5),
        ("network.activations", ["sigmoid", "linear"]),
    ],
)
def test_what_a_language_cannot_have_is_refused_by_name(key, value):
    with pytest.raises(InputError, match=key) as caught:
        job_of(LANGUAGE | {key: value})
    assert caught.value.key == key
