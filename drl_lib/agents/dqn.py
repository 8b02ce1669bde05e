"""DQN (Mnih et al., 2015): Q-learning with a network, a replay buffer and a target network.

Read `DQN.target_for`, `QNetworkAgent.compute_loss` and `ReplayLearner.update`, in that order.
The first gets a `Batch` of NumPy arrays from the replay buffer, and the second a minibatch of
tensors. `batch.discount` is γⁿ after n steps, and 0 where the episode terminated.
"""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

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
from drl_lib.agents.exploration import Explorer, LowValueRepeats, ZetaRepeats
from drl_lib.config.functions import Function
from drl_lib.config.schedules import (
    FiniteSchedule,
    FractionSchedule,
    InverseSqrt,
    Linear,
    PositiveSchedule,
)
from drl_lib.config.settings import Count, Fraction
from drl_lib.envs import Spaces, Timestep
from drl_lib.networks.settings import Activation, Widths
from drl_lib.replay import Batch
from drl_lib.replay.sampler import ReplaySampler, ReplaySettings, split_batches
from drl_lib.rules.arrays import Tensor, pick
from drl_lib.rules.exploration import mask_values, sample
from drl_lib.rules.losses import squared_loss
from drl_lib.rules.targets import double_q_target


class QNetworkAgent(Explorer, DeepAgent):
    """An agent that regresses a network's Q(s, a) on targets."""

    target: Function | None = None
    """Your own target, in NumPy, with the arguments of the one in `drl_lib.rules`."""
    loss: Function | None = None
    """`loss(predicted, target)` in `keras.ops`, such as `rules.huber_loss`. By default, ½ δ²."""
    dueling: bool = False
    """Estimate V(s) from half of the last hidden layer, and the advantages from the other half."""
    hold: Annotated[float, Field(gt=1)] | None = None
    """Repeat each exploratory action for a Zipf-distributed number of steps, with this exponent."""
    gamble_below: FiniteSchedule | None = None
    """While the largest Q-value is below this, repeat one random action. A number or a schedule."""

    def compute_loss(self, params: Params, batch: Minibatch) -> tuple[Tensor, Metrics]:
        """The mean of ½ (target − Q(s, a))². `batch.target` is data, so it gets no gradient."""
        q_values = pick(params.network(batch.observation), batch.action)
        losses = (self.loss or squared_loss)(q_values, batch.target)
        metrics = {"td_error": abs(batch.target - q_values), "mean_q": q_values}
        return average_losses(losses, batch), metrics

    def build_policy(self, spaces: Spaces, generator: np.random.Generator) -> NetworkPolicy:
        policy = NetworkPolicy(self, spaces, generator)
        policy.add_network("network", spaces.action.count, head=self.get_head())
        return policy

    def get_head(self, quantiles: int = 1) -> tuple[Any, ...]:
        return ("DuelingHead", quantiles) if self.dueling else ("Dense",)

    @model_validator(mode="after")
    def _check_dueling(self) -> Self:
        if self.dueling and (self.network or min(self.hidden[-1:], default=0) < 2):
            raise ValueError("dueling needs a last layer in `hidden` with at least two units")
        return self


