"""The backend on JAX. Each name does what its counterpart in `with_tensorflow` says."""

import os
from collections.abc import Callable
from typing import Any

import jax
import keras
import numpy as np

from drl_lib.rules.arrays import Tensor

# JAX would take three quarters of the GPU's memory at its first computation.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

__all__ = [
    "Compiled",
    "DeviceError",
    "DeviceTable",
    "fuse",
    "get_device",
    "grad",
    "keras",
    "scan",
    "to_tensor",
]

DeviceError = jax.errors.JaxRuntimeError


def to_tensor(array: np.ndarray) -> Tensor:
    return jax.numpy.array(array)


def get_device() -> str:
    first = jax.devices()[0]
    return "CPU" if first.platform == "cpu" else f"{first.platform.upper()} {first.device_kind}"


def grad(function: Callable[[Any], tuple[Tensor, Any]], weights: Any) -> tuple[Any, Any]:
    return jax.grad(function, has_aux=True)(weights)


def scan(step: Callable[[Any, Tensor], Any], inputs: Tensor, start: Any) -> Any:
    def step_and_collect(state: Any, row: Tensor) -> tuple[Any, Any]:
        state = step(state, row)
        return state, state

    return jax.lax.scan(step_and_collect, start, inputs)[1]


def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
    """XLA gets the whole of every compiled function, so there is nothing to add."""
    return function


class Compiled:
    def __init__(
        self, function: Callable[..., list[Tensor]], has_convolutions: bool = False
    ) -> None:
        self._function = jax.jit(function)

    def __call__(self, *arrays: Tensor) -> list[Tensor]:
        return self._function(*arrays)

    def start(self, *arrays: Tensor) -> Callable[[], list[Tensor]]:
        results = self(*arrays)  # JAX returns at once, and waits when a result is read.
        return lambda: results


class DeviceTable:
    _read = staticmethod(jax.jit(lambda table, indices: table[indices]))
    # Donating the table lets XLA write to it in place.
    _write = staticmethod(jax.jit(lambda table, i, rows: table.at[i].set(rows), donate_argnums=0))

    def __init__(self, row_count: int, row_shape: tuple[int, ...]) -> None:
        self._table = jax.numpy.zeros((row_count, *row_shape), np.uint8).block_until_ready()

    def read(self, indices: np.ndarray) -> Tensor:
        return self._read(self._table, indices)

    def write(self, indices: np.ndarray, rows: np.ndarray) -> None:
        self._table = self._write(self._table, indices, rows)
