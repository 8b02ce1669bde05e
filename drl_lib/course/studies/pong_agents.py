"""The three Pong agents of Bhat et al.

Each run has 200,000 steps, which is about 200 games. The report's had 12,000 games.
"""

from typing import Any

from drl_lib.agents import DQN, Reinforce
from drl_lib.api.atari_presets import ONE_FRAME_A_STEP, game
from drl_lib.course.studies.atari import SEEDS, SHORT_RUN, condition
from drl_lib.course.studies.design import Study
from drl_lib.course.studies.policy_gradients import SHARED

POLICY: dict[str, Any] = SHARED | {
    "torso": None,
    "hidden": (200,),
    "activation": "sigmoid",
    "scale_inputs": True,
    "optimiser": "rmsprop",
    "square_decay": 0.99,
    "learning_rate": 1e-3,
    "baseline": False,
    "value_updates": 32,
    "standardise": True,
    "envs": 8,
    "longest_wait": 4_000,
}
FRAMES = game("Pong", screen="105x80", frames=1, options=ONE_FRAME_A_STEP, ends_at="point")
DIFFERENCES = FRAMES.replace(difference=True)
VALUES = DQN(**SHORT_RUN, double=False).replace(learning_rate=1e-3)
AGENTS = {
    "Policy gradient, differences": (Reinforce(**POLICY), DIFFERENCES),
    "Policy gradient, frames": (Reinforce(**POLICY), FRAMES),
    "DQN, differences": (VALUES, DIFFERENCES),
}

STUDY = Study(
    "On Pong, does a policy gradient beat DQN, and do differences beat single frames?",
    [condition({"agent": name}, *pair, 200_000, final_games=10) for name, pair in AGENTS.items()],
    SEEDS,
)
