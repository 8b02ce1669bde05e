"""PPO (Schulman et al., 2017): a policy network, and a critic that estimates V(s).

Read `PPO.compute_advantages`, `PolicyAgent.compute_loss` and `PolicyLearner.update`, in that order.
`steps.discount` is γ, and 0 where the episode terminated.
"""

from abc import abstractmethod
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
    check_losses,
)
from drl_lib.config.functions import Function, UserFunction
from drl_lib.config.schedules import InverseSqrt, PositiveSchedule
from drl_lib.config.settings import Fraction, Positive
from drl_lib.envs import Spaces, Timestep
from drl_lib.networks.settings import Widths
from drl_lib.replay.rollout import Rollout, RolloutLength, RolloutSettings
from drl_lib.replay.sampler import BatchSize, StepCount
from drl_lib.rules import policy_gradients as rules
from drl_lib.rules.arrays import Tensor, ops_for
from drl_lib.rules.distributions import Categorical, Gaussian
from drl_lib.rules.losses import squared_loss


class PolicyAgent(DeepAgent):
    """Unless they are `shared`, the policy and the critic are two networks of one design."""

    learns_values: ClassVar[bool] = False
    action_spaces: ClassVar[tuple[str, ...]] = ("Discrete", "Box")

    hidden: Widths = (64, 64)
    """The width of each hidden layer."""
    value_learning_rate: PositiveSchedule = 3e-3
    """The critic's α: a number or a schedule."""
    shared: bool = False
    """Make V(s) one more output of the policy's network, which halves the work on images."""
    value_weight: Positive = 1.0
    """In a shared network, the weight of the critic's ½ δ² in the loss."""
    entropy_bonus: Annotated[float, Field(ge=0)] = 0.0
    """The weight of the policy's entropy in the loss, which keeps it exploring."""
    standardise: bool = False
    """Give each update's advantages mean 0 and standard deviation 1."""
    initial_std: Annotated[float, Field(gt=0, le=5)] = 0.6
    """The initial σ of continuous actions, where 1 is half the range between their bounds."""
    advantage: Function | None = None
    """Your own advantage, in NumPy, with the arguments of the one in `drl_lib.rules`.

    The critic's target is the advantage plus its own estimate.
    """
    loss: Function | None = None
    """Your own loss for each step, in `keras.ops`, with the arguments of the one in the rules."""

    @property
    def has_critic(self) -> bool:
        return True

    def compute_loss(self, params: Params, batch: Minibatch) -> tuple[Tensor, Metrics]:
        """The mean of the policy's loss less an entropy bonus, plus a shared critic's loss."""
        outputs, is_shared = params.policy(batch.observation), hasattr(batch, "value_target")
        mask, is_continuous = getattr(batch, "action_mask", None), len(batch.action.shape) > 1
        distribution = to_distribution(
            outputs[:, :-1] if is_shared else outputs, mask, is_continuous
        )
        log_probability, entropy = (
            distribution.log_probability(batch.action),
            distribution.entropy(),
        )
        policy_loss = check_losses(self.compute_policy_loss(log_probability, batch), batch)
        loss = average_losses(policy_loss - batch.entropy_bonus * entropy, batch)

        log_ratio = log_probability - batch.old_log_probability
        metrics = {
            "policy_loss": policy_loss,
            "entropy": entropy,
            "approx_kl": rules.approximate_kl(log_ratio),
            "clip_fraction": abs(ops_for(outputs).exp(log_ratio) - 1) > batch.clip,
        }
        if is_shared:
            metrics["value_loss"] = squared_loss(outputs[:, -1], batch.value_target)
            loss += average_losses(batch.value_weight * metrics["value_loss"], batch)
        return loss, metrics

    def compute_value_loss(self, params: Params, batch: Minibatch) -> tuple[Tensor, Metrics]:
        """A separate critic's loss: the mean of ½ (target − V(s))²."""
        losses = squared_loss(params.critic(batch.observation)[:, -1], batch.value_target)
        return ops_for(losses).mean(losses), {"value_loss": losses}

    @abstractmethod
    def compute_advantages(
        self, steps: Any, value: np.ndarray, next_value: np.ndarray
    ) -> np.ndarray:
        """Â for each (time, env) of a rollout."""

    @abstractmethod
    def compute_policy_loss(self, log_probability: Tensor, batch: Minibatch) -> Tensor:
        """The loss of each step of a minibatch."""

    @abstractmethod
    def is_update_due(self, rollout: Rollout) -> bool:
        """It may truncate the episodes in progress, to learn from them too."""

    @abstractmethod
    def sample_minibatches(self, count: int, generator: np.random.Generator) -> tuple[Any, ...]:
        """Out of `count` steps: the policy's indices, their weights, and the critic's indices."""

    def build(self, spaces: Spaces, seeds: Seeds) -> Learner:
        return PolicyLearner(self, spaces, seeds)

    def build_policy(self, spaces: Spaces, generator: np.random.Generator) -> NetworkPolicy:
        return ActorCritic(self, spaces, generator)


