"""The interface of vectorised environments, and the result of stepping them."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from drl_lib.config.settings import Settings
from drl_lib.envs.actions import ActionSpec
from drl_lib.envs.observations import ObservationSpec


class Spaces(Settings):
    observation: ObservationSpec
    action: ActionSpec


class Timestep(NamedTuple):
    """The result of one action in each environment. Every field has one row per environment."""

    observation: np.ndarray
    """What to act on now. Where an episode has just finished, it is the first of the next."""
    next_observation: np.ndarray
    """The successor of the last action. It differs from `observation` only where `finished`."""
    reward: np.ndarray
    """The reward to learn from, with any shaping."""
    score: np.ndarray
    """The environment's own reward, which is the only one that is reported."""
    terminated: np.ndarray
    """`next_observation` has value 0. On Atari, the game may continue."""
    finished: np.ndarray
    """The episode is over, by termination or truncation."""
    action_mask: np.ndarray | None = None
    """The legal actions at `observation`, or None if all are legal."""
    next_action_mask: np.ndarray | None = None
    """The legal actions at `next_observation`."""


class VectorEnv(ABC):
    """Instances of one environment. A finished episode is reset within the same step."""

    def __init__(self, count: int, max_steps: int | None) -> None:
        self.count = count
        self.max_steps = max_steps
        self._elapsed = np.zeros(count, dtype=int)

    @abstractmethod
    def step_instances(self, actions: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the observations, the rewards, `terminated` and `finished`."""

    @abstractmethod
    def reset_instances(self, rows: np.ndarray) -> np.ndarray:
        """Start a new episode where `rows` is true, and return every row's observation."""

    def get_action_masks(self) -> np.ndarray | None:
        """The legal actions in each instance's current state, or None if all are legal."""
        return None

    def get_state(self) -> dict[str, np.ndarray]:
        """What the instances have accumulated across episodes, such as running statistics."""
        return {}

    def reset(self) -> Timestep:
        self._elapsed[:] = 0
        observation = self.reset_instances(np.ones(self.count, dtype=bool))
        zeros, false = np.zeros(self.count), np.zeros(self.count, dtype=bool)
        mask = self.get_action_masks()
        return Timestep(observation, observation, zeros, zeros, false, false, mask, mask)

    def step(self, actions: np.ndarray) -> Timestep:
        next_observation, reward, terminated, finished = self.step_instances(actions)
        if self.max_steps:
            self._elapsed += 1
            finished = finished | (self._elapsed >= self.max_steps)
            self._elapsed[finished] = 0
        observation = next_observation
        mask = next_mask = self.get_action_masks()
        if np.count_nonzero(finished):
            observation, mask = self.reset_instances(finished), self.get_action_masks()
        return Timestep(
            observation, next_observation, reward, reward, terminated, finished, mask, next_mask
        )

    def close(self) -> None:  # noqa: B027 - most subclasses hold no resources.
        """Release the resources of the instances."""
