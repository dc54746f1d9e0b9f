import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.classic_control import CartPoleEnv
from tasks.own_samples import job_of, rows_of, stage

import tutee
from tutee.errors import InputError
from tutee.model.activation import respond, shared
from tutee.simulation.advance import advance
from tutee.tasks.gymnasium import episodes
from tutee.tasks.gymnasium import task as gymnasium_task
from tutee.tasks.gymnasium.task import ObservationEncoder, action_decoder


def gym(**keys):
    return {"task": {"kind": "gymnasium", "steps": 40, **keys}}


def played_alone(env, act, seed):
    observation, total, over = env.reset(seed=int(seed))[0], 0.0, False
    while not over:
        observation, reward, *ends, _ = env.step(act(observation))
        total, over = total + reward, any(ends)
    return total


@pytest.mark.parametrize("reversed_", [False, True])
def test_returns_are_those_of_a_plain_loop_with_the_longer_pole(reversed_, monkeypatch):
    monkeypatch.setattr(gymnasium_task, "AT_ONCE", 7)
    task, networks, world = stage(gym(parameters={"length": 1, "masspole": 0.5}), reversed_)
    env = gymnasium.make("CartPole-v1", max_episode_steps=40)
    vars(env.unwrapped).update(length=1, masspole=0.5, polemass_length=0.5, total_mass=1.5)
    scale = [unit["scale"] for unit in task.encoding()["inputs"]]
    assert scale == pytest.approx([4.8, 1, 0.41887903, 1])
    for agent, fitness in enumerate(task.assess(networks, world, 9).fitness):

        def act(observation, agent=agent):
            outputs = respond(networks, shared(observation[None] / scale), linear=True)
            return int(outputs[0, :, agent].argmax()) ^ reversed_

        seeds = np.random.default_rng(9).integers(2**31, size=3)
        assert fitness == np.mean([played_alone(env, act, seed) for seed in seeds])


def test_box_actions_span_their_bounds():
    task, networks, world = stage(gym(id="Pendulum-v1", episodes=1, parameters={"g": 3.0}))
    env = gymnasium.make("Pendulum-v1", max_episode_steps=40, g=3.0)

    def act(observation):
        return respond(networks, shared(observation[None] / [1, 1, 8]))[0, :, 4] * 4 - 2

    expected = played_alone(env, act, np.random.default_rng(9).integers(2**31, size=1)[0])
    assert task.assess(networks, world, 9).fitness[4] == pytest.approx(expected, rel=1e-4)


def test_parameters_change_on_schedule():
    steady = rows_of(gym(steps=500), 3)
    changed = rows_of(gym(steps=500) | {"schedule.2.task.parameters.length": 3.0}, 3)
    assert steady["chance"][0] == pytest.approx(22, abs=4)
    assert changed["change"].tolist() == [False, False, True]
    assert (changed["fitness_mean"] == steady["fitness_mean"]).tolist() == [True, True, False]
    assert changed["chance"][2] > 1.5 * steady["chance"][2]


@pytest.mark.parametrize("reference", [CartPoleEnv, "gymnasium.envs:CartPole-v1"])
def test_a_class_or_a_module_can_supply_the_environment(reference):
    own, registered = rows_of(gym(id=reference)), rows_of(gym())
    assert np.array_equal(own["fitness_mean"], registered["fitness_mean"])


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (gym() | {"schedule.99.task.parameters.lenght": 1.0}, "did you mean 'length'"),
        (gym(parameters={"polemass_length": 1.0}), "follows from others"),
        (gym(parameters={"length": "long"}), "must be a number"),
        (gym(parameters={"gravity": 1e30}), "observations must be finite"),
        (gym(id="CartPol-v1"), "CartPole"),
        (gym(id="FrozenLake-v1") | {"schedule.9.task.parameters.map_name": "8x8"}, "cannot change"),
        (gym() | {"learning.cycles": 1}, "needs right answers"),
    ],
)
def test_bad_settings_are_refused_at_once(study, message):
    with pytest.raises(InputError, match=message):
        rows_of(study, 1)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(InputError, match=r"tutee\[gymnasium\]"):
        stage(gym())


