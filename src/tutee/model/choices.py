"""Choice among options: an agent takes the stimulus to which its first output is highest.

All agents meet the same offers, and a choice needs no more than a forward pass. So many options go
through a network at once, node by node, which spreads the cost of looking up each link.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.arrays import flat
from tutee.compiled.jit import helper, index, kernel, short_loop, wide
from tutee.compiled.lanes import (
    BLOCK,
    LANES,
    Block,
    Floats,
    Integers,
    aligned,
    fill,
    higher,
    load,
    store,
    zero_block,
)
from tutee.model.activation import Stimuli, Workspace, activate, new_workspace, plan_outputs
from tutee.model.genome import Anatomy
from tutee.model.network import Networks

_AT_ONCE = 2 * BLOCK


class Chooser(NamedTuple):
    """The arrays with which one cohort chooses."""

    activity: Floats
    """[label * _AT_ONCE + option, lane]"""
    links: NDArray[np.uint32]
    """[link, 2]: the first row of its source in `activity`, and where its weights begin."""
    ends: NDArray[np.uint32]
    """[node]: where its links end."""
    taken: Floats
    """[offer, lane]: the value of the option that is rated highest."""
    ratings: Floats
    """[offer, lane]: that rating."""


class Picks(NamedTuple):
    """The options that some agents took."""

    stimuli: Stimuli
    answers: Floats
    """[offer, output, agent]: the right answers to them."""
    ratings: Floats
    """[offer, 1, agent], padded to whole cohorts: the agents' own first outputs."""


def new_chooser(anatomy: Anatomy, offers: int) -> Chooser:
    """Returns the arrays for up to so many offers at a time."""
    (inputs, hidden, _), labels = anatomy, sum(anatomy) * _AT_ONCE
    rows, links = aligned(labels + 2 * offers, LANES), (inputs + hidden) * (hidden + 1)
    lists = np.empty((links, 2), np.uint32), np.empty(hidden + 1, np.uint32)
    return Chooser(rows[:labels], *lists, rows[labels : labels + offers], rows[labels + offers :])


def picks_of(networks: Networks, offers: Floats, answers: Floats) -> Picks:
    """Returns what each agent takes from ``[offer, option, input]``. The first option wins a tie.

    `answers` are ``[offer, option, output]``.
    """
    (count, options, inputs), agents = offers.shape, networks.agents
    picks = Picks(
        Stimuli(np.empty((agents, count, inputs), np.float32), np.full(agents, count)),
        np.empty((count, answers.shape[2], agents), np.float32),
        np.empty((count, 1, len(networks.links) * LANES), np.float32),
    )
    numbers = np.arange(options, dtype=np.float32)[None]
    _pick(networks, (offers, answers), numbers, new_chooser(networks.anatomy, count), picks)
    return picks


@kernel
def _pick(
    networks: Networks,
    given: tuple[Floats, Floats],
    numbers: Floats,
    chooser: Chooser,
    picks: Picks,
) -> None:
    (offers, answers), work, taken = given, new_workspace(networks.anatomy), chooser.taken
    stimuli = offers.reshape(-1, offers.shape[2])
    for cohort in range(len(networks.links)):
        weights, first = networks.weights[cohort], cohort * LANES
        plan_outputs(networks, cohort, work)
        list_links(networks, networks.links[cohort], work, chooser)
        choose(weights, stimuli, offers.shape[1], numbers, work, chooser)
        for offer in range(len(offers)):
            store(picks.ratings, (offer, 0, first), load(chooser.ratings, (offer,)))
            for source in range(offers.shape[2]):
                for lane in range(min(LANES, networks.agents - first)):
                    short_loop()
                    stimulus = offers[offer, index(taken[offer, lane]), source]
                    picks.stimuli.values[index(first + lane), offer, source] = stimulus
            for output in range(answers.shape[2]):
                for lane in range(min(LANES, networks.agents - first)):
                    short_loop()
                    answer = answers[offer, index(taken[offer, lane]), output]
                    picks.answers[offer, output, index(first + lane)] = answer


