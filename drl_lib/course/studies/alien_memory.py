"""The Alien comparison of Bhat et al., with a stack of four frames as a third agent.

Each run has 60,000 steps at 44×44. The report's pictures were 210×160, and it gives no budget. As
there, a step shows one frame, so the game's own flicker is left in.
"""

from drl_lib.agents import DQN, DRQN
from drl_lib.api.atari_presets import ALIEN_FLICKERS, game
from drl_lib.course.studies.atari import SHORT_RUN, condition
from drl_lib.course.studies.design import Study

PLAIN = DQN(**SHORT_RUN, double=False)
# Eight sequences of eight steps are as many transitions as the others have in a batch.
RECURRENT = DRQN(**SHORT_RUN, double=False, memory=256, sequence=8, burn_in=4).replace(batch_size=8)
AGENTS = {"One frame": (PLAIN, 1), "Four frames": (PLAIN, 4), "LSTM": (RECURRENT, 1)}

STUDY = Study(
    "On Alien, how much does an LSTM or a stack of frames add to a single frame?",
    [
        condition(
            {"agent": name},
            agent,
            game("Alien", screen="44x44", frames=frames, options=ALIEN_FLICKERS, ends_at="life"),
            60_000,
        )
        for name, (agent, frames) in AGENTS.items()
    ],
    seeds=range(3),
)
