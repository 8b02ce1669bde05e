"""From packed observations to the input of a network's first layer."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from drl_lib.envs import ObservationSpec
from drl_lib.envs.observations import Component
from drl_lib.networks.backend import keras
from drl_lib.rules.arrays import Tensor
from drl_lib.rules.layers import with_motion

ops = keras.ops

STANDARD_SCORE_LIMIT = 10.0
"""Standardised inputs are clipped to this many deviations, since a rare value can be far out."""
MAX_EXTRA_CHANNELS = 64


@dataclass(frozen=True)
class Features:
    """A vector, or an image of shape (height, width, channels) for a convolutional encoder.

    Numbers beside an image, such as a heading or a critic's action, become constant channels.
    """

    spec: ObservationSpec
    scale_inputs: bool | Literal["bounds"]
    keeps_grid: bool = False
    """Whether a grid stays an image, and is not flattened."""
    motion: bool = False
    action_size: int = 0
    """The dimensions of an action that is an input too."""

    @cached_property
    def uses_statistics(self) -> bool:
        has_numbers = any(each.kind in ("vector", "grid") for each in self.spec.components)
        return has_numbers and self.scale_inputs is True

    @cached_property
    def grid(self) -> Component | None:
        """The component that stays an image: the largest grid, if the others are few enough."""
        grids = [each for each in self.spec.components if each.kind == "grid" and self.keeps_grid]
        grid = max(grids, key=lambda each: each.size, default=None)
        return grid if grid and self._vector_size - grid.size <= MAX_EXTRA_CHANNELS else None

    @cached_property
    def shape(self) -> tuple[int, ...]:
        if self.spec.pixels:
            frames, height, width, *colours = self.spec.shape
            return height, width, frames * math.prod(colours) + self.action_size
        if self.grid:
            height, width, channels = self.grid.shape
            return height, width, channels + self._vector_size - self.grid.size
        return (self._vector_size,)

    @property
    def _vector_size(self) -> int:
        components = self.spec.components
        sizes = [sum(c.counts) if c.kind == "categorical" else c.size for c in components]
        return (self.spec.states or sum(sizes)) + self.action_size

    def encode(
        self, observations: Tensor, scaling: Tensor = None, actions: Tensor = None
    ) -> Tensor:
        """`scaling` holds a row of means and a row of deviations, if `uses_statistics`."""
        if self.spec.pixels:
            image, vectors = self._encode_pixels(observations), []
        elif self.spec.states:
            image, vectors = None, [ops.one_hot(observations, self.spec.states)]
        else:
            image, vectors = self._encode_components(observations, scaling)
        vectors += [] if actions is None else [actions]
        if not vectors:
            return image
        vector = vectors[0] if len(vectors) == 1 else ops.concatenate(vectors, axis=-1)
        if image is None:
            return vector
        channels = ops.reshape(vector, (-1, 1, 1, vector.shape[-1])) * ops.ones_like(image[..., :1])
        return ops.concatenate([image, channels], axis=-1)

    def _encode_pixels(self, stacks: Tensor) -> Tensor:
        """The frames of a stack become the channels of one image."""
        frames, height, width, *colours = self.spec.shape
        channel_count = frames * math.prod(colours)
        images = ops.reshape(ops.moveaxis(stacks, 1, 3), (-1, height, width, channel_count))
        images = self._scale_to_bounds(ops.cast(images, "float32"))
        return with_motion(images, math.prod(colours)) if self.motion else images

    def _encode_components(self, observations: Tensor, scaling: Tensor) -> tuple[Tensor, list]:
        raw = scaled = ops.reshape(observations, (-1, math.prod(self.spec.shape)))
        if self.uses_statistics:
            limit = STANDARD_SCORE_LIMIT
            scaled = ops.clip((raw - scaling[0]) / scaling[1], -limit, limit)
        elif self.scale_inputs:
            scaled = self._scale_to_bounds(raw)
        image, vectors, start = None, [], 0
        for component in self.spec.components:
            columns, start = slice(start, start + component.size), start + component.size
            if component is self.grid:
                image = ops.reshape(scaled[:, columns], (-1, *component.shape))
            elif component.kind == "categorical":
                vectors.append(_encode_categories(raw[:, columns], component))
            elif component.size:
                vectors.append(scaled[:, columns])
        return image, vectors

    def _scale_to_bounds(self, values: Tensor) -> Tensor:
        centre, radius = np.array([self.spec.centre, self.spec.radius], dtype=np.float32)
        return (values - centre) / radius


def _encode_categories(values: Tensor, component: Component) -> Tensor:
    """The one-hot vector of each element, concatenated."""
    ranges = zip(component.starts, component.counts, strict=True)
    categories = np.concatenate([start + np.arange(count) for start, count in ranges])
    repeated = ops.take(values, np.repeat(range(component.size), component.counts), axis=1)
    return ops.cast(ops.equal(repeated, categories.astype(np.float32)), "float32")
