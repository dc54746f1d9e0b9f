import numpy as np
import pytest
from plain import genome as plain
from plain.courses import learn_answers
from plain.genome import Gene
from plain.network import output_labels
from plain.samples import (
    assert_alike,
    assert_rate,
    irregular,
    pack,
    populations,
    unpack,
    unpack_networks,
)

from tutee.compiled.streams import shuffled
from tutee.model.activation import shared
from tutee.model.breeding import Variation, breed, reproduce, with_learning
from tutee.model.decoding import decode
from tutee.model.genome import (
    END,
    END_OFF,
    LINK,
    START,
    START_OFF,
    Anatomy,
    blank_genomes,
    founders,
    select,
)
from tutee.model.selection import SCHEMES, ranking
from tutee.model.settings import EvolutionSettings, LearningSettings, NetworkSettings

KEY = 50_000
ANATOMY = Anatomy(3, 6, 2)
NETWORK = NetworkSettings(
    hidden=[4], dormant_nodes=2, dormant_links=1, initial_weight=1.0, weight_bound=30.0
)


def evolution(**changes):
    given = {"selection": "random", "crossover": 0.0, "mutation": 0.0, "marker_mutation": 0.0}
    return EvolutionSettings(**given | {"elites": 0, "mutation_unit": "gene"} | changes)


def bred(agents, network=NETWORK, **changes):
    """Each child's first parent, the children, and their parents_of."""
    parents, fitness = founders(NETWORK, ANATOMY, agents, KEY), np.arange(agents, dtype=float)
    children, parents_of, _ = reproduce(parents, fitness, evolution(**changes), network, KEY + 16)
    return select(parents, parents_of[:, 0]), children, parents_of


def crossing_of(parents, mates, crossover):
    children = blank_genomes(len(mates), parents.kinds.shape[1], parents.anatomy)
    parents_of = np.empty((len(mates), 2), np.int64)
    families = mates, mates[:0], np.arange(len(mates))
    breed(parents, families, Variation(*crossover, 0.0, 0.0, 1.0, 0.0), KEY, children, parents_of)
    return unpack(children), parents_of.tolist()


def traceable(agents, anatomy):
    """Irregular genomes in which a gene's value tells whose it is and where it lies."""
    genomes = pack(irregular(agents, anatomy), anatomy)
    values = np.random.default_rng(0).permutation(genomes.values.size)
    genomes.values[:] = values.reshape(genomes.values.shape)
    return genomes


def stretch_of(child, donor):
    """{place in the child: place in the donor}, after checking that it is one arc of each."""
    places, length = {gene.value: at for at, gene in enumerate(donor)}, len(child)
    stretch = {at: places[gene.value] for at, gene in enumerate(child) if gene.value in places}
    assert sum((at + 1) % length not in stretch for at in stretch) == 1
    assert len({(there - here) % length for here, there in stretch.items()}) == 1
    return stretch