class Corridor(gymnasium.Env):
    """Gives `reward` at each of `length` steps, whatever the action."""

    observation_space, action_space = spaces.Box(0, 100), spaces.Discrete(2)
    length, reward = 10, 1.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        assert action in self.action_space
        self.time += 1
        return np.float32([self.time]), self.reward, self.time >= self.length, False, {}


@pytest.fixture
def register(monkeypatch):
    def register(entry_point):
        spec = gymnasium.envs.registration.EnvSpec("Mine-v0", entry_point)
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
        return gym(id=spec.id)

    return register


SCRIPT = """
import gymnasium, tutee
from gymnasium.envs.registration import WrapperSpec

class Env(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def __init__(self, **kwargs):
        self.prize = kwargs.get("prize", 1)
    def reset(self, *, seed=None, options=None):
        return 0, {}
    def step(self, action):
        return 0, self.prize, True, False, {}

class Doubled(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 2 * reward

doubled = WrapperSpec("Doubled", "__main__:Doubled", {})
gymnasium.register("A-v0", Env)
gymnasium.register("B-v0", lambda: Env(prize=2))
gymnasium.register("C-v0", "__main__:Env", kwargs={"prize": 3})
gymnasium.register("D-v0", Env, kwargs={"prize": 2}, additional_wrappers=(doubled,))
arms = {name: {"task.id": f"{name}-v0"} for name in "ABCD"} | {"E": {"task.id": "__main__:Env"}}
small = {"replicates": 1, "generations": 1, "population.size": 4}
study = tutee.load({"task.kind": "gymnasium", "arms": arms, **small})
rows = tutee.run(study, workers=2).generations
assert rows["fitness_mean"].to_list() == rows["chance"].to_list() == [1, 2, 3, 4, 1], rows
assert tutee.Run(study, arm="D").step().champion.fitness == 4
assert ["same score" in problem for problem in tutee.check_task(study)] == [True]
"""


def test_environments_registered_in_a_script_reach_two_workers(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


class Gets(Corridor):
    def __init__(self, **kwargs):
        self.length = 5 * kwargs.get("size", 2)


class Indexes(Corridor):
    def __init__(self, **options):
        self.length = 5 * options["size"]


class Named(Corridor):
    def __init__(self, size=2):
        self.length = 5 * size


class Forwards(Named):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)


class Pops(Corridor):
    def __init__(self, **kwargs):
        self.length = 5 * kwargs.pop("size", 2)
        super().__init__(**kwargs)


def computes_the_name(suffix="ze", **kwargs):
    return Named(kwargs.get("si" + suffix, 2))


def iterates(**kwargs):
    return Named(sum(kwargs.values()))


@pytest.mark.parametrize("constructor", [Named, Forwards, Pops])
def test_parameters_reach_the_constructor_or_an_attribute_or_are_refused(constructor):
    def fitness(**parameters):
        return rows_of(gym(id=constructor, steps=99, parameters=parameters), 1)["fitness_mean"]

    assert fitness(size=10) == [50]
    assert fitness(size=10, reward=2) == [100]
    with pytest.raises(InputError, match="unknown parameter 'rewad'; did you mean 'reward'"):
        fitness(size=10, rewad=2)


@pytest.mark.parametrize("constructor", [Gets, Indexes, computes_the_name, iterates])
def test_a_constructor_that_accepts_any_keyword_gets_them_all(constructor):
    assert rows_of(gym(id=constructor, steps=99, parameters={"size": 10}), 1)["chance"] == [50]


def test_an_attribute_may_be_a_numpy_number():
    env = type("Env", (Corridor,), {"reward": np.float32(1), "length": np.int64(10)})
    assert rows_of(gym(id=env, parameters={"reward": 2, "length": 4}), 1)["fitness_mean"] == [8]


def test_a_subclass_of_cartpole_that_forwards_keywords_keeps_its_attributes():
    class Pole(CartPoleEnv):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)

    parameters = {"length": 2.0, "sutton_barto_reward": True}
    own, registered = (rows_of(gym(id=id_, parameters=parameters)) for id_ in (Pole, "CartPole-v1"))
    assert own["fitness_mean"].tolist() == registered["fitness_mean"].tolist()
    assert -1 <= own["fitness_mean"][0] < 0


