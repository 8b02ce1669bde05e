import numpy as np
import pytest

import drl_lib as drl
from drl_lib import rules
from drl_lib.envs import ActionSpec, ObservationSpec, Spaces, Timestep
from drl_lib.envs.probes import PROBES, STATES

# The shapes of the probe tests, whose compiled code these share.
SHARED = {"discount": 0.5, "hidden": (16, 16), "envs": 16, "batch_size": 32}
REINFORCE = drl.Reinforce(**SHARED, value_updates=16)
PPO = drl.PPO(**SHARED, rollout=8, epochs=4)
both = pytest.mark.parametrize("agent", [REINFORCE, PPO], ids=["REINFORCE", "PPO"])
CHOICE = PROBES["choice"].task


def train(agent, task=CHOICE, steps=256, **options):
    return drl.train(agent, task, steps=steps, progress=False, **options)


class TrainStepStub:
    def __init__(self, record):
        self.record = record

    def __call__(self, batches, learning_rate, observations, **constants):
        self.record(batches)
        return np.zeros((len(observations), 2))

    def start(self, batches, learning_rate):
        self.record(batches)

    def finish(self):
        pass

    def measure_angles(self):
        return {}


class Script:
    """A learner fed by hand, which keeps what its policy is given in place of learning from it."""

    def __init__(self, agent, state=None):
        spaces = Spaces(observation=ObservationSpec(states=2), action=ActionSpec(count=2))
        self.learner, self.updates = agent.build(spaces, [np.random.SeedSequence(0)]), []
        if state:
            self.learner.set_state(state)
        self.learner.policy_step = TrainStepStub(self.record_advantages)
        if self.learner.critic_step:
            self.learner.critic_step = TrainStepStub(lambda batches: None)
            self.learner.policy.networks["critic"].predict = lambda states: 8.0 * states[:, None]
        self.step([0] * agent.envs)

    def record_advantages(self, batches):
        self.updates.append(sorted(batches["advantage"][batches["weight"] > 0].tolist()))

    def step(self, rewards, ended=(), cut=()):
        """Every step is taken in state 0, worth 0. A cut arrives in state 1, worth 8."""
        ended, cut = (np.isin(range(len(rewards)), rows) for rows in (ended, cut))
        reward, start = np.array(rewards, dtype=float), np.zeros(len(rewards), dtype=int)
        self.learner.step(Timestep(start, start + cut, reward, reward, ended, ended | cut))


def test_reinforce_waits_for_every_env_and_uses_each_step_once():
    script = Script(REINFORCE.replace(envs=2))
    script.step([1, 10], ended=[0])
    assert script.updates == []
    script.step([2, 20], ended=[1])
    script.step([4, 40], ended=[0, 1])
    assert script.updates == [[1, 10 + 20 / 2, 20], [2 + 4 / 2, 4, 40]]


@pytest.mark.parametrize(("baseline", "returns"), [(True, [3.5, 5]), (False, [1, 1.5])])
def test_at_a_cut_reinforce_bootstraps_only_if_it_has_a_baseline(baseline, returns):
    script = Script(REINFORCE.replace(envs=1, baseline=baseline))
    script.step([1])
    script.step([1], cut=[0])
    assert script.updates == [returns]


def test_reinforce_learns_from_an_endless_episode_in_pieces():
    script = Script(REINFORCE.replace(envs=1, longest_wait=2))
    for _ in range(5):
        script.step([1])
    assert script.updates == [[1, 1.5], [1, 1.5]]


@pytest.mark.parametrize(
    "agent", [REINFORCE, PPO.replace(rollout=3, epochs=1, trace_decay=1, standardise=False)]
)
def test_a_restored_learner_keeps_its_steps_and_counts_their_episode_as_cut(agent):
    before = Script(agent.replace(envs=1))
    before.step([1])
    before.step([2])
    after = Script(agent.replace(envs=1), before.learner.get_state(0))
    after.step([100], ended=[0])
    assert after.updates == [[1 + 2 / 2, 2, 100]]


