"""What an agent observes: frames that may flicker, or their differences, stacked oldest first."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from drl_lib.config.randomness import Streams
from drl_lib.envs.base import Spaces, VectorEnv
from drl_lib.envs.observations import MAX_FEATURES, MAX_PIXELS, Component, ObservationSpec

NO_CHANGE = 128
"""The pixel of a difference image where nothing moved. Differences are halved to fit in a byte."""


class View(NamedTuple):
    frames: int
    flicker: float
    difference: bool

    def get_spec(self, space: gym.Space) -> ObservationSpec:
        """The spec of a stack of observations from `space`."""
        if not isinstance(space, gym.spaces.Box):
            raise ValueError(
                "frames, flicker and difference need observations that are arrays (a Box), and "
                f"this task's are {type(space).__name__}."
            )
        shape = (self.frames, *space.shape)
        if _is_image(space):
            if np.prod(space.shape[2:]) > 4 or np.prod(shape) > MAX_PIXELS:
                raise ValueError(
                    "An image should have shape (height, width) or (height, width, channels), with "
                    f"at most 4 channels and {MAX_PIXELS:,} numbers in a stack. This stack has "
                    f"shape {shape}. gymnasium.wrappers.TransformObservation can transpose it."
                )
            centre, radius = (NO_CHANGE, 64) if self.difference else (0, 255)
            return ObservationSpec(shape=shape, pixels=True, centre=(centre,), radius=(radius,))
        if np.prod(shape) > MAX_FEATURES:
            raise ValueError(
                f"A stack of shape {shape} holds more than {MAX_FEATURES:,} numbers. If they are "
                "images, observation_space needs finite bounds, such as Box(0, 1, shape)."
            )
        frame = ObservationSpec.from_space(space)
        return ObservationSpec(
            shape=shape,
            components=(Component(kind="vector", shape=shape),),
            centre=((0.0,) * len(frame.centre) if self.difference else frame.centre) * self.frames,
            radius=frame.radius * self.frames,
        )

    def get_frame_spaces(self, spaces: Spaces) -> Spaces:
        """The spaces of a single frame, given those of a stack."""
        stack = spaces.observation
        return spaces.replace(observation=stack.replace(shape=stack.shape[1:], components=()))

    def convert_images(self, env: gym.Env) -> gym.Env:
        """Map large images of any other type onto bytes, with 0 and 255 for their bounds."""
        space = env.observation_space
        if not (isinstance(space, gym.spaces.Box) and len(space.shape) in (2, 3)):
            return env
        is_large = self.frames * space.low.size > MAX_FEATURES
        if _is_image(space) or not (is_large and space.is_bounded()):
            return env
        low, high = float(space.low.min()), float(space.high.max())

        def to_bytes(image: np.ndarray) -> np.ndarray:
            scaled = (np.asarray(image, np.float32) - low) * (255 / (high - low))
            return scaled.round().clip(0, 255).astype(np.uint8)

        byte_space = gym.spaces.Box(0, 255, space.shape, np.uint8)
        return gym.wrappers.TransformObservation(env, to_bytes, byte_space)


def _is_image(space: gym.spaces.Box) -> bool:
    return space.dtype == np.uint8 and len(space.shape) in (2, 3) and space.high.max() == 255


class FrameStack:
    """The latest frames of each env. Before an episode's first frame, a stack holds zeros."""

    def __init__(
        self, view: View, spec: ObservationSpec, seeds: Sequence[np.random.SeedSequence]
    ) -> None:
        self.view, self.pixels = view, spec.pixels
        self.streams = Streams([seed.spawn(1)[0] for seed in seeds])
        self.stacks = np.zeros((len(seeds), *spec.shape), spec.dtype)
        self.previous = self.stacks[:, 0].copy()

    def push(self, frames: np.ndarray) -> np.ndarray:
        """Add every env's next frame."""
        frames = self._apply_flicker(frames)
        newest, self.previous = self._apply_difference(frames, self.previous), frames
        self.stacks = np.concatenate([self.stacks[:, 1:], newest[:, None]], axis=1)
        return self.stacks

    def reset(self, frames: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Start a new stack where `rows` is true."""
        first = self._apply_flicker(frames)[rows]
        self.stacks = self.stacks.copy()  # A learner may hold a reference to the old array.
        self.stacks[rows] = 0
        self.stacks[rows, -1], self.previous[rows] = self._apply_difference(first, first), first
        return self.stacks

    def _apply_flicker(self, frames: np.ndarray) -> np.ndarray:
        frames = frames.astype(self.stacks.dtype)
        if self.view.flicker:
            frames[self.streams.uniform() < self.view.flicker] = 0
        return frames

    def _apply_difference(self, frames: np.ndarray, previous: np.ndarray) -> np.ndarray:
        if not self.view.difference:
            return frames
        if not self.pixels:
            return frames - previous
        return (NO_CHANGE + (frames.astype(np.int16) - previous) // 2).astype(np.uint8)


class ViewedEnvs(VectorEnv):
    """Vectorised environments whose observations pass through a view."""

    def __init__(self, envs: VectorEnv, stack: FrameStack) -> None:
        super().__init__(envs.count, envs.max_steps)
        self.envs, self.stack = envs, stack

    def step_instances(self, actions: np.ndarray) -> tuple[np.ndarray, ...]:
        frames, *outcome = self.envs.step_instances(actions)
        return self.stack.push(frames), *outcome

    def reset_instances(self, rows: np.ndarray) -> np.ndarray:
        return self.stack.reset(self.envs.reset_instances(rows), rows)

    def get_action_masks(self) -> np.ndarray | None:
        return self.envs.get_action_masks()

    def get_state(self) -> dict[str, np.ndarray]:
        return self.envs.get_state()

    def close(self) -> None:
        self.envs.close()


class ViewWrapper(gym.Wrapper):
    """One Gymnasium environment whose observations pass through a view."""

    def __init__(self, env: gym.Env, view: View) -> None:
        super().__init__(env)
        self.view, self.stack_spec = view, view.get_spec(env.observation_space)
        spec = self.stack_spec
        low, high = (0, 255) if spec.pixels else (-np.inf, np.inf)
        self.observation_space = gym.spaces.Box(low, high, spec.shape, spec.dtype)
        self.stack = FrameStack(view, spec, [np.random.SeedSequence()])

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self.stack = FrameStack(self.view, self.stack_spec, [np.random.SeedSequence(seed)])
        frame, info = self.env.reset(seed=seed, options=options)
        return self.stack.reset(np.array([frame]), np.array([True]))[0], info

    def step(self, action: Any) -> Any:
        frame, *outcome = self.env.step(action)
        return self.stack.push(np.array([frame]))[0], *outcome
