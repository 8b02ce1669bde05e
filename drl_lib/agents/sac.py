"""Soft actor-critic (Haarnoja et al., 2018): a squashed Gaussian policy and twin Q(s, a) critics.

Read `SAC.target_for`, `SAC.compute_loss` and `SACLearner.update`, in that order.
Here α is the temperature, and `batch.discount` is γⁿ, or 0 where the episode terminated.
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from drl_lib.agents.base import Learner, Seeds, State, apply_rule
from drl_lib.agents.deep import (
    DeepAgent,
    DeepLearner,
    Metrics,
    Minibatch,
    NetworkPolicy,
    Params,
    average_losses,
)
from drl_lib.config.functions import Function
from drl_lib.config.schedules import PositiveSchedule
from drl_lib.config.settings import Count, Positive
from drl_lib.envs import Spaces, Timestep
from drl_lib.replay import Batch
from drl_lib.replay.sampler import (
    BatchSize,
    EnvCount,
    ReplaySampler,
    ReplaySettings,
    StepCount,
    UpdateRatio,
    split_batches,
)
from drl_lib.rules.arrays import Tensor, ops_for
from drl_lib.rules.distributions import Gaussian
from drl_lib.rules.losses import squared_loss
from drl_lib.rules.optimisers import adam, polyak_average
from drl_lib.rules.targets import soft_q_target

CRITICS = ("critic_1", "critic_2")


class SAC(ReplaySettings, DeepAgent):
    """Maximises the return plus α times the policy's entropy (Haarnoja et al., 2018)."""

    label: ClassVar[str] = "SAC"
    learns_values: ClassVar[bool] = False
    action_spaces: ClassVar[tuple[str, ...]] = ("Box",)
    has_critic: ClassVar[bool] = True

    envs: EnvCount = 8
    """The number of vectorised environments."""
    batch_size: BatchSize = 128
    """Transitions in one minibatch."""
    updates_per_step: UpdateRatio = 1.0
    """Gradient updates for each step of each environment."""
    replay_size: Count = 300_000
    """The capacity of the replay buffer, in transitions."""
    n_step: StepCount = 1
    """The number of rewards that a target sums before it bootstraps."""
    learning_rate: PositiveSchedule = 1e-3
    """The learning rate of the actor, the critics and log α. A number or a schedule."""
    target_rate: Annotated[float, Field(gt=0, le=1)] = 0.01
    """τ of Polyak averaging: how far the target critics move towards the critics per update."""
    temperature: Positive | None = None
    """α: the weight of entropy. By default it starts at 1, and is tuned to `target_entropy`."""
    target_entropy: float | None = None
    """The entropy that a tuned α maintains. By default, −1 for each dimension of the action."""
    target: Function | None = None
    """Your own target, in NumPy, with the arguments of `rules.soft_q_target`."""
    loss: Function | None = None
    """The critics' `loss(predicted, target)`, in `keras.ops`. By default, ½ δ²."""

    def target_for(self, batch: Batch, learner: "SACLearner") -> np.ndarray:
        """r + γ [min Q⁻(s′, a′) − α log π(a′ | s′)], with a′ from the current policy."""
        [outputs] = learner.network.predict_with([learner.network.weights], batch.next_observation)
        action, log_probability = learner.sample_actions(outputs)
        values = learner.critic.predict_with(learner.target_weights, batch.next_observation, action)
        arguments = batch.reward, batch.discount, np.minimum(*values)[:, 0], log_probability
        return apply_rule(self.target, soft_q_target, *arguments, learner.alpha)

    def compute_loss(self, params: Params, batch: Minibatch) -> tuple[Tensor, Metrics]:
        """The critics' ½ (target − Q(s, a))², plus the actor's α log π(ã | s) − min Q(s, ã).

        Each term trains only its own network, so one gradient step serves all three.
        """
        critics = params.critic_1, params.critic_2
        q_values = [critic(batch.observation, batch.action)[:, 0] for critic in critics]
        losses = [(self.loss or squared_loss)(each, batch.target) for each in q_values]
        value_loss = sum(average_losses(each, batch) for each in losses)

        # ã = tanh(μ + σ ξ), where ξ is the standard normal `batch.noise`. So the gradient passes
        # through the frozen critics to the actor.
        gaussian = Gaussian.from_outputs(params.policy(batch.observation))
        action, log_probability = gaussian.sample_squashed(batch.noise)
        ops = ops_for(action)
        value = ops.minimum(*(critic.frozen(batch.observation, action) for critic in critics))
        policy_loss = ops.mean(batch.alpha * log_probability - value[:, 0])
        return value_loss + policy_loss, {
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "td_error": abs(batch.target - q_values[0]),
            "mean_q": q_values[0],
            "entropy": -log_probability,
        }

    def check_spaces(self, spaces: Spaces) -> None:
        super().check_spaces(spaces)
        if not spaces.action.is_bounded:
            raise ValueError(
                "SAC squashes its actions into the bounds of the action space, and this one has "
                "none that are usable. Give it finite bounds, or try PPO."
            )

    def build(self, spaces: Spaces, seeds: Seeds) -> Learner:
        return SACLearner(self, spaces, seeds)

    def build_policy(self, spaces: Spaces, generator: np.random.Generator) -> NetworkPolicy:
        policy, size = SquashedPolicy(self, spaces, generator), spaces.action.count
        policy.add_network("policy", 2 * size)
        for name in CRITICS:
            policy.add_network(name, 1, action_size=size)
        return policy


