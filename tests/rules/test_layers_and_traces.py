import numpy as np
import pytest

from drl_lib import rules
from drl_lib.rules.optimisers import rmsprop_with_momentum

ONES, NEVER = np.ones((3, 1)), np.zeros((3, 1), bool)
NEXT = np.array([[[0.0, 4.0]], [[8.0, 0.0]], [[2.0, 16.0]]])


@pytest.mark.parametrize(
    ("trace_decay", "expected"), [(0, [3, 5, 9]), (1, [3.75, 5.5, 9]), (0.5, [3.3125, 5.25, 9])]
)
def test_lambda_returns_run_from_q_learning_to_the_whole_rollout(trace_decay, expected):
    returns = rules.lambda_returns(ONES, 0.5 * ONES, NEVER, NEXT, trace_decay)
    assert returns.ravel() == pytest.approx(expected)


@pytest.mark.parametrize(("discount", "middle"), [(0.0, 1), (0.5, 5)])
def test_an_ending_or_a_time_limit_cuts_the_trace(discount, middle):
    finished, discounts = np.array([[False], [True], [False]]), np.array([[0.5], [discount], [0.5]])
    returns = rules.lambda_returns(ONES, discounts, finished, NEXT, 1.0)
    assert returns.ravel() == pytest.approx([1 + 0.5 * middle, middle, 9])


def test_dueling_values_average_to_the_states_value():
    values = rules.dueling_values(np.array([[10.0]]), np.array([[1.0, 2.0, 6.0]]))
    assert values.tolist() == [[8, 9, 13]]


def test_motion_is_each_change_times_8_and_then_the_newest_frame():
    assert rules.with_motion(np.array([[1.0, 1.0, 3.0, 2.0]])).tolist() == [[0, 16, -8, 2]]
    assert rules.with_motion(np.array([[1.0, 1.0, 3.0, 2.0]]), colours=2).tolist() == [
        [16, 8, 3, 2]
    ]
    assert rules.with_motion(np.array([[5.0]])).tolist() == [[5]]


def test_layer_norm_treats_each_example_alone_and_stays_finite_on_a_constant():
    normal = rules.layer_norm(np.array([[1.0, 3.0], [100.0, -100.0], [5.0, 5.0]]))
    assert normal.ravel() == pytest.approx([-1, 1, 1, -1, 0, 0], abs=1e-4)


def test_rmsprop_with_momentum_equals_that_of_keras():
    from drl_lib.networks.backend import keras

    variable, state = keras.Variable([1.0]), (np.ones(1), np.zeros(1), np.zeros(1))
    theirs = keras.optimizers.RMSprop(0.1, rho=0.9, momentum=0.8, epsilon=0.01)
    for gradient in (2.0, -1.0, 0.5):
        theirs.apply([keras.ops.array([gradient])], [variable])
        state = rmsprop_with_momentum(state[0], gradient, *state[1:], 0.1, 0.9, 0.01, 0.8)
    assert state[0] == pytest.approx(variable.numpy(), rel=1e-5)