class PPO(RolloutSettings, PolicyAgent):
    """Many clipped gradient steps on each short rollout (Schulman et al., 2017)."""

    label: ClassVar[str] = "PPO"

    rollout: RolloutLength = 32
    """Steps of each environment between updates."""
    epochs: StepCount = 10
    """Passes over each rollout."""
    batch_size: BatchSize = 256
    """Steps in one minibatch."""
    discount: Fraction = 0.995
    """γ: the discount factor."""
    entropy_bonus: Annotated[float, Field(ge=0)] = 0.01
    """The weight of the policy's entropy in the loss, which keeps it exploring."""
    trace_decay: Fraction = 0.95
    """λ of GAE: at 0 the advantage bootstraps after one step, and at 1 only where it must."""
    clip: Positive = 0.2
    """ε: how far from 1 the ratio of an action's new to old probability is rewarded for moving."""
    standardise: bool = True
    """Give each update's advantages mean 0 and standard deviation 1."""
    learning_rate: PositiveSchedule = InverseSqrt(1e-3, steps=50_000)
    """The policy's α: a number or a schedule."""

    def compute_advantages(
        self, steps: Any, value: np.ndarray, next_value: np.ndarray
    ) -> np.ndarray:
        """GAE: Âₜ = δₜ + γ λ Âₜ₊₁, where δₜ = r + γ V(s′) − V(s)."""
        arguments = steps.reward, steps.discount, steps.finished, value, next_value
        # The sum runs backwards in time, and restarts wherever an episode has `finished`.
        return apply_rule(self.advantage, rules.generalised_advantage, *arguments, self.trace_decay)

    def compute_policy_loss(self, log_probability: Tensor, batch: Minibatch) -> Tensor:
        """−min(ρ Â, clip(ρ, 1 − ε, 1 + ε) Â), where ρ = π(a | s) / π_old(a | s)."""
        arguments = log_probability, batch.advantage, batch.old_log_probability, batch.clip
        if isinstance(self.loss, UserFunction):
            return self.loss(*arguments[: self.loss.arity])
        # ρ = exp(log_probability − old_log_probability). A clipped step has no gradient.
        return rules.clipped_loss(*arguments)

    def is_update_due(self, rollout: Rollout) -> bool:
        if len(rollout) < self.rollout:
            return False
        rollout.truncate()
        return True

    def sample_minibatches(self, count: int, generator: np.random.Generator) -> tuple[Any, ...]:
        indices = self.shuffle_indices(count, generator)
        return indices, np.ones(indices.shape), indices

    def build(self, spaces: Spaces, seeds: Seeds) -> Learner:
        self.check_rollout_memory(spaces)
        return super().build(spaces, seeds)


def to_distribution(outputs: Tensor, action_mask: Tensor, is_continuous: bool) -> Any:
    if is_continuous:
        return Gaussian.from_outputs(outputs)
    return Categorical.from_logits(outputs, action_mask)


class ActorCritic(NetworkPolicy):
    agent: PolicyAgent

    def __init__(self, agent: PolicyAgent, spaces: Spaces, generator: np.random.Generator) -> None:
        super().__init__(agent, spaces, generator)
        action, self.is_shared = spaces.action, agent.shared and agent.has_critic
        self.preference_count = action.count * (2 if action.is_continuous else 1)
        gaussian_head = "GaussianHead", action.count, agent.initial_std
        head = gaussian_head if action.is_continuous else ("Dense",)
        self.add_network("policy", self.preference_count + self.is_shared, head=head)
        if agent.has_critic and not self.is_shared:
            self.add_network("critic", 1)

    def to_preferences(self, outputs: Tensor) -> Tensor:
        return outputs[:, : self.preference_count]

    def predict_state_values(self, observations: np.ndarray) -> np.ndarray:
        if not self.agent.has_critic:
            raise ValueError("With baseline=False, REINFORCE learns no state values.")
        return self.networks.get("critic", self.network).predict(observations)[:, -1]


