"""What the training loop requires of every agent."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from drl_lib.agents.policy import Policy
from drl_lib.config.functions import UserFunction
from drl_lib.config.settings import Fraction, Settings
from drl_lib.envs import Spaces, Timestep

type State = dict[str, np.ndarray]
type Seeds = Sequence[np.random.SeedSequence]


class Agent(Settings):
    """The hyperparameters and equations of an algorithm."""

    label: ClassVar[str]
    """Its name in figures."""
    learns_values: ClassVar[bool] = True
    """Whether its policy's preferences are Q-values."""
    action_spaces: ClassVar[tuple[str, ...]] = ("Discrete",)

    discount: Fraction = 0.99
    """γ: the discount factor."""

    @property
    def envs_per_seed(self) -> int:
        return getattr(self, "envs", 1)

    @property
    def seeds_at_once(self) -> int:
        """The number of seeds, or members, that one learner can train side by side."""
        return 1

    @property
    def shapes_rewards(self) -> bool:
        return type(self).shape_reward is not Agent.shape_reward

    @abstractmethod
    def build(self, spaces: Spaces, seeds: Seeds) -> "Learner":
        """A new learner with one member for each seed."""

    @abstractmethod
    def build_policy(self, spaces: Spaces, generator: np.random.Generator) -> Policy:
        """An untrained policy."""

    def create_state(self, spaces: Spaces) -> State:
        """Arrays for a subclass to update in place. They are saved in every checkpoint."""
        return {}

    def shape_reward(
        self, observation: np.ndarray, action: np.ndarray, timestep: Timestep, state: State
    ) -> np.ndarray:
        """The reward to learn from, for each env. `state` comes from `create_state`."""
        return timestep.reward

    def check_spaces(self, spaces: Spaces) -> None:
        name = "Box" if spaces.action.is_continuous else "Discrete"
        if name not in self.action_spaces:
            raise ValueError(
                f"{type(self).__name__} needs {self.action_spaces[0]} actions, and this task's "
                f"action space is {name}. Try {'SAC' if name == 'Box' else 'DQN'} or PPO."
            )


class Learner(ABC):
    """An agent in training."""

    device = "CPU"
    policy: Policy
    """The current policy of the first member."""

    def __init__(self, agent: Agent, spaces: Spaces) -> None:
        agent.check_spaces(spaces)
        self.spaces, self.agent_state = spaces, agent.create_state(spaces)

    @abstractmethod
    def step(self, timestep: Timestep) -> np.ndarray:
        """Record the result of the last actions, update if that is due, and choose the next."""

    @abstractmethod
    def get_state(self, member: int) -> State:
        """A copy of all that one member has learned or counted."""

    @abstractmethod
    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        """Load one member's state. The next timestep starts new episodes."""

    def collect_metrics(self) -> Mapping[str, Any] | None:
        """Means since the last call, each a number or one per member. None before any update."""
        return {}

    def get_episode_info(self, rows: np.ndarray) -> Mapping[str, Any]:
        """Extra columns of `run.episodes`, for the episodes that have just finished in `rows`."""
        return {}


def apply_rule(override: Any, rule: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
    """Call the user's function if there is one, and otherwise the algorithm's own `rule`."""
    if isinstance(override, UserFunction):
        return override.compute_array(arguments[0].shape, *arguments)
    return rule(*arguments)