def earnings(networks: Networks, offers: Floats, payoffs: Floats) -> Floats:
    """Returns ``[agent]``: the sum of the payoffs, ``[offer, option]``, of what it takes."""
    sums = np.empty(len(networks.links) * LANES, np.float32)
    _earn(networks, offers, payoffs, new_chooser(networks.anatomy, len(offers)), sums)
    return sums[: networks.agents]


@kernel
def _earn(
    networks: Networks, offers: Floats, payoffs: Floats, chooser: Chooser, sums: Floats
) -> None:
    work, stimuli = new_workspace(networks.anatomy), offers.reshape(-1, offers.shape[2])
    for cohort in range(len(networks.links)):
        plan_outputs(networks, cohort, work)
        list_links(networks, networks.links[cohort], work, chooser)
        choose(networks.weights[cohort], stimuli, offers.shape[1], payoffs, work, chooser)
        earned = fill(0.0)
        for offer in range(len(offers)):
            earned = earned + load(chooser.taken, (offer,))
        store(sums, (cohort * LANES,), earned)


@helper
def list_links(networks: Networks, links: Integers, work: Workspace, chooser: Chooser) -> None:
    """Lists a cohort's links into the nodes up to the first output, after `plan_pass`."""
    count, inputs, padded = 0, networks.anatomy.inputs, networks.weights.shape[2]
    for node in range(len(chooser.ends)):
        for source in range((inputs + node) * work.wanted[node]):
            short_loop()
            if links[node, source]:
                link = chooser.links[index(count)]
                link[0], link[1] = source * _AT_ONCE, (source * padded + node) * LANES
                count += 1
        chooser.ends[node] = count


@helper
def choose(
    weights: Floats,
    stimuli: Floats,
    options: int,
    values: Floats,
    work: Workspace,
    chooser: Chooser,
) -> None:
    """Fills `chooser.taken` and `chooser.ratings` for offers of so many options.

    `stimuli` are ``[option, input]``, one offer after the other. `values` are
    ``[offer, option]``, or one row for every offer.
    """
    inputs, activity = stimuli.shape[1], chooser.activity
    output, offer, option = (inputs + len(chooser.ends) - 1) * _AT_ONCE, 0, 0
    best, value = fill(-np.inf), fill(0.0)
    for first in range(0, len(stimuli), _AT_ONCE):
        for source in range(inputs):
            for k in range(_AT_ONCE):
                stimulus = stimuli[index(min(first + k, len(stimuli) - 1)), source]
                store(activity, (source * _AT_ONCE + k,), stimulus)
        _forward(flat(weights), inputs, work, chooser)
        for k in range(min(_AT_ONCE, len(stimuli) - first)):
            short_loop()
            rating, own = load(activity, (output + k,)), index(min(offer, len(values) - 1))
            value = higher(rating, best, values[own, index(option)], value)
            best, option = higher(rating, best, rating, best), option + 1
            if option == options:
                store(chooser.taken, (offer,), value)
                store(chooser.ratings, (offer,), best)
                best, offer, option = fill(-np.inf), offer + 1, 0


@helper
def _forward(weights: Floats, inputs: int, work: Workspace, chooser: Chooser) -> None:
    """`weights` are a cohort's, with one axis."""
    (activity, links, ends, _, _), start = chooser, np.uint32(0)
    for node in range(len(ends)):
        for first in range(0, _AT_ONCE, BLOCK):
            short_loop()
            net = zero_block() + load(work.bias, (node,))
            for link in range(start, ends[node]):
                short_loop()
                source, weight = wide(links[link, 0]), load(weights, (links[link, 1],))
                net = net + load(activity, (Block(source + wide(first)),)) * weight
            goal = (inputs + node) * _AT_ONCE + first
            store(activity, (Block(goal),), activate(net, work.units[node]))
        start = ends[node]
