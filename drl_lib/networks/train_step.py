"""An optimiser for some networks and one loss, with NumPy minibatches as its input."""

from collections.abc import Callable, Hashable, Mapping

import numpy as np

from drl_lib.networks.backend import Compiled, to_tensor
from drl_lib.networks.credit import angle_between, split_into_stages
from drl_lib.networks.network import Network, check_finite, to_32_bits
from drl_lib.networks.settings import NetworkSettings
from drl_lib.networks.update import (
    MOMENT_COUNTS,
    ComputeLoss,
    OptimizerHyperparameters,
    Update,
    compile_update,
)
from drl_lib.rules.arrays import Tensor


class TrainStep:
    """Minimises `compute_loss(params, batch) -> (loss, metrics)`.

    `params` has an attribute for each of `networks`, and `batch` one for each column and constant.
    Train steps with equal `loss_key` share their compiled code.
    """

    def __init__(
        self,
        settings: NetworkSettings,
        networks: Mapping[str, Network],
        compute_loss: ComputeLoss,
        loss_key: Hashable,
    ) -> None:
        self.settings, self.networks = settings, networks
        optimiser = "momentum" if settings.momentum else settings.optimiser
        architectures = tuple((name, each.architecture) for name, each in networks.items())
        clips_gradient = settings.clip_norm is not None
        self.update = Update(
            architectures, loss_key, compute_loss, optimiser, settings.credit, clips_gradient
        )
        self.moments = [
            to_tensor(np.zeros(network.weights.shape, np.float32))
            for _ in range(MOMENT_COUNTS[optimiser])
            for network in networks.values()
        ]
        self.update_count = self._reported_count = 0
        self._functions: dict[Hashable, tuple[Compiled, list[str]]] = {}
        self._metric_sums: list[Tensor] = []
        self._metric_names: list[str] = []
        self._latest_sums: tuple[Tensor, int] = None, 0
        self._latest: tuple[Mapping[str, np.ndarray], Mapping[str, float]] | None = None
        self._wait_for_results: Callable[[], list[Tensor]] | None = None

    def __call__(
        self,
        batches: Mapping[str, np.ndarray],
        learning_rate: float,
        observations: np.ndarray,
        **constants: float,
    ) -> np.ndarray:
        """Make one update per minibatch, and return the first network's outputs at `observations`.

        Each of `batches` has the axes (update, example, ...). `constants` may change between calls.
        With `overlap`, the outputs predate these updates, which take effect during the next call.
        """
        if not self.settings.overlap:
            function, arguments = self._prepare_run(batches, learning_rate, observations, constants)
            return check_finite(self._store_results(function(*arguments)))
        network = next(iter(self.networks.values()))
        [outputs] = network.predict_with([network.weights], observations)
        self.start(batches, learning_rate, **constants)
        return outputs

    def start(
        self, batches: Mapping[str, np.ndarray], learning_rate: float, **constants: float
    ) -> None:
        """Begin the updates on another thread. Nothing changes until `finish` or the next call."""
        self.finish()
        observations = batches["observation"][0, : self.update.architectures[0][1].length]
        function, arguments = self._prepare_run(batches, learning_rate, observations, constants)
        self._wait_for_results = function.start(*arguments)

    def finish(self) -> None:
        """Wait for any updates that were started, and give the networks their new weights."""
        if self._wait_for_results:
            results, self._wait_for_results = self._wait_for_results(), None
            check_finite(self._store_results(results))

    def _prepare_run(
        self,
        batches: Mapping[str, np.ndarray],
        learning_rate: float,
        observations: np.ndarray,
        constants: Mapping[str, float],
    ) -> tuple[Compiled, list[Tensor]]:
        self._latest = batches, constants
        function, self._metric_names = self._get_function("run", batches, constants)
        return function, self._get_arguments(learning_rate, observations, batches, constants)

    def _store_results(self, results: list[Tensor]) -> Tensor:
        """Keep the new weights, moments and metrics, and return the first network's outputs."""
        assert self._latest is not None
        outputs, metric_sums, *vectors = results
        for network in self.networks.values():
            network.weights = vectors.pop(0)
        self.moments = vectors
        self._latest_sums = metric_sums, len(self._latest[0]["observation"])
        self.update_count += self._latest_sums[1]
        self._metric_sums.append(metric_sums)
        return outputs

    def collect_metrics(self) -> dict[str, float]:
        """The mean of each metric over the updates since the last call, if there were any."""
        if not self._metric_sums:
            return {}
        sums = np.sum(list(map(np.asarray, self._metric_sums)), axis=0, dtype=float)
        means = sums / (self.update_count - self._reported_count)
        self._metric_sums, self._reported_count = [], self.update_count
        norm, *others = zip(self._metric_names, means.tolist(), strict=False)
        return dict([*others, norm])

    def get_latest_metric(self, name: str) -> float:
        """The mean of one metric over the updates of the latest finished call."""
        sums, update_count = self._latest_sums
        return float(np.asarray(sums)[self._metric_names.index(name)]) / update_count

    def compare_gradients(
        self, batches: Mapping[str, np.ndarray], **constants: float
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """On the last minibatch: the gradient that the first network follows, and the true one."""
        function, _ = self._get_function("compare_gradients", batches, constants)
        results = function(*self._get_arguments(0, np.zeros(0), batches, constants))
        arrays = [np.array(each) for each in results]
        return arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :]

    def measure_angles(self) -> dict[str, float]:
        """If `record_angle`, each hidden layer's angle to the true gradient on the latest batch."""
        if not (self.settings.record_angle and self._latest):
            return {}
        batches, constants = self._latest
        last_batch = {name: column[-1:] for name, column in batches.items()}
        followed, true = self.compare_gradients(last_batch, **constants)
        _, stages = split_into_stages(self.update.architectures[0][1], range(len(true)))
        return {
            f"angle_{depth}": angle_between(followed[indices[0]], true[indices[0]])
            for depth, (_, indices, _) in enumerate(stages[:-1], start=1)
        }

    def get_state(self) -> dict[str, np.ndarray]:
        state = dict(zip(self._get_moment_keys(), map(np.array, self.moments), strict=True))
        return state | {f"{name}/updates": np.array(self.update_count) for name in self.networks}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        self.moments = [to_tensor(state[key]) for key in self._get_moment_keys()]
        count = int(state[f"{next(iter(self.networks))}/updates"])
        self.update_count = self._reported_count = count

    def _get_moment_keys(self) -> list[str]:
        indices = range(MOMENT_COUNTS[self.update.optimiser])
        return [f"{name}/moment_{index}" for index in indices for name in self.networks]

    def _get_function(
        self, method: str, batches: Mapping[str, np.ndarray], constants: Mapping[str, float]
    ) -> tuple[Compiled, list[str]]:
        key = method, tuple(constants), tuple(batches)
        if key not in self._functions:  # Hashing `update` on every call would be slower.
            feedback_counts = tuple(len(network.feedback) for network in self.networks.values())
            self._functions[key] = compile_update(self.update, method, feedback_counts, *key[1:])
        return self._functions[key]

    def _get_arguments(
        self,
        learning_rate: float,
        observations: np.ndarray,
        batches: Mapping[str, np.ndarray],
        constants: Mapping[str, float],
    ) -> list[Tensor]:
        settings, networks = self.settings, list(self.networks.values())
        hyperparameters = OptimizerHyperparameters(
            learning_rate,
            settings.square_decay,
            settings.optimiser_epsilon,
            settings.momentum,
            settings.clip_norm or 0,
            self.update_count,
        )
        return [
            np.array([*hyperparameters, *constants.values()], dtype=np.float32),
            to_32_bits(observations),
            *[network.weights for network in networks],
            *self.moments,
            *[matrix for network in networks for matrix in network.feedback],
            *networks[0].scaling,
            *map(to_32_bits, batches.values()),
        ]
