import numpy as np
import pytest
from plain import network as plain
from plain.courses import learn_answers, teach
from plain.genome import THRESHOLD, Gene
from plain.samples import assert_alike, assert_rate, irregular, pack, populations, unpack_networks

from tutee.model.activation import Stimuli, shared
from tutee.model.decoding import decode
from tutee.model.genome import LINK, START, START_OFF, Anatomy, founders
from tutee.model.network import units_of
from tutee.model.settings import CultureSettings, LearningSettings, NetworkSettings
from tutee.model.teaching import CHOICES, assign_pupils, assign_to_parents
from tutee.model.topology import NOBODY

KEY = 12345
errors = pytest.mark.parametrize("error", ["cross-entropy", "squared"])
imitations = pytest.mark.parametrize(
    ("imitate", "match"),
    [
        ("verbal", "label"),
        ("verbal", "order"),
        ("outputs", "label"),
        ("both", "label"),
        ("both", "order"),
    ],
)


def culture(**changes):
    given = {"cycles": 1, "cycle": "pass", "rate": 1.0, "noise": 0.0, "error": "cross-entropy"}
    return CultureSettings(**given | {"imitate": "both", "match": "label"} | changes)


def networks_of(agents, anatomy, seed=0):
    return decode(pack(irregular(agents, anatomy, seed), anatomy))


def targets_for(pupil, teacher, stimulus, anatomy, settings):
    said = plain.activate(teacher, stimulus, anatomy)
    pairs = plain.imitated(pupil, teacher, anatomy, settings.imitate, settings.match)
    return {own: said[other] for own, other in pairs.items()}


def descended(network, *problem):
    """The network less the gradient of the error, found by central differences."""

    def slope(label, source):
        low, high = (
            plain.error(network | {label: network[label] | {source: weight}}, *problem)
            for weight in (network[label][source] - 1e-5, network[label][source] + 1e-5)
        )
        return (high - low) / 2e-5

    return {
        label: {source: weight - slope(label, source) for source, weight in node.items()}
        for label, node in network.items()
    }


@pytest.mark.parametrize(
    "changes",
    [
        {"activations": ["clipped", "relu", "linear"]},
        {"activations": ["linear", "sigmoid", "clipped"], "plastic_thresholds": False},
        {"activations": ["relu", "linear", "sigmoid"], "plastic_layers": [1, 3]},
        {"activations": ["sigmoid", "clipped", "relu"], "plastic_layers": [2]},
        {"plastic_layers": [3], "plastic_thresholds": False},
        {"plastic_layers": [1]},
    ],
)
@pytest.mark.parametrize("skip_links", [False, True])
def test_only_what_is_plastic_follows_the_gradient_under_any_activation(changes, skip_links):
    shape = {"hidden": [3, 2], "dormant_nodes": 1, "skip_links": skip_links, "initial_weight": 1}
    network, anatomy = NetworkSettings(**shape, **changes), Anatomy(3, 7, 2)
    kinds, stimulus = plain.kinds_of(network, anatomy), np.array([1, 0, -0.5])
    pupils, teachers = (
        decode(founders(network, anatomy, 18, key), units_of(network, 2)) for key in (1, 2)
    )
    settings = culture(error="squared")
    taught, _ = teach(pupils, teachers, shared(stimulus[None]), np.arange(18), settings, KEY)
    expected = []
    for pupil, teacher in zip(unpack_networks(pupils), unpack_networks(teachers), strict=True):
        said = plain.activate(teacher, stimulus, anatomy, kinds)
        targets = {
            own: said[own] for own in plain.imitated(pupil, teacher, anatomy, "both", "label")
        }
        moved = descended(pupil, stimulus, targets, anatomy, "squared", kinds)
        for label, node in pupil.items():
            moved[label] |= {s: w for s, w in node.items() if not kinds[label].learns(s)}
        expected.append(moved)
    assert abs(taught.weights - pupils.weights).max() > 0.01
    assert_alike(unpack_networks(taught), expected, 1e-4)


@errors
@imitations
def test_a_step_follows_the_gradient_from_finite_differences(error, imitate, match):
    anatomy, stimulus = Anatomy(3, 5, 2), np.array([1, 0, -0.5])
    pupils, teachers = networks_of(24, anatomy), networks_of(24, anatomy, seed=1)
    settings = culture(error=error, imitate=imitate, match=match)
    taught, _ = teach(pupils, teachers, shared(stimulus[None]), np.arange(24), settings, KEY)
    expected = []
    for pupil, teacher in zip(unpack_networks(pupils), unpack_networks(teachers), strict=True):
        targets = targets_for(pupil, teacher, stimulus, anatomy, settings)
        expected.append(descended(pupil, stimulus, targets, anatomy, error))
    assert abs(taught.weights - pupils.weights).max() > 0.05
    assert_alike(unpack_networks(taught), expected, 1e-5)


