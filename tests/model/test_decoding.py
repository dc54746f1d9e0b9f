import numpy as np
import pytest
from plain import genome as plain
from plain.genome import THRESHOLD, Gene
from plain.network import activate, net_input, output_labels, verbal
from plain.samples import irregular, pack, populations, samples, unpack, unpack_networks

from tutee.model.activation import Stimuli, respond, shared
from tutee.model.decoding import decode
from tutee.model.genome import (
    END,
    END_OFF,
    LINK,
    START,
    START_OFF,
    Anatomy,
    check_genomes,
    founders,
    genome_length,
)
from tutee.model.network import dormant_genes, pick, structure, verbal_nodes
from tutee.model.settings import NetworkSettings


def test_a_genome_read_by_hand():
    genome = [
        Gene(0.25, 0, LINK),  # the output's block comes round the circle
        Gene(0.0, 0, END),
        Gene(9.0, 1, LINK),  # dormant
        Gene(0.5, 2, START),
        Gene(1.0, 0, LINK),
        Gene(0.0, 0, END_OFF),
        Gene(2.0, 0, LINK),  # adds to the first
        Gene(7.0, 2, LINK),  # a loop
        Gene(8.0, 3, START_OFF),
        Gene(3.0, 1, LINK),
        Gene(0.75, 2, START),  # closes the block, and loses the label to the lower threshold
        Gene(6.0, 1, LINK),
        Gene(-1.0, 4, START),
        Gene(4.0, 2, LINK),
        Gene(5.0, 3, LINK),  # its source is asleep
    ]
    anatomy = Anatomy(2, 2, 1)
    expected = {2: {THRESHOLD: 0.5, 0: 3.0, 1: 3.0}, 4: {THRESHOLD: -1.0, 2: 4.0, 0: 0.25}}
    assert plain.decode(genome, anatomy) == expected
    assert unpack_networks(decode(pack([genome], anatomy))) == [expected]
    assert dormant_genes(pack([genome], anatomy))[0].nonzero()[0].tolist() == [2, 10, 11]


def test_the_samples_hold_every_irregularity():
    anatomy = Anatomy(3, 4, 1)
    seen = set()
    for genome in irregular(130, anatomy):
        blocks, network = plain.blocks(genome), plain.decode(genome, anatomy)
        links = [[genome[at].label for at in places[1:]] for places in blocks.values()]
        ends = [genome[(places[-1] + 1) % len(genome)].kind for places in blocks.values()]
        found = {
            "no block": not blocks,
            "no output": blocks and 7 not in blocks,
            "duplicate label": sum(gene.kind == START for gene in genome) > len(blocks),
            "duplicate link": any(len(set(sources)) < len(sources) for sources in links),
            "wraps": any(places[-1] < places[0] for places in blocks.values()),
            "no end marker": START in ends,
            "skip link": 0 in network.get(7, ()),
            "deep": any(3 in network[label] for label in verbal(network, anatomy)),
        }
        seen |= {name for name in found if found[name]}
    assert seen == found.keys()


@populations()
@samples
def test_decoding_equals_the_plain_version(agents, anatomy, sample):
    genomes = sample(agents, anatomy)
    expected = [plain.decode(genome, anatomy) for genome in genomes]
    networks = decode(pack(genomes, anatomy))
    assert unpack_networks(networks) == expected
    found = [(row.nonzero()[0] + anatomy.inputs).tolist() for row in verbal_nodes(networks)]
    assert found == [verbal(network, anatomy) for network in expected]


@pytest.mark.parametrize("agent", range(20))
def test_no_rotation_changes_a_network(agent):
    anatomy = Anatomy(3, 5, 2)
    genome = irregular(65, anatomy)[agent]
    turns = [plain.rotated(genome, by) for by in range(len(genome))]
    networks = unpack_networks(decode(pack(turns, anatomy)))
    assert networks == [networks[0]] * len(genome)


@populations()
@samples
def test_structure_equals_the_plain_version(agents, anatomy, sample):
    genomes = sample(agents, anatomy)
    networks = [plain.decode(genome, anatomy) for genome in genomes]
    nodes = [node for network in networks for node in network.values()]
    dormant, packed = [plain.dormant(genome) for genome in genomes], pack(genomes, anatomy)
    assert dormant_genes(packed).tolist() == dormant
    assert structure(packed, decode(packed)) == pytest.approx(
        {
            "hidden_nodes": np.mean([len(n.keys() - output_labels(anatomy)) for n in networks]),
            "verbal_nodes": np.mean([len(verbal(network, anatomy)) for network in networks]),
            "links": sum(len(node) - 1 for node in nodes) / agents,
            "dormant_share": np.mean(dormant),
            "weight_magnitude": np.mean([abs(w) for node in nodes for w in node.values()] or 0),
        },
        rel=1e-5,
    )


@populations()
def test_picking_copies_the_chosen_networks(agents, anatomy):
    networks = decode(pack(irregular(agents, anatomy), anatomy))
    chosen, everyone = np.random.default_rng(0).integers(agents, size=70), unpack_networks(networks)
    assert unpack_networks(pick(networks, chosen)) == [everyone[agent] for agent in chosen]