class PolicyLearner(DeepLearner):
    agent: PolicyAgent
    policy: ActorCritic

    def __init__(self, agent: PolicyAgent, spaces: Spaces, seeds: Seeds) -> None:
        super().__init__(agent, spaces, seeds)
        self.policy_step, self.critic_step = self.add_train_step(agent.compute_loss, "policy"), None
        if "critic" in self.policy.networks:
            self.critic_step = self.add_train_step(agent.compute_value_loss, "critic")
        self.rollout, self.log_probability = Rollout(agent.envs_per_seed), np.zeros(0)
        self.critic_metrics: dict[str, float] = {}
        self.angles: dict[str, float] = {}

    def step(self, timestep: Timestep) -> np.ndarray:
        self.observe(timestep)
        if self.previous:
            self.record(*self.previous, timestep)
        if self.previous and self.agent.is_update_due(self.rollout):
            outputs = self.update(timestep)
        else:
            outputs = self.network.predict(timestep.observation)
        # NumPy reduces over few actions faster in Fortran order.
        preferences = np.asfortranarray(self.policy.to_preferences(outputs))
        action, count = self.spaces.action, len(outputs)
        distribution = to_distribution(preferences, timestep.action_mask, action.is_continuous)
        if action.is_continuous:
            actions = distribution.sample(self.generator.standard_normal((count, action.count)))
        else:
            actions = distribution.sample(self.generator.random(count))
        self.previous = timestep, actions
        self.log_probability = distribution.log_probability(actions)
        return actions

    def record(self, previous: Timestep, action: np.ndarray, timestep: Timestep) -> None:
        self.rollout.add(
            observation=previous.observation,
            action_mask=previous.action_mask,
            action=action,
            log_probability=self.log_probability,
            reward=timestep.reward,
            discount=self.agent.discount * ~timestep.terminated,
            finished=timestep.finished,
            next_observation=timestep.next_observation,
            unused=np.ones(len(action), dtype=bool),
        )

    def update(self, timestep: Timestep) -> np.ndarray:
        """Train the critic and the policy on the rollout, and return the outputs for `timestep`."""
        agent, (steps, is_ready) = self.agent, self.rollout.take_finished()
        value, next_value = self.predict_values(steps)
        advantage = agent.compute_advantages(steps, value, next_value)[is_ready]
        observation, value_target = steps.observation[is_ready], advantage + value[is_ready]
        if agent.has_critic:
            fit = rules.explained_variance(value[is_ready], value_target)
            self.critic_metrics = {"explained_variance": fit}
        # Each row of indices is one minibatch. For PPO, the rows cover `epochs` shuffled passes.
        indices, weight, critic_indices = agent.sample_minibatches(len(advantage), self.generator)

        if self.critic_step:
            columns = {"observation": observation, "value_target": value_target}
            batches = {name: column[critic_indices] for name, column in columns.items()}
            # The critic trains on another core, since the policy's update does not read it.
            self.critic_step.start(batches, self.get_scheduled("value_learning_rate"))

        columns = {
            "observation": observation,
            "action": steps.action[is_ready],
            "advantage": rules.standardise(advantage) if agent.standardise else advantage,
            "old_log_probability": steps.log_probability[is_ready],
        }
        if hasattr(steps, "action_mask"):
            columns["action_mask"] = steps.action_mask[is_ready]
        if self.policy.is_shared:
            columns["value_target"] = value_target
        # For each minibatch: the gradient of `compute_loss`, and one step of the optimiser.
        outputs = self.policy_step(
            {name: column[indices] for name, column in columns.items()} | {"weight": weight},
            self.get_scheduled("learning_rate"),
            timestep.observation,
            clip=getattr(agent, "clip", np.inf),
            entropy_bonus=agent.entropy_bonus,
            value_weight=agent.value_weight,
        )
        if self.critic_step and not agent.overlap:
            self.critic_step.finish()
        critic_angles = self.critic_step.measure_angles() if self.critic_step else {}
        self.angles = self.policy_step.measure_angles()
        self.angles |= {f"value_{name}": angle for name, angle in critic_angles.items()}
        return outputs

    def predict_values(self, steps: Any) -> tuple[np.ndarray, np.ndarray]:
        """V(s) and V(s′) for each (time, env). With no critic, they are 0."""
        if not self.agent.has_critic:
            return np.zeros(steps.reward.shape), np.zeros(steps.reward.shape)
        predict = self.policy.predict_state_values
        value = predict(np.concatenate(steps.observation)).reshape(steps.reward.shape)
        # Except at the end of an episode or of the rollout, s′ is the next row's observation.
        next_value, is_last = np.roll(value, -1, axis=0), steps.finished.copy()
        is_last[-1] = True
        next_value[is_last] = predict(steps.next_observation[is_last])
        return value, next_value

    def get_extra_metrics(self) -> Mapping[str, float]:
        return self.critic_metrics

    def get_episode_info(self, rows: np.ndarray) -> Mapping[str, Any]:
        return self.angles

    def get_state(self, member: int) -> State:
        return super().get_state(member) | self.rollout.get_state()

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        super().set_state(state)
        self.rollout.set_state(state)