def check_lessons(agents, anatomy, settings, lengths):
    """Teachers each have stimuli of their own, and some pupils have no teacher."""
    rng, longest = np.random.default_rng(agents), max(lengths)
    pupils, teachers = networks_of(agents, anatomy), networks_of(len(lengths), anatomy, seed=1)
    values = rng.choice(np.float32([0, 0, 1, -0.7]), (len(lengths), longest, anatomy.inputs))
    teacher_of = rng.integers(NOBODY, len(lengths), size=agents)
    teacher_of[0] = 0
    check_against_plain(pupils, teachers, Stimuli(values, np.array(lengths)), teacher_of, settings)


def check_against_plain(pupils, teachers, stimuli, teacher_of, settings):
    (values, lengths), anatomy = stimuli, pupils.anatomy
    taught, steps = teach(pupils, teachers, stimuli, teacher_of, settings, KEY)

    expected, elders = [], unpack_networks(teachers)
    for pupil, teacher in zip(unpack_networks(pupils), teacher_of, strict=True):
        length = 0 if teacher == NOBODY else lengths[teacher]
        quota = settings.cycles * (length if settings.cycle == "pass" else 1)
        for stimulus in values[teacher, plain.lesson_order(length, quota, KEY)]:
            targets = targets_for(pupil, elders[teacher], stimulus, anatomy, settings)
            pupil = plain.backpropagate(
                pupil, stimulus, targets, anatomy, settings.error, settings.rate
            )
            steps -= 1
        expected.append(pupil)
    assert steps == 0
    assert_alike(unpack_networks(taught), expected, 1e-4)


@populations()
@pytest.mark.parametrize("cycle", ["pass", "stimulus"])
def test_lessons_of_unlike_lengths_equal_the_plain_version(agents, anatomy, cycle):
    check_lessons(agents, anatomy, culture(cycles=3, cycle=cycle, rate=0.1), [4, 1, 0, 2])


@errors
@imitations
def test_every_way_to_imitate_equals_the_plain_version(error, imitate, match):
    settings = culture(cycles=2, rate=0.5, error=error, imitate=imitate, match=match)
    check_lessons(65, Anatomy(3, 5, 2), settings, [3, 2] * 35)