@populations()
@pytest.mark.parametrize("own_stimuli", [False, True])
def test_responses_equal_a_plain_forward_pass(agents, anatomy, own_stimuli):
    genomes, rng = irregular(agents, anatomy), np.random.default_rng(0)
    owners = agents if own_stimuli else 1
    values = rng.choice(np.float32([0, 0, 1, -0.7]), (owners, 3, anatomy.inputs))
    networks, stimuli = decode(pack(genomes, anatomy)), Stimuli(values, np.full(owners, 3))
    outputs, nets = respond(networks, stimuli), respond(networks, stimuli, linear=True)
    signals = respond(networks, stimuli, hidden=True)
    for agent, genome in enumerate(genomes):
        network = plain.decode(genome, anatomy)
        for step, stimulus in enumerate(values[agent % owners]):
            activity = activate(network, stimulus, anatomy)
            for output, label in enumerate(output_labels(anatomy)):
                assert abs(outputs[step, output, agent] - activity[label]) < 1e-5
                net = net_input(network.get(label, {}), activity)
                assert abs(nets[step, output, agent] - net) < 1e-5
            for label in verbal(network, anatomy):
                assert abs(signals[step, label - anatomy.inputs, agent] - activity[label]) < 1e-5


def test_the_sigmoid_is_within_its_stated_error():
    identity = pack([[Gene(0.0, 1, START), Gene(1.0, 0, LINK)]], Anatomy(1, 0, 1))
    x = np.float32([*np.linspace(-25, 25, 200_001), -3e38, -1e6, 1e-40, 1e6, 3e38])
    found = respond(decode(identity), shared(x[:, None]))[:, 0, 0]
    assert abs(found - (1 + np.tanh(x.astype(float) / 2)) / 2).max() < 1e-6
    assert found.min() >= 0
    assert found.max() <= 1


def network_settings(**changes):
    given = {"hidden": [4, 3], "dormant_nodes": 2, "dormant_links": 1, "initial_weight": 2.0}
    return NetworkSettings(**given | {"density": 1.0, "skip_links": False} | changes)


@pytest.mark.parametrize(
    ("changes", "sources"),
    [
        ({}, [{0, 1}] * 4 + [{2, 3, 4, 5}] * 3 + [{8, 9, 10}]),
        (
            {"skip_links": True},
            [{0, 1}] * 4 + [{*range(6)}] * 3 + [{*range(6), 8, 9, 10}],
        ),
        ({"hidden": []}, [{0, 1}]),
    ],
)
def test_founders_have_the_layers_asked_for(changes, sources):
    settings = network_settings(**changes)
    anatomy = Anatomy(2, settings.capacity, 1)
    genomes = founders(settings, anatomy, 3, 7)
    assert genomes.kinds.shape == (3, genome_length(settings, anatomy))
    for network in unpack_networks(decode(genomes)):
        assert [node.keys() - {THRESHOLD} for node in network.values()] == sources


def test_founders_are_sparse_and_uniform_as_asked():
    settings = network_settings(hidden=[8], density=0.5)
    genomes = founders(settings, Anatomy(6, 10, 1), 100, 7)
    networks = unpack_networks(decode(genomes))
    assert {tuple(len(node) - 1 for node in n.values()) for n in networks} == {(3,) * 8 + (4,)}
    assert len({tuple(network[6]) for network in networks}) > 15  # of 20 ways to pick 3 of 6
    values = genomes.values[genomes.kinds != END]
    assert np.quantile(values, [0, 0.25, 0.5, 0.75, 1]) == pytest.approx([-2, -1, 0, 1, 2], abs=0.1)


def test_one_marker_wakes_a_dormant_node_as_a_verbal_one():
    anatomy = Anatomy(2, 3, 1)
    [genome] = unpack(founders(network_settings(hidden=[1]), anatomy, 1, 7))
    assert verbal(plain.decode(genome, anatomy), anatomy) == [2]
    woken = [g._replace(kind=START) if g[1:] == (4, START_OFF) else g for g in genome]
    assert verbal_nodes(decode(pack([woken], anatomy)))[0].tolist() == [True, False, True, False]


@pytest.mark.parametrize(
    ("kinds", "labels", "values", "fault"),
    [
        ([[START, 1]], [[1, 0]], [[0, 0]], "unknown kind"),
        ([[START, LINK]], [[0, 0]], [[0, 0]], "label"),
        ([[START, LINK]], [[1, 2]], [[0, 0]], "label"),
        ([[START, LINK]], [[1, -1]], [[0, 0]], "label"),
        ([[START, LINK]], [[1, 0.5]], [[0, 0]], "label"),
        ([[START, LINK]], [[1, 0]], [[0, np.nan]], "finite"),
        ([[START, LINK]], [[1, 0]], [[0]], "same number"),
        ([], [], [], "same number"),
    ],
)
def test_genomes_from_outside_are_checked(kinds, labels, values, fault):
    with pytest.raises(ValueError, match=fault):
        check_genomes(kinds, labels, values, Anatomy(1, 0, 1))


def test_a_response_does_not_depend_on_the_stimuli_around_it():
    anatomy = Anatomy(6, 4, 7)
    networks = decode(pack(irregular(18, anatomy), anatomy))
    rows = np.random.default_rng(0).choice([0, 1, -0.7], (40, anatomy.inputs))
    alone = [respond(networks, shared(row[None]))[0] for row in rows]
    assert (respond(networks, shared(rows)) == alone).all()


def test_no_agents_give_no_responses():
    networks = pick(decode(pack(irregular(3, Anatomy(3, 5, 2)), Anatomy(3, 5, 2))), np.arange(0))
    stimuli = Stimuli(np.empty((0, 4, 3), np.float32), np.arange(0))
    assert respond(networks, stimuli).shape == (4, 2, 0)