@populations(least=2)
@pytest.mark.parametrize("shifted", [False, True])
def test_crossover_swaps_one_stretch_and_repairs_links(agents, anatomy, shifted):
    packed, mates = traceable(agents, anatomy), np.arange(max(agents, 12) // 2 * 2) % agents
    children, parents_of = crossing_of(packed, mates, (1.0, shifted, False))
    parents, stretches, repairs = unpack(packed), [], 0
    for birth, (child, (parent, donor)) in enumerate(zip(children, parents_of, strict=True)):
        assert (parent, donor) == (mates[birth], mates[birth ^ 1])
        stretches.append(stretch_of(child, parents[donor]))
        assert child == plain.crossed(parents[parent], parents[donor], stretches[-1], anatomy)
        repairs += len({*child} - {*parents[parent], *parents[donor]})
    for one, other in zip(stretches[::2], stretches[1::2], strict=True):
        assert one == {there: here for here, there in other.items()}
    assert any(here != there for each in stretches for here, there in each.items()) == shifted
    assert repairs or agents < 10


def test_repair_takes_the_nearest_source_and_the_lower_on_a_tie():
    def genome(*hidden):
        starts = [Gene(0.0, label, START if label in hidden else START_OFF) for label in (1, 2, 3)]
        return [*starts, Gene(0.0, 4, START), Gene(1.0, 2, LINK)]

    parents, mates = pack([genome(1, 2, 3), genome(1, 3)], Anatomy(1, 3, 1)), np.arange(200) % 2
    children, _ = crossing_of(parents, mates, (1.0, False, True))
    # Without node 2, the first parent's link turns to node 1, and the second's stays silent.
    found = {(child[1].kind, child[4].label) for child in children}
    assert found == {(START, 2), (START_OFF, 1), (START_OFF, 2)}


def test_a_crossover_that_would_silence_an_output_is_called_off():
    packed, mates, outputs = traceable(130, ANATOMY), np.arange(130), {*output_labels(ANATOMY)}
    free, _ = crossing_of(packed, mates, (1.0, True, False))
    children, parents_of = crossing_of(packed, mates, (1.0, True, True))
    for birth, parent in enumerate(unpack(packed)):
        loses = outputs & plain.blocks(parent).keys() - plain.blocks(free[birth]).keys()
        expected = (parent, -1) if loses else (free[birth], birth ^ 1)
        assert (children[birth], parents_of[birth][1]) == expected
    assert 10 < sum(donor < 0 for _, donor in parents_of) < 120


@pytest.mark.parametrize("rate", [0.0, 0.6, 1.0])
def test_pairs_are_crossed_at_the_set_rate(rate):
    parents, children, parents_of = bred(4000, crossover=rate, crossover_points="same")
    crossed = parents_of[:, 1] >= 0
    assert_rate(crossed.sum() / 2, 2000, rate)
    changed = (children.values != parents.values).any(axis=1)
    assert not changed[~crossed].any()
    assert changed[crossed].sum() >= 0.99 * crossed.sum()


@pytest.mark.parametrize("rate", [0.0, 0.02, 1.0])
@pytest.mark.parametrize("unit", ["gene", "node", "offspring"])
def test_values_mutate_at_the_set_rate_for_each_unit(unit, rate):
    parents, children, _ = bred(10_000, mutation=rate, mutation_unit=unit)
    genes = np.count_nonzero(parents.kinds != END)
    units = {"gene": genes, "node": 10_000 * 8, "offspring": 10_000}[unit]
    assert_rate(np.count_nonzero(children.values != parents.values), genes, rate * units / genes)
    assert (children.kinds == parents.kinds).all()
    assert (children.labels == parents.labels).all()


def test_every_value_is_as_likely_to_mutate_by_up_to_twice_itself():
    parents, children, _ = bred(4000, mutation=0.25)
    changed = children.values != parents.values
    for count in changed.sum(axis=0)[parents.kinds[0] != END]:
        assert_rate(count, 4000, 0.25)
    change = children.values[changed] / parents.values[changed] - 1
    assert np.quantile(change, np.linspace(0, 1, 5)) == pytest.approx([-2, -1, 0, 1, 2], abs=0.04)


def test_mutation_stops_at_the_weight_bound():
    _, children, _ = bred(50, NETWORK.model_copy(update={"weight_bound": 1.5}), mutation=1.0)
    assert (children.values.min(), children.values.max()) == (-1.5, 1.5)


@pytest.mark.parametrize("rate", [0.01, 1.0])
@pytest.mark.parametrize("protect", [False, True])
def test_markers_flip_at_the_set_rate(rate, protect):
    parents, children, _ = bred(4000, marker_mutation=rate, protect_outputs=protect)
    output = (parents.kinds == START) & (parents.labels >= 9)
    for before, after in ((START, START_OFF), (START_OFF, START), (END, END_OFF)):
        markers = (parents.kinds == before) & ~output
        assert {*children.kinds[markers].tolist()} <= {before, after}
        assert_rate((children.kinds[markers] == after).sum(), markers.sum(), rate)
    assert_rate((children.kinds[output] != START).sum(), output.sum(), 0 if protect else rate)
    assert ((children.kinds == LINK) == (parents.kinds == LINK)).all()
    assert (children.values == parents.values).all()


@pytest.mark.parametrize(
    ("scheme", "fitness", "shares"),
    [
        ("tournament", [0.2, 0.9, 0.1, 0.5], [7, 37, 1, 19]),
        ("rank", [0.2, 0.9, 0.1, 0.5], [2, 4, 1, 3]),
        ("proportional", [0.2, 0.9, 0.0, 0.5], [2, 9, 0, 5]),
        ("proportional", [-3.0, -1.0, 1.0, -2.0], [0, 2, 4, 1]),
        ("random", [0.2, 0.9, 0.1, 0.5], [1, 1, 1, 1]),
        *((scheme, [0.0] * 4, [1, 1, 1, 1]) for scheme in SCHEMES),
    ],
)
def test_parents_are_drawn_as_the_scheme_says(scheme, fitness, shares):
    settings = evolution(tournament=3)
    drawn = [SCHEMES[scheme](np.array(fitness), 1, settings, 16 * key) for key in range(3000)]
    for count, share in zip(np.bincount(np.ravel(drawn), minlength=4), shares, strict=True):
        assert_rate(count, 3000, share / sum(shares))


@pytest.mark.parametrize(
    ("agents", "elites", "immigrants"), [(2, 2, 0), (2, 0, 2), (3, 1, 1), (51, 4, 10)]
)
def test_elites_pass_unchanged_and_immigrants_are_new(agents, elites, immigrants):
    parents, children, parents_of = bred(
        agents, mutation=1.0, elites=elites, selection="rank", immigrants=immigrants / agents
    )
    unchanged = (children.values == parents.values).all(axis=1)
    assert sorted(parents_of[unchanged, 0]) == list(range(agents - elites, agents))
    newcomers = children.values[parents_of[:, 0] < 0]
    assert len(newcomers) == immigrants
    assert not np.isin(newcomers[:, 0], founders(NETWORK, ANATOMY, agents, KEY).values).any()
    assert (abs(newcomers) <= 1).all()


def test_the_order_of_birth_says_nothing_of_descent():
    _, _, parents_of = bred(2000, crossover=1.0, elites=500)
    assert_rate((parents_of[:1000, 1] < 0).sum(), 1000, 0.25)
    assert (parents_of[1:] == parents_of[:-1, ::-1]).all(axis=1).sum() < 10


@populations()
def test_what_was_learned_can_be_written_into_genes(agents, anatomy):
    genomes = traceable(agents, anatomy)
    genomes.values[:] /= genomes.values.size
    # Thresholds lie far apart, so that learning cannot hand a label to a rival block.
    starts = genomes.kinds == START
    rivals = [[at for at, *_ in plain.blocks(genome).values()] for genome in unpack(genomes)]
    for agent, winners in enumerate(rivals):
        starts[agent, winners] = False
    genomes.values[starts] = 20
    before, answers = genomes.values.copy(), np.zeros((1, anatomy.outputs), np.float32)
    lesson = shared(np.ones((1, anatomy.inputs))), answers, LearningSettings(cycles=2, rate=0.5)
    learned, _ = learn_answers(decode(genomes), *lesson, KEY)
    written = with_learning(genomes, learned, 30.0)
    assert_alike(unpack_networks(decode(written)), unpack_networks(learned), 1e-5)
    assert (genomes.values == before).all()
    dormant = np.array([plain.dormant(genome) for genome in unpack(genomes)])
    assert (written.values[dormant] == before[dormant]).all()
    assert abs(with_learning(genomes, learned, 0.25).values).max() == 0.25


@pytest.mark.parametrize("control", [{"selection": "random"}, {"tournament": 1}])
def test_without_selection_the_elites_are_not_the_fittest(control):
    changes = {"selection": "tournament", "elites": 500} | control
    _, _, parents_of = bred(1000, crossover=0.0, **changes)
    assert_rate((parents_of[:, 0] >= 500).sum(), 1000, 0.5)


def test_elites_give_way_to_immigrants():
    _, _, parents_of = bred(10, selection="rank", elites=2, immigrants=0.9)
    assert sorted(parents_of[:, 0]) == [-1] * 9 + [9]


@pytest.mark.parametrize("agents", [1, 2, 3, 10, 16, 17, 100, 1000])
def test_a_ranking_is_a_stable_sort_of_a_shuffled_order(agents):
    fitness = np.random.default_rng(agents).integers(-3, agents // 2 + 1, agents) / 4
    expected = sorted(shuffled(KEY, agents).tolist(), key=lambda agent: -fitness[agent])
    assert ranking(fitness, KEY).tolist() == expected
    for count in {0, 1, 2, 7, agents // 2, agents - 1, agents} - {*range(agents + 1, 8)}:
        assert ranking(fitness, KEY, count).tolist() == expected[:count]