def test_padding_leaves_the_gradient_of_the_mean_over_real_steps():
    run = train(REINFORCE)
    learner = REINFORCE.build(run.spaces, [np.random.SeedSequence(0)])
    learner.set_state(run.state)
    chosen, weight, _ = REINFORCE.sample_minibatches(3, np.random.default_rng(0))
    state, action, advantage = np.array([0, 1, 1]), np.array([1, 0, 1]), np.array([2, -1, 0.5])
    batch = {"observation": state[chosen], "action": action[chosen], "advantage": advantage[chosen]}
    batch |= {"weight": weight, "old_log_probability": 0 * weight}
    gradient, _ = learner.policy_step.compare_gradients(batch, entropy_bonus=0.1, clip=np.inf)

    policy = rules.softmax(run.preferences(state))
    entropy = rules.entropy(np.log(policy))[:, None]
    signal = advantage[:, None] * (policy - np.eye(2)[action])
    signal += 0.1 * policy * (np.log(policy) + entropy)
    assert gradient[-1] == pytest.approx(signal.mean(axis=0), rel=1e-3)


@pytest.mark.parametrize("batch_size", [1, 4, 10, 64])
def test_each_epoch_of_ppo_sees_every_step(batch_size):
    agent = PPO.replace(batch_size=batch_size)
    chosen, _, _ = agent.sample_minibatches(10, np.random.default_rng(0))
    assert [set(epoch) for epoch in chosen.reshape(agent.epochs, -1)] == [set(range(10))] * 4


def test_a_batch_of_one_stays_finite():
    run = train(PPO.replace(envs=1, rollout=1, epochs=1), steps=5)
    assert run.state["policy/updates"] == 5
    assert np.isfinite(run.preferences(STATES)).all()


def constant_advantage(reward):
    return np.full(reward.shape, 0.1)


@both
def test_constant_advantages_stay_finite(agent):
    run = train(agent.replace(advantage=constant_advantage, standardise=True))
    assert np.isfinite(run.preferences(STATES)).all()


@both
def test_a_saved_run_carries_everything(agent, tmp_path):
    agent, task = agent.replace(credit="dfa"), PROBES["time limit"].task
    run = train(agent, task, steps=16 * 11, out=tmp_path)
    learner = agent.build(run.spaces, [np.random.SeedSequence(99)])
    learner.set_state(run.state)
    restored = learner.get_state(0)
    assert restored.pop("replay/finished")[-1].all()
    np.testing.assert_equal(restored, {n: a for n, a in run.state.items() if "finished" not in n})
    longer = train(agent, task, steps=16 * 16, out=tmp_path)
    assert longer.state["policy/updates"] > run.state["policy/updates"]


@both
def test_a_seed_decides_the_run(agent):
    first, again, other = (train(agent, seed=seed).preferences(STATES) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).all()


@both
def test_dfa_records_the_angles_of_both_networks(agent):
    episodes = train(agent.replace(credit="dfa", record_angle=True)).episodes
    angles = episodes[["angle_1", "angle_2", "value_angle_1", "value_angle_2"]].iloc[-1]
    assert angles.between(1, 179).all()


def test_a_changed_setting_compiles_nothing(monkeypatch):
    from drl_lib.networks.backend import tf

    train(PPO)
    monkeypatch.setattr(tf, "function", None)
    changed = train(PPO.replace(clip=0.01, entropy_bonus=0.1, trace_decay=0.5, learning_rate=0.1))
    assert changed.state["policy/updates"] > 0


def test_a_smaller_clip_moves_the_policy_less():
    def confidence(clip):
        run = train(PPO.replace(clip=clip), steps=1024)
        return rules.softmax(run.preferences(STATES)).trace() / 2

    assert confidence(0.01) + 0.1 < confidence(1.0)


def test_reinforce_without_a_baseline_learns_to_act_and_has_no_values():
    run = train(REINFORCE.replace(baseline=False), steps=1024)
    assert rules.softmax(run.preferences(STATES)).diagonal().min() > 0.9
    with pytest.raises(ValueError, match="baseline=False"):
        run.state_values(STATES)


def test_a_students_own_equations_train_as_the_librarys_do():
    def advantage(*arguments):
        return rules.generalised_advantage(*arguments)

    def loss(log_probability, advantage, old_log_probability, clip):
        return rules.clipped_loss(log_probability, advantage, old_log_probability, clip)

    own = train(PPO.replace(advantage=advantage, loss=loss))
    assert own.preferences(STATES) == pytest.approx(train(PPO).preferences(STATES))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"advantage": lambda reward: reward.ravel()}, r"should return shape \(8, 16\)"),
        (
            {"loss": lambda log_p, advantage: log_p[:, None] * advantage},
            "one number for each example",
        ),
        ({"loss": lambda log_p, advantage: None}, "returned None"),
    ],
)
def test_a_wrong_shape_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        train(PPO.replace(**changes))
