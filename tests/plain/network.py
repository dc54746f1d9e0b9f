"""One network, ``{label: {source: weight}}``, in double precision: activation and imitation."""

import itertools
import math

from plain import streams
from plain.genome import THRESHOLD


def output_labels(anatomy):
    return list(range(anatomy.inputs + anatomy.hidden, sum(anatomy)))


def sigmoid(x):
    return (1 + math.tanh(x / 2)) / 2


def net_input(weights, activity):
    return sum(weight * activity[source] for source, weight in weights.items())


def activate(network, stimulus, anatomy):
    """{label: activation}. An output that has no block answers 0.5."""
    activity = {THRESHOLD: -1.0, **dict(enumerate(map(float, stimulus)))}
    activity |= dict.fromkeys(output_labels(anatomy), 0.5)
    for label, weights in sorted(network.items()):
        activity[label] = sigmoid(net_input(weights, activity))
    return activity


def outputs(network, stimulus, anatomy):
    activity = activate(network, stimulus, anatomy)
    return [activity[label] for label in output_labels(anatomy)]


def verbal(network, anatomy):
    """The hidden nodes that feed an output."""
    feeders = {source for label in output_labels(anatomy) for source in network.get(label, ())}
    return sorted(feeders & network.keys())


def imitated(pupil, teacher, anatomy, imitate, match):
    """{the pupil's node: the teacher's node that it imitates}"""
    own, other = verbal(pupil, anatomy), verbal(teacher, anatomy)
    if match == "label":
        own = other = sorted({*own} & {*other})
    pairs = {} if imitate == "outputs" else dict(zip(own, other, strict=False))
    return pairs if imitate == "verbal" else pairs | {out: out for out in output_labels(anatomy)}


def error(network, stimulus, targets, anatomy, kind):
    activity = activate(network, stimulus, anatomy)
    pairs = [(target, activity[label]) for label, target in targets.items()]
    if kind == "squared":
        return sum((t - a) ** 2 / 2 for t, a in pairs)
    return -sum(t * math.log(a) + (1 - t) * math.log(1 - a) for t, a in pairs)


def backpropagate(network, stimulus, targets, anatomy, kind, rate):
    """The network after one step down the error."""
    activity, deltas = activate(network, stimulus, anatomy), {}
    for label in sorted(network, reverse=True):
        slope = activity[label] * (1 - activity[label])
        passed_back = sum(delta * network[fed].get(label, 0) for fed, delta in deltas.items())
        miss = targets.get(label, activity[label]) - activity[label]
        deltas[label] = passed_back * slope + miss * (slope if kind == "squared" else 1)
    return {
        label: {source: w + rate * deltas[label] * activity[source] for source, w in node.items()}
        for label, node in network.items()
    }


def lesson_order(length, steps, key):
    """The stimuli of a lesson in the order taught. Each pass shuffles them anew."""
    passes = (streams.shuffled(streams.fork(key, n), length) for n in itertools.count())
    return list(itertools.islice(itertools.chain.from_iterable(passes), steps if length else 0))