class ReplayAgent(ReplaySettings, QNetworkAgent):
    """A subclass defines `target_for`. It may also override `compute_loss` and `update_target`."""

    copy_period: Count = 120
    """The target update interval, in steps. With 1 there is, in effect, no target network."""
    priority: Fraction = 0.0
    """α of prioritised replay: sample in proportion to |δ| to this power. With 0, uniformly."""
    priority_correction: FractionSchedule = 0.5
    """β of prioritised replay: the exponent of the loss's weights. A number or a schedule."""
    device_replay: bool = False
    """Keep the replay buffer's images on the GPU too, if they fit. The result is the same."""
    epsilon: FractionSchedule = Linear(1.0, 0.05, steps=10_000)
    """ε: the probability of a random action. A number or a schedule."""
    learning_rate: PositiveSchedule = InverseSqrt(2e-3, steps=10_000)
    """α: a number or a schedule."""
    discount: Fraction = 0.995
    """γ: the discount factor."""
    hidden: Widths = (64, 64)
    """The width of each hidden layer."""
    activation: Activation = "elu"
    """The hidden layers' activation."""

    @abstractmethod
    def target_for(self, batch: Batch, learner: "ReplayLearner") -> np.ndarray:
        """What Q(s, a) moves towards, for each transition. It runs in NumPy."""

    def update_target(
        self, target_weights: Tensor, weights: Tensor, learner: "ReplayLearner"
    ) -> Tensor:
        """The target network's next flat weights: θ⁻ ← θ, once in every `copy_period` steps."""
        return weights if learner.steps % self.copy_period < self.envs else target_weights

    def build(self, spaces: Spaces, seeds: Seeds) -> Learner:
        return ReplayLearner(self, spaces, seeds)


class DQN(ReplayAgent):
    """Q-learning with a network (Mnih et al., 2015)."""

    label: ClassVar[str] = "DQN"

    double: bool = True
    """Double DQN: the online network chooses the action that the target network evaluates."""

    def target_for(self, batch: Batch, learner: "ReplayLearner") -> np.ndarray:
        """r + γ Q⁻(s′, argmax Q(s′, ·)). Without `double`, Q⁻ chooses too: r + γ max Q⁻(s′, ·)."""
        target_values, online_values = learner.look_ahead(batch, online=self.double)
        # reward + discount * target_values[argmax(online_values)], unless `target` replaces it.
        arguments = batch.reward, batch.discount, target_values, online_values
        return apply_rule(self.target, double_q_target, *arguments)


class QLearner(DeepLearner):
    """Chooses exploratory actions from Q-values."""

    agent: QNetworkAgent

    def __init__(self, agent: QNetworkAgent, spaces: Spaces, seeds: Seeds) -> None:
        super().__init__(agent, spaces, seeds)
        self.train_step = self.add_train_step(agent.compute_loss, "network")
        envs = agent.envs_per_seed
        self.zeta_repeats = ZetaRepeats(envs, agent.hold, self.generator) if agent.hold else None
        self.low_value_repeats = LowValueRepeats(envs, self.generator)

    def sample_actions(self, values: np.ndarray, action_mask: np.ndarray | None) -> np.ndarray:
        values = np.asfortranarray(values)  # NumPy reduces over few actions faster in this order.
        level = self.get_scheduled(self.agent.exploration_setting)
        probabilities = self.agent.apply_exploration(values, level, action_mask)
        return sample(probabilities, self.generator.random(len(values)))

    def choose_actions(self, values: np.ndarray, timestep: Timestep) -> np.ndarray:
        """Sample an action in each env, unless an earlier one is being repeated and is legal."""
        mask, finished = timestep.action_mask, timestep.finished
        actions = sampled = self.sample_actions(values, mask)
        values = mask_values(values, mask)
        if self.zeta_repeats:
            actions = self.zeta_repeats.apply(actions, values, finished)
        if self.agent.gamble_below is not None:
            threshold = self.get_scheduled("gamble_below")
            actions = self.low_value_repeats.apply(actions, values, finished, threshold)
        return actions if mask is None else np.where(pick(mask, actions), actions, sampled)

    def get_extra_metrics(self) -> Mapping[str, float]:
        return {self.agent.exploration_setting: self.scheduled[self.agent.exploration_setting]}


