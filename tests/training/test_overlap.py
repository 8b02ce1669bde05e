"""Updates on another thread: with `overlap`, and for a separate critic."""

import threading

import numpy as np
import pytest

import drl_lib as drl
from drl_lib.networks.backend import Compiled
from drl_lib.training.loop import Training
from drl_lib.training.recipe import Budget, Recipe

REPLAY = {
    "hidden": 16,
    "envs": 8,
    "batch_size": 8,
    "learning_starts": 32,
    "updates_per_step": 1 / 8,
}
ROLLOUT = {"hidden": 16, "envs": 8, "batch_size": 32, "rollout": 4, "epochs": 1}
PONG = drl.Task("ALE/Pong-v5", screen="44x44", max_steps=9)
CASES = {
    "DQN": (drl.DQN(**REPLAY), "CartPole-v1"),
    "DRQN": (drl.DRQN(**REPLAY), "CartPole-v1"),
    "SAC": (drl.SAC(**REPLAY), "Pendulum-v1"),
    "PPO": (drl.PPO(**ROLLOUT), "CartPole-v1"),
    "PQN": (drl.PQN(**ROLLOUT, torso="small"), PONG),
}


def train(agent, task, steps=160, **options):
    return drl.train(agent, task, steps=steps, progress=False, **options)


def start_synchronously(compiled, *arrays):
    results = compiled(*arrays)
    return lambda: results


def assert_same_state(first, second):
    assert first.state.keys() == second.state.keys()
    for name in first.state:
        np.testing.assert_array_equal(first.state[name], second.state[name], name)


@pytest.mark.parametrize("name", CASES)
def test_the_result_does_not_depend_on_when_the_other_thread_runs(name, monkeypatch):
    agent, task = CASES[name][0].replace(overlap=True), CASES[name][1]
    concurrent = train(agent, task)
    assert len(concurrent.metrics) > 1
    monkeypatch.setattr(Compiled, "start", start_synchronously)
    assert_same_state(concurrent, train(agent, task))


def test_the_environments_step_while_an_update_is_in_progress(monkeypatch):
    start, events = Compiled.start, []

    def record_start(compiled, *arrays):
        wait = start(compiled, *arrays)
        events.append("start")
        return lambda: (events.append("wait"), wait())[1]

    monkeypatch.setattr(Compiled, "start", record_start)
    agent = drl.PPO(**ROLLOUT, overlap=True, shared=True)
    recipe = Recipe(agent=agent, task=drl.Task("CartPole-v1"))
    training = Training(recipe, [0], Budget(steps=96))
    step = training.envs.step
    training.envs.step = lambda actions: (events.append("step"), step(actions))[1]
    training.advance()
    rollout = ["step"] * 4
    assert events == [*rollout, "start", *[*rollout, "wait", "start"] * 2]


def test_an_update_takes_effect_when_the_next_one_starts():
    agent, task = CASES["PPO"]
    after_one_update = train(agent, task, steps=32)
    overlapped = train(agent.replace(overlap=True), task, steps=64)
    for name in "policy/weights", "critic/weights", "policy/moment_0", "policy/updates":
        np.testing.assert_allclose(overlapped.state[name], after_one_update.state[name], atol=1e-7)


def test_evaluations_and_checkpoints_do_not_alter_the_result(tmp_path):
    agent, task = CASES["DQN"][0].replace(overlap=True), "CartPole-v1"
    evaluation = drl.Evaluation(every=40, episodes=1)
    *_, paused = drl.train_live(
        agent, task, steps=160, every_steps=8, evaluation=evaluation, out=tmp_path
    )
    np.testing.assert_array_equal(
        paused.state["network/weights"], train(agent, task).state["network/weights"]
    )


def test_a_users_loss_is_traced_on_the_callers_thread_and_its_errors_are_raised():
    threads = []

    def fail(predicted, target):
        threads.append(threading.current_thread())
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        train(drl.DQN(**REPLAY, overlap=True, loss=fail), "CartPole-v1")
    assert threads == [threading.current_thread()]


def test_divergence_is_reported():
    agent = drl.DQN(**REPLAY, overlap=True, optimiser="sgd", learning_rate=1e20)
    with pytest.raises(FloatingPointError, match="diverged"):
        train(agent, "CartPole-v1")