@pytest.mark.parametrize("imitate", ["verbal", "outputs"])
@pytest.mark.parametrize("inputs", [18, 61, 84])
def test_lessons_of_boards_that_are_mostly_ones_equal_the_plain_version(inputs, imitate):
    """Classes begin in the middle of cohorts, and some pupils lack a node that the rest have."""
    rng, anatomy = np.random.default_rng(inputs), Anatomy(inputs, 6, 1)
    network = NetworkSettings(hidden=[5], dormant_nodes=1, initial_weight=0.3)
    genomes = founders(network, anatomy, 40, 1)
    genomes.kinds[::7, 0] = START_OFF
    pupils, teachers = decode(genomes), decode(founders(network, anatomy, 4, 2))
    stimuli = Stimuli(rng.choice(np.float32([1] * 6 + [0]), (4, 6, inputs)), np.array([6, 3, 5, 6]))
    settings = culture(cycles=2, rate=0.05, imitate=imitate)
    check_against_plain(pupils, teachers, stimuli, np.arange(40) // 10, settings)


@errors
def test_practice_descends_toward_the_right_answers(error):
    anatomy, rng = Anatomy(3, 5, 2), np.random.default_rng(0)
    patterns, answers = rng.random((4, 3), np.float32), rng.random((4, 2), np.float32)
    agents, settings = networks_of(65, anatomy), LearningSettings(cycles=2, rate=0.5, error=error)
    learned, steps = learn_answers(agents, shared(patterns), answers, settings, KEY)
    expected = unpack_networks(agents)
    for step in plain.lesson_order(4, 8, KEY):
        targets = dict(zip(plain.output_labels(anatomy), answers[step].tolist(), strict=True))
        lesson = patterns[step], targets, anatomy, error, 0.5
        expected = [plain.backpropagate(network, *lesson) for network in expected]
    assert steps == 65 * 8
    assert_alike(unpack_networks(learned), expected, 1e-4)


def test_a_passed_back_error_is_capped():
    """Both nodes answer 0.5, so the error passed back would be 0.5 * 10,000 * 0.25."""
    genome = [Gene(0.0, 1, START), Gene(5000.0, 2, START), Gene(10_000.0, 1, LINK)]
    settings = LearningSettings(cycles=1, rate=1.0, error="cross-entropy")
    lesson = shared(np.zeros((1, 1))), np.ones((1, 1), np.float32), settings
    learned, _ = learn_answers(decode(pack([genome], Anatomy(1, 1, 1))), *lesson, KEY)
    assert unpack_networks(learned) == [
        {1: {THRESHOLD: -1000}, 2: {THRESHOLD: 4999.5, 1: 10_000.25}}
    ]


def test_teaching_leaves_teachers_and_innate_networks_alone():
    pupils, teachers = networks_of(65, Anatomy(3, 5, 2)), networks_of(3, Anatomy(3, 5, 2), seed=1)
    before = unpack_networks(pupils), unpack_networks(teachers)
    settings = culture(imitate="verbal")
    taught, _ = teach(pupils, teachers, shared(np.eye(3)), np.arange(65) % 3, settings, KEY)
    assert (unpack_networks(pupils), unpack_networks(teachers)) == before
    assert (taught.weights[:, :, :5] != pupils.weights[:, :, :5]).any()
    assert (taught.weights[:, :, 5:] == pupils.weights[:, :, 5:]).all()


def heard(pupils, signals, key, **changes):
    """[pupil, stimulus]: the targets that pupils are given when a teacher says `signals`.

    Each stimulus lights one input, and at so low a rate its weight grows by rate * (target - 0.5).
    """
    count, rate = len(signals), 1e-6
    anatomy, logits = Anatomy(count, 0, 1), np.log(signals / (1 - signals))
    teacher = [Gene(0.0, count, START), *(Gene(w, k, LINK) for k, w in enumerate(logits))]
    blank = [gene._replace(value=0.0) for gene in teacher]
    taught, _ = teach(
        decode(pack([blank] * pupils, anatomy)),
        decode(pack([teacher], anatomy)),
        shared(np.eye(count)),
        np.zeros(pupils, np.int64),
        culture(rate=rate, **changes),
        key,
    )
    weights = [network[count] for network in unpack_networks(taught)]
    return np.array([[node[k] for k in node if k != THRESHOLD] for node in weights]) / rate + 0.5


@pytest.mark.parametrize("chance", [0.0, 0.02, 0.5, 1.0])
def test_noise_enters_exchanges_at_the_set_rate(chance):
    noise = heard(640, np.full(40, 0.5), KEY, noise=chance, noise_size=0.4) - 0.5
    noisy, chance = abs(noise) > 1e-4, chance * (1 - 1e-4 / 0.4)  # the least noise cannot be seen
    assert_rate(noisy.sum(), noisy.size, chance)
    assert_rate((noisy[1:] & noisy[:-1])[::2].sum(), noisy.size // 2, chance**2)
    assert_rate((noisy[:-16] & noisy[16:])[::32].sum(), 20 * 40, chance**2)


def test_noise_is_uniform_and_keeps_signals_in_range():
    noise = heard(640, np.full(40, 0.5), KEY, noise=1.0, noise_size=0.4) - 0.5
    assert np.quantile(noise, np.linspace(0, 1, 5)) == pytest.approx(
        np.linspace(-0.4, 0.4, 5), abs=0.015
    )
    assert abs(np.corrcoef(noise[:-1].ravel(), noise[1:].ravel())[0, 1]) < 0.1
    loud = heard(64, np.full(40, 0.9), KEY, noise=1.0, noise_size=1.0)
    assert (loud.min(), loud.max()) == pytest.approx((0, 1), abs=1e-3)


def test_shuffling_gives_the_same_signals_to_other_stimuli():
    signals = np.linspace(0.1, 0.9, 20)
    assert heard(1, signals, KEY)[0] == pytest.approx(signals, abs=1e-3)
    [shuffled] = heard(1, signals, KEY, shuffled=True)
    assert np.sort(shuffled) == pytest.approx(signals, abs=1e-3)
    assert (abs(shuffled - signals) > 0.01).sum() > 14


def test_shuffling_stays_within_each_teachers_own_lesson():
    anatomy = Anatomy(3, 5, 2)
    pupils, teachers = networks_of(65, anatomy), networks_of(3, anatomy, seed=1)
    values = np.zeros((3, 6, 3), np.float32)
    values[0, :2], values[1, :1], values[2] = 1, -1, 0.5
    lesson = teachers, Stimuli(values, np.array([2, 1, 6])), np.arange(65) % 3
    straight, shuffled = (teach(pupils, *lesson, culture(shuffled=s), KEY) for s in (False, True))
    assert (straight[0].weights == shuffled[0].weights).all()


@pytest.mark.parametrize(
    ("agents", "share", "teachers"),
    [(2, 0.1, 1), (3, 1.0, 3), (51, 0.1, 5), (100, 0.1, 10), (100, 0.066, 7)],
)
def test_the_fittest_get_equal_shares_of_the_pupils(agents, share, teachers):
    fitness = np.random.default_rng(0).random(agents)
    classes = assign_pupils(fitness, range(agents), share, CHOICES["fittest"], KEY)
    assert classes.teachers.tolist() == (-fitness).argsort()[:teachers].tolist()
    assert np.ptp(np.bincount(classes.teacher_of.ravel(), minlength=teachers)) <= 1


@pytest.mark.parametrize(
    ("choice", "fitness"), [("random", np.arange(5.0)), ("fittest", np.ones(5))]
)
def test_random_teachers_and_tied_ones_are_drawn_evenly(choice, fitness):
    drawn = np.array([CHOICES[choice](fitness, 2, key) for key in range(2000)])
    assert (drawn[:, 0] != drawn[:, 1]).all()
    for count in np.bincount(drawn.ravel(), minlength=5):
        assert_rate(count, 2000, 0.4)


def test_parents_teach_their_own_children():
    assignment = assign_to_parents(np.array([3, -1, 2, 3]), np.array([1, 2, 2, 0]))
    expected = [[3, NOBODY], [NOBODY, NOBODY], [2, 2], [NOBODY, NOBODY]]
    assert assignment.agents()[:, :, 0].tolist() == expected
