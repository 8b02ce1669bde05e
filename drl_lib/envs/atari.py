"""Atari games on `AtariVectorEnv`, one grey frame at a time. `views` stacks the frames."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import gymnasium as gym
import numpy as np
from pydantic import Field

from drl_lib.config.resources import count_usable_cores
from drl_lib.config.settings import Fraction, Settings, suggest
from drl_lib.envs.base import VectorEnv

Screen = Literal["84x84", "44x44", "thesis", "105x80", "210x160"]
Ending = Literal["game", "life", "point"]

LONGEST_GAME_FRAMES = 108_000
"""Half an hour of play."""

# The emulator itself shrinks the picture to these sizes, by averaging. The 2013 and 2015
# convolutions reach every pixel of both, as they would not at 42×42.
AVERAGED = {"84x84": (84, 84), "44x44": (44, 44)}
# The rows and columns that each screen keeps, out of 210 and 160.
NEAREST = np.arange(84) * 160 // 84
KEPT: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys([*AVERAGED, "210x160"], (slice(None), slice(None))),
    "thesis": np.ix_(34 + NEAREST, NEAREST),
    "105x80": (slice(None, None, 2), slice(None, None, 2)),
}


class AtariOptions(Settings):
    """The emulator's settings. The defaults are the v5 protocol (Machado et al., 2018)."""

    repeat_action_probability: Fraction = 0.25
    """Sticky actions: the chance that a frame repeats the last one's action."""
    frameskip: Annotated[int, Field(ge=1, le=60)] = 4
    """Frames in one step."""
    maxpool: bool = True
    """Show the brighter of a step's last two frames, as games draw some things in only one."""
    noop_max: Annotated[int, Field(ge=0, le=1000)] = 0
    """Begin each game by doing nothing for up to this many frames."""
    use_fire_reset: bool = False
    """Press FIRE as a game begins, though not after a lost life."""
    full_action_space: bool = False
    """Offer all 18 actions, and not only those that the game uses."""


def rom_name(env: str) -> str:
    """From "ALE/SpaceInvaders-v5" to "space_invaders"."""
    import ale_py

    gym.register_envs(ale_py)
    games = [name for name in gym.registry if name.startswith("ALE/")]
    if env not in games:
        raise ValueError(f"There is no Atari game {env!r}. {suggest(env, games)}")
    return gym.spec(env).kwargs["game"]


def _emulators(env: str, count: int, options: AtariOptions, **picture: Any) -> Any:
    from ale_py.vector_env import AtariVectorEnv

    return AtariVectorEnv(
        rom_name(env),
        count,
        num_threads=min(count, count_usable_cores()),
        max_num_frames_per_episode=2**31 - 1,  # `VectorEnv` keeps the time.
        stack_num=1,
        reward_clipping=False,  # The raw score would be lost.
        **options.model_dump(),
        **picture,
    )


def _seed_numbers(seeds: Sequence[np.random.SeedSequence]) -> np.ndarray:
    return np.array([seed.generate_state(1)[0] >> 1 for seed in seeds], dtype=np.int32)


class AtariEnvs(VectorEnv):
    """An episode is a whole game. A lost life or a point can be an ending within it."""

    def __init__(
        self,
        env: str,
        options: AtariOptions,
        screen: Screen,
        ends_at: Ending,
        seeds: Sequence[np.random.SeedSequence],
        max_steps: int | None,
    ) -> None:
        super().__init__(len(seeds), max_steps or LONGEST_GAME_FRAMES // options.frameskip)
        height, width = AVERAGED.get(screen, (210, 160))
        self.emulators = _emulators(env, self.count, options, img_height=height, img_width=width)
        self.kept, self.ends_at = KEPT[screen], ends_at
        self.actions = int(self.emulators.single_action_space.n)
        self.shape = np.zeros((height, width))[self.kept].shape
        self.lives = np.zeros(self.count, dtype=int)
        self.unused_seeds: np.ndarray | None = _seed_numbers(seeds)

    def step_instances(self, actions: np.ndarray) -> tuple[np.ndarray, ...]:
        if not ((actions >= 0) & (actions < self.actions)).all():  # The emulator would hang.
            raise ValueError(f"This game's actions run from 0 to {self.actions - 1}.")
        frames, reward, over, _, info = self.emulators.step(actions.astype(np.int64))
        within = {"game": False, "life": info["lives"] < self.lives, "point": reward != 0}
        self.lives = info["lives"]
        return frames[:, 0, *self.kept], reward.astype(float), over | within[self.ends_at], over

    def reset_instances(self, rows: np.ndarray) -> np.ndarray:
        frames, info = self.emulators.reset(seed=self.unused_seeds, options={"reset_mask": rows})
        self.unused_seeds, self.lives = None, info["lives"]
        return frames[:, 0, *self.kept]


class AtariGame(gym.Env):
    """One game behind Gymnasium's interface.

    `AtariVectorEnv` cannot render. So a second emulator, with the same seed and the same actions,
    plays along in colour.
    """

    def __init__(
        self, env: str, options: AtariOptions, screen: Screen, render_mode: str | None
    ) -> None:
        self.render_mode = render_mode
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 60 / options.frameskip}
        self.game = AtariEnvs(env, options, screen, "game", [np.random.SeedSequence()], None)
        colour = {"img_height": 210, "img_width": 160, "grayscale": False}
        self.twin = _emulators(env, 1, options, **colour) if render_mode else None
        self.observation_space = gym.spaces.Box(0, 255, self.game.shape, np.uint8)
        self.action_space = gym.spaces.Discrete(self.game.actions)
        self.picture: np.ndarray | None = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self.game.unused_seeds = _seed_numbers([np.random.SeedSequence(seed)])
        if self.twin:
            self.picture = self.twin.reset(seed=self.game.unused_seeds)[0][0, 0]
        return self.game.reset().observation[0], {"lives": int(self.game.lives[0])}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self.game.unused_seeds is not None:
            raise gym.error.ResetNeeded("Call reset before step.")
        actions = np.array([action], dtype=np.int64)
        frames, reward, over, _ = self.game.step_instances(actions)
        if self.twin:
            self.picture = self.twin.step(actions)[0][0, 0]
        return frames[0], float(reward[0]), bool(over[0]), False, {"lives": int(self.game.lives[0])}

    def render(self) -> Any:
        return self.picture
