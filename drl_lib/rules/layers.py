"""The equations of the layers that go beyond a weighted sum and an activation."""

from drl_lib.rules.arrays import Tensor, ops_for


def with_motion(images: Tensor, colours: int = 1) -> Tensor:
    """Each change from one frame to the next, times 8, and then the newest frame.

    The frames are the last axis, oldest first. Nothing is lost, but a small ball now outweighs a
    large, still background.
    """
    changes = images[..., colours:] - images[..., :-colours]
    return ops_for(images).concatenate([8 * changes, images[..., -colours:]], axis=-1)


def layer_norm(pre_activations: Tensor) -> Tensor:
    """Give a layer's units mean 0 and variance 1, in each example."""
    ops = ops_for(pre_activations)
    centred = pre_activations - ops.mean(pre_activations, axis=-1, keepdims=True)
    return centred * (ops.mean(centred * centred, axis=-1, keepdims=True) + 1e-5) ** -0.5


def dueling_values(state_value: Tensor, advantages: Tensor) -> Tensor:
    """Q(s, a) = V(s) + A(s, a) − mean A(s, ·). `state_value` is a column."""
    return state_value + advantages - ops_for(advantages).mean(advantages, axis=-1, keepdims=True)


def lstm_step(pre_activations: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """The next output and cell state. Each unit has four columns of x W + h U + b."""
    ops = ops_for(pre_activations)
    z_input, z_forget, z_candidate, z_output = ops.split(pre_activations, 4, axis=-1)
    cell = _sigmoid(z_forget) * cell + _sigmoid(z_input) * ops.tanh(z_candidate)
    return _sigmoid(z_output) * ops.tanh(cell), cell


def _sigmoid(z: Tensor) -> Tensor:
    return 0.5 + 0.5 * ops_for(z).tanh(0.5 * z)  # This is 1 / (1 + e⁻ᶻ), and cannot overflow.