class SquashedPolicy(NetworkPolicy):
    def squash(self, actions: Tensor) -> Tensor:
        return ops_for(actions).tanh(actions)

    def predict_state_values(self, observations: np.ndarray) -> np.ndarray:
        """The smaller critic's Q(s, a), at the greedy action."""
        action, _ = self(observations)
        critics = [self.networks[name] for name in CRITICS]
        values = critics[0].predict_with([each.weights for each in critics], observations, action)
        return np.minimum(*values)[:, 0]


class SACLearner(DeepLearner):
    agent: SAC
    target_weights: list[np.ndarray]

    def __init__(self, agent: SAC, spaces: Spaces, seeds: Seeds) -> None:
        self.replay = ReplaySampler(agent, spaces)
        super().__init__(agent, spaces, seeds)
        self.train_step = self.add_train_step(agent.compute_loss, "policy", *CRITICS)
        self.critic = self.policy.networks[CRITICS[0]]  # It runs the weights of either critic.
        self.alpha_state = np.zeros(4)  # log α, Adam's two moments, and its count.
        self.synchronize_targets()

    @property
    def alpha(self) -> float:
        return self.agent.temperature or float(np.exp(self.alpha_state[0]))

    def step(self, timestep: Timestep) -> np.ndarray:
        self.observe(timestep)
        if self.previous and (update_count := self.replay.take_due_updates()):
            actions, _ = self.sample_actions(self.update(update_count, timestep))
        elif self.train_step.update_count:
            actions, _ = self.sample_actions(self.network.predict(timestep.observation))
        else:
            actions = self.spaces.action.sample(self.agent.envs, self.generator)
        if self.previous:
            self.replay.add(*self.previous, timestep, actions)
        self.previous = timestep, actions
        return actions

    def sample_actions(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Actions from the policy's outputs, and their log-probabilities."""
        gaussian = Gaussian.from_outputs(outputs)
        noise = self.generator.standard_normal(gaussian.mean.shape, dtype=np.float32)
        return gaussian.sample_squashed(noise)

    def update(self, update_count: int, timestep: Timestep) -> np.ndarray:
        """Make `update_count` gradient updates, and return the policy's outputs for `timestep`.

        They run in one compiled call, so they share α and the networks that made their targets.
        """
        agent, learning_rate = self.agent, self.get_scheduled("learning_rate")
        slots, _ = self.replay.sample_slots(update_count, self.generator)
        batch = self.replay.buffer.gather(slots, agent.n_step, agent.discount)
        batches = split_batches(
            update_count,
            observation=batch.observation,
            action=batch.action,
            target=agent.target_for(batch, self),
            noise=self.generator.standard_normal(batch.action.shape, dtype=np.float32),
        )
        # For each minibatch: the gradient of `compute_loss`, and one step of the optimiser.
        outputs = self.train_step(batches, learning_rate, timestep.observation, alpha=self.alpha)

        rate = 1 - (1 - agent.target_rate) ** update_count
        self.target_weights = [
            polyak_average(target, np.asarray(self.policy.networks[name].weights), rate)
            for target, name in zip(self.target_weights, CRITICS, strict=True)
        ]
        if self.train_step.update_count:  # With `overlap`, the first updates are still running.
            entropy = self.train_step.get_latest_metric("entropy")
            self.update_alpha(entropy, update_count * learning_rate)
        return outputs

    def update_alpha(self, entropy: float, learning_rate: float) -> None:
        """Descend log α · (entropy − target): α falls while the entropy is above its target."""
        target = self.agent.target_entropy
        gradient = entropy - (-self.spaces.action.count if target is None else target)
        log_alpha, mean, square, count = self.alpha_state
        step = adam(log_alpha, gradient, mean, square, count + 1, learning_rate, 0.999, 1e-8)
        self.alpha_state = np.array([*step, count + 1])

    def synchronize_targets(self) -> None:
        self.target_weights = [np.array(self.policy.networks[name].weights) for name in CRITICS]

    def get_extra_metrics(self) -> Mapping[str, Any]:
        return {"alpha": self.alpha}

    def get_state(self, member: int) -> State:
        own = {"target_weights": np.array(self.target_weights), "alpha": self.alpha_state}
        return super().get_state(member) | self.replay.get_state() | own

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        super().set_state(state)
        self.replay.set_state(state)
        self.target_weights, self.alpha_state = list(state["target_weights"]), state["alpha"]