@pytest.mark.parametrize(
    "parameters", [{}, {"kinematics_integrator": "semi-implicit", "x_threshold": 0.3, "tau": 0.01}]
)
def test_vector_cartpole_gives_the_same_run_as_single_ones(parameters, monkeypatch):
    class Single(CartPoleEnv):
        pass

    keys, change = {"steps": 120, "parameters": parameters}, {"environment.at": [6]}
    single = rows_of(gym(id=Single, **keys) | change, 8)
    monkeypatch.delattr(episodes.EpisodeRunner, "_play_separately")
    for name, column in rows_of(gym(**keys) | change, 8).items():
        assert np.array_equal(column, single[name], equal_nan=True), name


@pytest.fixture
def tracked(register):
    """A study, and each environment that it makes."""
    made = []

    class Tracked(Corridor):
        def __init__(self, fail_at=0, actions=2):
            self.fail_at, self.closed, self.threads = fail_at, 0, set()
            self.action_space = spaces.Discrete(actions) if actions else spaces.Text(3)
            made.append(self)

        def step(self, action):
            self.threads.add(threading.get_ident())
            assert not self.closed
            if self.time + 1 == self.fail_at:
                raise RuntimeError("broken")
            return super().step(action)

        def close(self):
            self.closed += 1

    return register(Tracked), made


@pytest.mark.parametrize("reuse", [False, True])
def test_environments_are_closed_once_and_belong_to_one_run(tracked, reuse):
    study, made = tracked
    study |= {"task.reuse": reuse, "schedule.1.task.parameters.length": 3}
    with ThreadPoolExecutor(2) as executor:
        first, second = executor.map(rows_of, [study, study])
    assert first["fitness_mean"].tolist() == second["fitness_mean"].tolist() == [10, 3, 3]
    assert {env.closed for env in made} == {1}
    assert max(len(env.threads) for env in made) == 1
    # With reuse: for two runs and two lengths, one to read the spaces and 12 * 3 to play in.
    assert (len(made) == 2 * 2 * 37) == reuse


@pytest.mark.parametrize("reuse", [False, True])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"task.parameters.fail_at": 4}, "broken"),
        ({"schedule.1.task.parameters.fail_at": 4}, "broken"),
        ({"task.parameters.lenght": 4}, "did you mean"),
        ({"task.parameters.actions": 0}, "its actions are Text"),
        ({"schedule.1.task.parameters.actions": 3}, "cannot change"),
    ],
)
def test_environments_are_closed_after_an_error(tracked, reuse, change, message):
    study, made = tracked
    with pytest.raises(InputError, match=message):
        rows_of(study | change | {"task.reuse": reuse})
    assert {env.closed for env in made} == {1}


def test_a_whole_study_leaves_no_environment_open(tracked):
    study, made = tracked
    study = tutee.load(study | {"replicates": 2, "generations": 2, "population.size": 4})
    tutee.run(study, workers=1)
    tutee.check_task(study)
    assert {env.closed for env in made} == {1}


def test_state_that_survives_reset_affects_no_other_episode():
    class Wearing(Corridor):
        def step(self, action):
            self.reward /= 2
            return super().step(action)

    job, state, expected = job_of(gym(id=Wearing)), None, 1 - 2**-10
    assert advance(job, None, 3).tables["generations"]["fitness_mean"].tolist() == [expected] * 3
    for until in (1, 2, 3):
        state, tables, _ = advance(job, state, until)
        assert tables["generations"]["fitness_mean"] == tables["generations"]["chance"] == expected


def test_chance_follows_an_environment_that_was_edited(register, tmp_path):
    file = tmp_path / "reward"

    class FromFile(Corridor):
        def __init__(self):
            self.reward = float(file.read_text())

    for reward in (1, 2):
        edited = type("Edited", (Corridor,), {"reward": reward})
        assert rows_of(register(edited), 1)["chance"] == [10 * reward]
        assert rows_of(register(lambda size=reward: Named(size)), 1)["chance"] == [5 * reward]
        file.write_text(str(reward))
        assert rows_of(register(FromFile), 1)["chance"] == [10 * reward]