class ReplayLearner(QLearner):
    agent: ReplayAgent
    target_weights: Tensor

    def __init__(self, agent: ReplayAgent, spaces: Spaces, seeds: Seeds) -> None:
        self.replay = ReplaySampler(agent, spaces, agent.priority, agent.device_replay)
        super().__init__(agent, spaces, seeds)
        self.synchronize_targets()

    def step(self, timestep: Timestep) -> np.ndarray:
        self.observe(timestep)
        update_count = 0
        if self.previous:
            weights = self.target_weights, self.network.weights
            self.target_weights = self.agent.update_target(*weights, self)
            update_count = self.replay.take_due_updates()
        actions = self.choose_actions(self.update_and_predict(update_count, timestep), timestep)
        if self.previous:
            self.replay.add(*self.previous, timestep, self.get_next_actions(timestep, actions))
        self.previous = timestep, actions
        return actions

    def update_and_predict(self, update_count: int, timestep: Timestep) -> np.ndarray:
        """The Q-values for `timestep`, after `update_count` gradient updates."""
        if update_count:
            return self.update(update_count, timestep.observation)
        return self.policy.predict(timestep.observation)[0]

    def update(self, update_count: int, observations: np.ndarray) -> np.ndarray:
        """Make `update_count` gradient updates, and return the Q-values of `observations`."""
        agent = self.agent
        slots, weight = self.sample_slots(update_count)
        batch = self.replay.buffer.gather(slots, agent.n_step, agent.discount)
        target = agent.target_for(batch, self)
        _check_target(target, agent, len(slots))
        if self.replay.priorities:
            q_values = pick(self.policy.predict(batch.observation)[0], batch.action)
            mean_target = target.reshape(len(slots), -1).mean(axis=1)
            self.replay.priorities.update(slots, mean_target - q_values)
        batches = split_batches(
            update_count,
            observation=batch.observation,
            action=batch.action,
            target=target.astype(np.float32),
            weight=weight,
        )
        # For each minibatch: the gradient of `compute_loss`, and one step of the optimiser.
        outputs = self.train_step(batches, self.get_scheduled("learning_rate"), observations)
        return self.policy.to_preferences(outputs)

    def sample_slots(self, update_count: int) -> tuple[np.ndarray, np.ndarray | None]:
        correction = self.get_scheduled("priority_correction") if self.agent.priority else 0.0
        return self.replay.sample_slots(update_count, self.generator, correction)

    def look_ahead(self, batch: Batch, online: bool) -> tuple[np.ndarray, np.ndarray]:
        """Q(s′, ·) by the target network, and then by the online network or the target again.

        Illegal actions have lower values than all legal ones.
        """
        weight_sets = [self.target_weights, self.network.weights][: 1 + online]
        outputs = self.network.predict_with(weight_sets, batch.next_observation)
        values = [
            mask_values(self.policy.to_preferences(e), batch.next_action_mask) for e in outputs
        ]
        return values[0], values[-1]

    def predict_target(self, observations: np.ndarray) -> np.ndarray:
        """The target network's Q-values."""
        [outputs] = self.network.predict_with([self.target_weights], observations)
        return self.policy.to_preferences(outputs)

    def get_next_actions(self, timestep: Timestep, actions: np.ndarray) -> np.ndarray:
        """a′. After a truncation, it is the action that the agent would have taken next."""
        truncated = timestep.finished & ~timestep.terminated
        if not truncated.any():
            return actions
        values, _ = self.policy.predict(timestep.next_observation)
        return np.where(truncated, self.sample_actions(values, timestep.next_action_mask), actions)

    def synchronize_targets(self) -> None:
        self.target_weights = self.network.weights

    def get_state(self, member: int) -> State:
        target = {"target_weights": np.array(self.target_weights)}
        return super().get_state(member) | self.replay.get_state() | target

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        from drl_lib.networks.backend import to_tensor

        super().set_state(state)
        self.replay.set_state(state)
        self.target_weights = to_tensor(state["target_weights"])


def _check_target(target: Any, agent: ReplayAgent, size: int) -> None:
    expected = (size, agent.quantiles) if hasattr(agent, "quantiles") else (size,)
    if not isinstance(target, np.ndarray) or target.shape != expected:
        raise ValueError(
            f"{type(agent).__name__}.target_for should return a NumPy array of shape {expected}, "
            f"and it returned {type(target).__name__} of shape {np.shape(target)}."
        )
