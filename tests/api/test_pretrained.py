import json

import numpy as np
import pytest
from typer.testing import CliRunner

import drl_lib as drl
from drl_lib.api.pretrained import load_quantized, save_quantized
from drl_lib.cli import app
from drl_lib.course import atari_scores, shipping
from drl_lib.training.recipe import Budget

GAMES = "alien", "breakout", "pong", "seaquest"


def test_the_atari_agents_and_the_runner_ship():
    assert set(drl.pretrained_steps()) == {*GAMES, "halfcheetah"}


@pytest.mark.parametrize("name", GAMES)
def test_each_is_a_run_of_its_preset_with_its_curve_checkpoints_and_scores(name):
    preset, earlier = shipping.PLANS[name]
    (agent, task, budget), checkpoints = drl.preset(preset), drl.pretrained_steps()[name]
    assert checkpoints == [*earlier, budget.steps]
    ends = drl.pretrained(name).history["step"]
    assert 0.95 * budget.steps < ends.max() <= budget.steps
    for steps in checkpoints:
        run = drl.pretrained(name, steps)
        # A long preset begins as its fast one does.
        schedules = {"learning_rate": agent.learning_rate, "epsilon": agent.epsilon}
        so_far = np.arange(0, steps, 1000)
        for setting, schedule in schedules.items():
            np.testing.assert_allclose(getattr(run.agent, setting)(so_far, 0), schedule(so_far, 0))
        if run.agent.gamble_below != agent.gamble_below:
            assert run.agent.gamble_below is None and agent.gamble_below(so_far, 0).max() <= -1
        assert run.agent.replace(**schedules, gamble_below=agent.gamble_below) == agent
        assert (run.task, run.steps) == (task, steps)
        assert run.history["step"].tolist() == ends[ends <= steps].tolist()
    scores = atari_scores.measured(name)
    assert list(scores) == [0, *checkpoints] and len(scores[budget.steps]) == shipping.GAMES
    assert scores[budget.steps].mean() > scores[0].mean() + 2 * scores[0].std()


def test_the_manual_gives_the_stored_scores(repository):
    page = (repository / "book/manual/benchmarks.md").read_text(encoding="utf-8")
    for game, row in atari_scores.score_table().iterrows():
        figures = f"{row['Its steps']} | {row['Random play']} | **{row['Stored agent']}**"
        [line] = [each for each in page.splitlines() if each.startswith(f"| `{game.lower()}` |")]
        assert figures in line and f"| **{row['With no-op starts']}**" in line.split(figures)[1]


def test_no_op_starts_are_scored_on_the_runs_own_task(tmp_path, monkeypatch):
    run, tasks = drl.pretrained("pong"), []

    def record_task(run, episodes, seed, task):
        tasks.append(task)
        return np.arange(episodes)

    monkeypatch.setattr(type(run), "evaluate", record_task)
    shipping.score_with_noop_starts(run, tmp_path)
    assert tasks == [run.task.replace(options={"noop_max": 30})]
    scores = json.loads((tmp_path / atari_scores.NOOP_SCORES).read_text(encoding="utf-8"))
    assert scores == {str(run.steps): list(range(shipping.GAMES))}


def test_the_command_plays_a_stored_agent_by_name_and_it_beats_random_play(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = "eval breakout --episodes 2 --max-steps 400 --seed 5 --json"
    assert json.loads(CliRunner().invoke(app, words).stdout)["mean"] >= 5


def test_rounding_the_weights_barely_moves_the_values(tmp_path):
    run = drl.train(drl.PQN(), "CartPole-v1", steps=1_024, progress=False)
    save_quantized(run, tmp_path)
    states = np.random.default_rng(0).normal(0, 0.1, (50, 4))
    error = abs(load_quantized(tmp_path).values(states) - run.values(states)).max()
    assert 0 < error < 0.02 * abs(run.values(states)).max()


@pytest.mark.parametrize(
    ("asked", "words"), [(["Breakot"], "Did you mean 'breakout'"), (["pong", 7], "It has: ")]
)
def test_a_wrong_name_or_checkpoint_is_corrected(asked, words):
    with pytest.raises(ValueError, match=words):
        drl.pretrained(*asked)


@pytest.mark.slow
@pytest.mark.parametrize("name", GAMES)
def test_fresh_games_score_like_the_stored_ones(name):
    run = drl.pretrained(name)
    stored, fresh = atari_scores.measured(name)[run.steps], run.evaluate(10, seed=7)
    assert abs(fresh.mean() - stored.mean()) < 4 * stored.std() * np.sqrt(1 / 10 + 1 / 30)


def test_shipping_keeps_checkpoints_of_the_run_that_train_makes(tmp_path, monkeypatch):
    short = drl.preset("dqn-cartpole")._replace(budget=Budget(steps=2_000))
    monkeypatch.setattr(shipping, "preset", lambda name: short)
    monkeypatch.setitem(shipping.PLANS, "short", ("short", (40, 200, 800)))
    shipping.train("short", tmp_path)
    shipping.score("short", tmp_path)
    whole = drl.train("dqn-cartpole", steps=2_000, seed=shipping.SEED, progress=False)
    kept = load_quantized(tmp_path / "short/2000")
    assert kept.history["score"].tolist() == whole.history["score"].tolist()
    scores = json.loads((tmp_path / "short" / atari_scores.SCORES).read_text(encoding="utf-8"))
    assert list(scores) == ["0", "40", "200", "800", "2000"]
    with pytest.raises(FileExistsError, match="Delete it first"):
        shipping.train("short", tmp_path)
    with pytest.raises(ValueError, match="Did you mean 'pong'"):
        shipping.train("pongg", tmp_path)
    with pytest.raises(FileNotFoundError, match="train other"):
        shipping.score("other", tmp_path)


def test_a_target_network_takes_no_room_and_comes_back_as_a_copy(tmp_path):
    run = drl.train(drl.DQN(hidden=(256, 256)), "CartPole-v1", steps=1_200, progress=False)
    save_quantized(run, tmp_path)
    state = load_quantized(tmp_path).state
    assert (tmp_path / "checkpoint.npz").stat().st_size < 1.5 * len(state["network/weights"])
    np.testing.assert_array_equal(state["target_weights"], state["network/weights"])
