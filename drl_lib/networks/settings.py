"""The settings that all deep agents share. This module does not load TensorFlow."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from drl_lib.config.functions import Function
from drl_lib.config.schedules import PositiveSchedule
from drl_lib.config.settings import Positive, Settings


def _to_widths(hidden: Any) -> Any:
    return (hidden,) if isinstance(hidden, int) else hidden


Activation = Literal["relu", "elu", "silu", "tanh", "sigmoid"]
Widths = Annotated[
    tuple[Annotated[int, Field(ge=1, le=8192)], ...],
    Field(max_length=32),
    BeforeValidator(_to_widths),
]


class NetworkSettings(Settings):
    hidden: Widths = (128, 128)
    """The width of each hidden layer."""
    activation: Activation = "relu"
    """The hidden layers' activation."""
    torso: Literal["2015", "2013", "small"] | None = "2013"
    """The convolutional encoder of images. With None, images and grids are flattened."""
    motion: bool = False
    """Show the network a stack's newest image, and in place of the others, what changed in each."""
    layer_norm: bool = False
    """Normalise the pre-activations of each layer in `hidden`."""
    network: Function | None = None
    """Your own `network(inputs, outputs)`, which returns a Keras model, in place of those layers.

    `inputs` is the number of features, or for images their (height, width, channels).
    """
    scale_inputs: bool | Literal["bounds"] = True
    """Standardise observations by the running mean and deviation of those seen in training.

    "bounds" maps their declared bounds onto [-1, 1] instead, and False leaves them as they are.
    """
    optimiser: Literal["adam", "rmsprop", "sgd"] = "adam"
    """The rule that turns a gradient into a step."""
    learning_rate: PositiveSchedule = 1e-3
    """α: a number or a schedule."""
    square_decay: Annotated[float, Field(ge=0, lt=1)] = 0.999
    """β: the decay of the optimiser's average of squared gradients."""
    optimiser_epsilon: Positive = 1e-8
    """ε₀: what keeps the optimiser from dividing by zero."""
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """For RMSprop, how much of each step carries over to the next."""
    clip_norm: Positive | None = None
    """Rescale any gradient whose norm is larger than this."""
    overlap: bool = False
    """Update the networks on another core, while acting and sampling use the earlier weights."""
    credit: Literal["backprop", "dfa", "dfa-swapped"] = "backprop"
    """How hidden layers learn. "dfa-swapped" is DFA with a deliberate mistake."""
    feedback_scale: Positive = 1.0
    """The size of DFA's random matrices."""
    record_angle: bool = False
    """Add to `run.episodes` each hidden layer's angle, in degrees, to the true gradient."""

    @model_validator(mode="after")
    def _check_swap(self) -> Self:
        if self.credit == "dfa-swapped" and (self.network or self.hidden != self.hidden[::-1]):
            raise ValueError("dfa-swapped needs hidden layers that mirror each other in width")
        return self

    @model_validator(mode="after")
    def _check_momentum(self) -> Self:
        if self.momentum and self.optimiser != "rmsprop":
            raise ValueError("momentum is a setting of optimiser='rmsprop'")
        return self

    def get_layout(self) -> dict[str, Any]:
        """The settings that decide the layers."""
        names = "activation", "scale_inputs", "torso", "motion", "layer_norm"
        return {"hidden": self.network or self.hidden} | {n: getattr(self, n) for n in names}
