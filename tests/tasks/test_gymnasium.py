import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from tasks.own_samples import rows_of, stage

from tutee.errors import InputError
from tutee.model.activation import respond, shared
from tutee.tasks.gymnasium import task as episodes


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
    monkeypatch.setattr(episodes, "AT_ONCE", 7)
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