def test_chance_follows_a_change_in_a_rare_reward():
    prize = [1]

    class Lottery(Corridor):
        def reset(self, *, seed=None, options=None):
            self.length, self.reward = 1, prize[0] * (seed == 1000)
            return super().reset(seed=seed)

    for prize[0] in (1, 2):
        task, _, world = stage(gym(id=Lottery, reuse=True))
        assert task.chance(world) == prize[0] / episodes.MAX_RANDOM_EPISODES


def test_chance_is_estimated_once_for_all_pieces_of_a_run(register, monkeypatch):
    calls, estimate = [], episodes._sample
    monkeypatch.setattr(episodes, "_sample", lambda play: calls.append(1) or estimate(play))
    episodes._kept_episodes.cache_clear()
    job, state = job_of(register(lambda: Named(1))), None
    for until in (1, 2, 3):
        state = advance(job, state, until).state
    assert len(calls) == 1


def test_chance_on_frozen_lake_is_near_its_exact_value():
    transitions, value = gymnasium.make("FrozenLake-v1").unwrapped.P, np.zeros(16)
    for _ in range(100):
        value = [
            sum(
                probability / 4 * (reward + (0 if ended else value[following]))
                for outcomes in transitions[state].values()
                for probability, following, reward, ended in outcomes
            )
            for state in range(16)
        ]
    assert value[0] == pytest.approx(0.01394, abs=1e-5)
    task, _, world = stage(gym(id="FrozenLake-v1", steps=0))
    assert task.chance(world) == pytest.approx(value[0], abs=0.004)


def test_random_actions_are_independent_of_the_environments_random_numbers():
    class Guess(Corridor):
        def step(self, action):
            return np.zeros(1), action == self.np_random.integers(2), True, False, {}

    task, _, world = stage(gym(id=Guess))
    assert task.chance(world) == pytest.approx(0.5, abs=0.03)


def test_boxes_are_scaled_at_any_depth():
    inner = spaces.Tuple([spaces.Discrete(2), spaces.Dict(z=spaces.Box(-4, 0, (1, 2)))])
    half_open = spaces.Box(np.float32([0, 0]), np.float32([1000, np.inf]))
    space = spaces.Dict([("b", half_open), ("a", inner), ("c", spaces.MultiBinary(2))])
    observation = {"a": (1, {"z": [[-4, -1]]}), "b": [750, 7], "c": [0, 1]}
    inputs = ObservationEncoder.of(space).inputs([observation])
    assert inputs.tolist() == [[0.5, 7, 0, 1, -1, 0.5, 0, 1]]


def test_saved_agents_keep_their_scaling():
    task, networks, world = stage(gym(id=Corridor))
    saved = task.for_saved({"inputs": [{"centre": 1, "scale": 2}]})
    assert task.experience(networks, world, 0).values[0, 15] == pytest.approx(-0.9)
    assert saved.experience(networks, world, 0).values[0, 15] == 2


@pytest.mark.parametrize(
    ("space", "outputs", "plain", "mirrored"),
    [
        (spaces.Discrete(3, start=-1), [5, 0, 1], -1, 1),
        (spaces.MultiDiscrete([2, 3]), [0, 1, 9, 2, 3], [1, 0], [0, 2]),
        (
            spaces.MultiDiscrete([[2, 3], [1, 2]], np.int8, start=[[-1, 5], [7, 0]]),
            [0, 1, 9, 2, 3, 0, 4, 3],
            [[0, 5], [7, 0]],
            [[-1, 7], [7, 1]],
        ),
        (spaces.MultiBinary(3), [1, -1, 2], [1, 0, 1], [0, 1, 0]),
        (spaces.MultiBinary([2, 2]), [1, -1, 2, 3], [[1, 0], [1, 1]], [[0, 1], [0, 0]]),
    ],
)
def test_discrete_actions_and_their_mirror(space, outputs, plain, mirrored):
    actions = action_decoder(space).actions(np.float32([outputs] * 2), np.array([False, True]))
    assert np.array(actions).tolist() == [plain, mirrored]
    env = type("Env", (Corridor,), {"action_space": space})
    assert rows_of(gym(id=env) | {"environment.at": [1]}, 2)["fitness_mean"].tolist() == [10, 10]
