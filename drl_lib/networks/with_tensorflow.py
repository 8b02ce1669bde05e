"""The backend on TensorFlow, which is the default."""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from drl_lib.networks import threads
from drl_lib.networks.startup import capture_native_stderr
from drl_lib.rules.arrays import Tensor

# TensorFlow reads these as it starts. A value that is already set takes precedence.
for name, value in {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",  # Leave memory on the GPU for other kernels.
    "TF_NUM_INTEROP_THREADS": "2",  # One for acting, and one for an update beside it.
    "XLA_FLAGS": "--xla_cpu_prefer_vector_width=512",
}.items():
    os.environ.setdefault(name, value)


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """TensorFlow creates 300,000 objects as it loads, and scanning them takes seconds."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()  # Together, these move the objects to the oldest generation.
        if was_enabled:
            gc.enable()


@contextmanager
def _set_thread_count() -> Iterator[None]:
    """The variable is removed afterwards, since a child process may need another value."""
    name = "TF_NUM_INTRAOP_THREADS"
    was_set = name in os.environ
    os.environ.setdefault(name, str(threads.thread_count))
    try:
        yield
    finally:
        if not was_set:
            del os.environ[name]


with capture_native_stderr(), _pause_garbage_collection(), _set_thread_count():
    import keras
    import tensorflow as tf
    from tensorflow.python.eager.context import context

    tf.function(lambda x: x + 1, jit_compile=True, autograph=False)(tf.zeros(1))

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

DeviceError = tf.errors.OpError
"""What a computation raises when the hardware or its libraries fail."""

_EagerTensor = type(tf.zeros(1))
"""`tf.constant` makes one of these and then copies it, which takes five times as long."""

_BACKGROUND = ThreadPoolExecutor(max_workers=2, thread_name_prefix="drl-update")
"""An agent has at most two train steps: a policy's and a critic's."""


def to_tensor(array: np.ndarray) -> Tensor:
    """Move an array to the device that computes."""
    return tf.identity(array)


def get_device() -> str:
    """Where computations run: "CPU", or "GPU" and the model's name."""
    gpus = tf.config.get_visible_devices("GPU")
    if not gpus:
        return "CPU"
    return f"GPU {tf.config.experimental.get_device_details(gpus[0]).get('device_name', '')}"


def grad(function: Callable[[Any], tuple[Tensor, Any]], weights: Any) -> tuple[Any, Any]:
    """For `function(weights) -> (scalar, extra)`: the scalar's gradient, and `extra`.

    `weights` is any tree of tensors, and the gradient has the same structure.
    """
    with tf.GradientTape() as tape:
        tape.watch(weights)
        value, extra = function(weights)
    return tape.gradient(value, weights, unconnected_gradients="zero"), extra


def scan(step: Callable[[Any, Tensor], Any], inputs: Tensor, start: Any) -> Any:
    """Each result of `state = step(state, row)`, stacked. It compiles once, however many rows."""
    return tf.scan(step, inputs, start)


def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
    """Have XLA turn a chain of small operations into one pass over memory."""
    return tf.function(function, jit_compile=True, autograph=False)


class Compiled:
    """A function from arrays to a list of tensors, compiled for each set of shapes it meets.

    XLA compiles all of it, unless it convolves on a CPU. TensorFlow's own convolutions are up to
    three times as fast there, so then XLA gets only the parts that were given to `fuse`.

    Calling a `tf.function` checks and converts every argument in Python, which takes a fifth of a
    small agent's time. So this looks up the concrete function and calls it by name. That and
    `_EagerTensor` are private APIs, which is why the version of TensorFlow is bounded.
    """

    def __init__(
        self, function: Callable[..., list[Tensor]], has_convolutions: bool = False
    ) -> None:
        self._function, self._xla = function, not has_convolutions or get_device() != "CPU"
        self._variable_type = (np.ndarray, _EagerTensor) if has_convolutions else np.ndarray
        self._versions: dict[tuple[Any, ...], tuple[Any, list[Tensor], int]] = {}

    def __call__(self, *arrays: Tensor) -> list[Tensor]:
        """NumPy arrays may change shape from call to call. With convolutions, so may tensors."""
        return self._bind(arrays)()

    def start(self, *arrays: Tensor) -> Callable[[], list[Tensor]]:
        """Begin the call on another thread, and return a function that waits for its results."""
        return _BACKGROUND.submit(self._bind(arrays)).result

    def _bind(self, arrays: Sequence[Tensor]) -> Callable[[], list[Tensor]]:
        """Tracing happens here, so a user's code never runs on another thread."""
        shapes = tuple(tuple(a.shape) for a in arrays if isinstance(a, self._variable_type))
        tensors = [_EagerTensor(a, None) if isinstance(a, np.ndarray) else a for a in arrays]
        if shapes not in self._versions:
            traced = tf.function(self._function, jit_compile=self._xla, autograph=False)
            concrete = traced.get_concrete_function(*tensors)
            self._versions[shapes] = concrete, concrete.captured_inputs, len(concrete.outputs)
        concrete, captured, output_count = self._versions[shapes]
        return partial(context().call_function, concrete.name, tensors + captured, output_count)


class DeviceTable:
    """Rows of bytes in the device's memory, initially zero. Writing some does not copy the rest."""

    def __init__(self, row_count: int, row_shape: tuple[int, ...]) -> None:
        table = tf.Variable(tf.zeros((row_count, *row_shape), tf.uint8), trainable=False)

        def write(indices: Tensor, rows: Tensor) -> None:
            table.assign(tf.tensor_scatter_nd_update(table, indices[:, None], rows))

        self.read, self.write = fuse(lambda indices: tf.gather(table, indices)), fuse(write)
