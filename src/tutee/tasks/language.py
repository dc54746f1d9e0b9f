"""Iterated learning of a language (Kirby & Hurford 2002; Bunyan, Bullock & Houghton).

A network hears a signal and gives its meaning. Its *language* has a signal for each meaning m: the
one whose outputs y make m likeliest, by the product of y_i where m_i = 1 and 1 - y_i elsewhere. A
pupil gets some of its teacher's signals as stimuli, and their meanings as targets.

Meanings and signals are numbered by their bits, of which the first is the highest.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.jit import kernel, scratch
from tutee.compiled.lanes import Floats, Integers
from tutee.model.activation import Stimuli, respond, shared
from tutee.model.decoding import decode
from tutee.model.genome import Anatomy, founders
from tutee.model.network import Networks, units_of
from tutee.model.settings import NetworkSettings
from tutee.tasks.protocol import Assessment, OwnLesson, Task, World
from tutee.tasks.settings import LanguageSettings

type Measured = NDArray[np.float64]
"""[agent]"""
BACKGROUND_MEANINGS = 256_000
"""The background is that of as many untrained agents as have this many meanings, up to 1,000."""


class Language(Task):
    """An agent's score is the share of meanings that its own signals tell apart."""

    cases = 1

    def __init__(self, settings: LanguageSettings) -> None:
        self.settings, self.dimensions = settings, settings.dimensions()
        self._words = words(settings.bits)
        self._known: list[tuple[Networks, Integers]] = []

    def languages(self, networks: Networks) -> Integers:
        """Returns `languages_of` some networks, and remembers it for the last few."""
        for known, languages in self._known:
            if known is networks:
                return languages
        self._known = [(networks, languages_of(networks)), *self._known[:1]]
        return self._known[0][1]

    def assess(self, networks: Networks, world: World, key: int) -> Assessment:
        return Assessment(expressivity(self.languages(networks)))

    def experience(self, networks: Networks, world: World, key: int) -> Stimuli:
        return shared(self._words)

    def lesson(self, teachers: Networks, world: World, key: int) -> OwnLesson:
        assert isinstance(world.task, LanguageSettings)
        signals = self._words[self.languages(teachers)]
        stimuli = Stimuli(signals, np.full(teachers.agents, len(self._words)))
        return OwnLesson(stimuli, self._words[:, :, None], world.task.bottleneck)

    def chance(self, world: World) -> float:
        """Returns the score of an agent that has one signal for everything."""
        return 1 / len(self._words)


@functools.cache
def words(bits: int) -> Floats:
    """Returns ``[number, bit]``: every meaning, and so every signal."""
    return (np.arange(2**bits)[:, None] >> np.arange(bits)[::-1] & 1).astype(np.float32)


def languages_of(networks: Networks) -> Integers:
    """Returns ``[agent, meaning]``: its signal. Of equally good signals it is the lowest."""
    signals = words(networks.anatomy.inputs)
    languages = np.empty((networks.agents, len(signals)), np.int64)
    _obvert(respond(networks, shared(signals), linear=True), languages)
    return languages


@kernel
def _obvert(nets: Floats, languages: Integers) -> None:
    """Works with logarithms: log y = net + log(1 - y), so a set bit adds its net input."""
    count, bits, _ = nets.shape
    scores, best = scratch((count,), np.float64), scratch((count,), np.float64)
    for agent in range(len(languages)):
        language = languages[agent]
        for meaning in range(count):
            best[meaning], language[meaning] = -np.inf, 0
        for signal in range(count):
            none_set, product = 0.0, 1.0
            for bit in range(bits):
                net = np.float64(nets[signal, bit, agent])
                none_set, product = none_set - max(net, 0.0), product * (1 + math.exp(-abs(net)))
            scores[0], known = none_set - math.log(product), np.uint64(1)
            for bit in range(bits - 1, -1, -1):
                for meaning in range(known):
                    scores[known + meaning] = scores[meaning] + nets[signal, bit, agent]
                known += known
            for meaning in range(count):
                language[meaning] = signal if scores[meaning] > best[meaning] else language[meaning]
                best[meaning] = max(scores[meaning], best[meaning])


def expressivity(languages: Integers) -> Measured:
    """Returns the number of distinct signals in each language, over the number of meanings."""
    used = np.zeros(languages.shape, np.bool_)
    used[np.arange(len(languages))[:, None], languages] = True
    return np.asarray(used.mean(axis=1))


def stability(languages: Integers, others: Integers) -> Measured:
    """Returns the share of meanings for which two languages have the same signal."""
    return np.asarray((languages == others).mean(axis=1))


def compositionality(languages: Integers, *, strict: bool) -> Measured:
    """Returns how well each bit of a meaning is told by one bit of its signal, from 0 to 1.

    A meaning's bit claims the signal bit with the least entropy among the meanings that have it.
    Loosely, the result is 1 less the mean of those entropies. Strictly, each signal bit counts the
    least entropy among those that claim it, or 1 if none does.
    """
    bits = words(languages.shape[1].bit_length() - 1)
    ones = (bits.T @ bits[languages]).astype(np.int64)  # [agent, meaning's bit, signal's bit]
    entropies = _entropies(len(bits) // 2)[ones]
    least = entropies.min(axis=2)
    if strict:
        claims = entropies.argmin(axis=2)[:, :, None] == np.arange(bits.shape[1])
        least = np.where(claims, least[:, :, None], 1.0).min(axis=1)
    return np.asarray(1 - least.mean(axis=1))


@functools.cache
def _entropies(total: int) -> Measured:
    """Returns the entropy of a bit that is set in 0, 1, ... of `total` cases."""
    halves = [-k / total * math.log2(k / total) if k else 0.0 for k in range(total + 1)]
    return np.asarray(np.add(halves, halves[::-1]))


def corrected(
    languages: Integers,
    agreement: Sequence[float],
    network: NetworkSettings,
    task: LanguageSettings,
) -> dict[str, float]:
    """Returns the three measures' means as (x - x0) / (1 - x0), for the background x0.

    `agreement` holds the stability of each agent that has a teacher.
    """
    found = _means(languages, agreement, task.compositionality)
    background = _background(network.model_dump_json(), task.bits, task.compositionality)
    return {
        name: (found[name] - floor) / (1 - floor) if floor < 1 else math.nan
        for name, floor in background.items()
    }


def _means(languages: Integers, agreement: Sequence[float], version: str) -> dict[str, float]:
    return {
        "expressivity": float(expressivity(languages).mean()),
        "compositionality": float(compositionality(languages, strict=version == "strict").mean()),
        "stability": math.fsum(agreement) / len(agreement) if agreement else math.nan,
    }


@functools.lru_cache(maxsize=8)
def _background(network_json: str, bits: int, version: str) -> dict[str, float]:
    """Returns the means of untrained agents, who are the same in every run."""
    network = NetworkSettings.model_validate_json(network_json)
    count = min(BACKGROUND_MEANINGS >> bits, 1000)
    genomes = founders(network, Anatomy(bits, network.capacity, bits), count, 0)
    languages = languages_of(decode(genomes, units_of(network, bits)))
    return _means(languages, stability(languages[1:], languages[:-1]).tolist(), version)
