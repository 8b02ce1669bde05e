"""The original and modified optimisers and clipping of Roibu (2019), Table 6.4.

The agent is Deep SARSA on Seaquest, where the thesis found the widest gap. Each run has 125,000
steps at 44×44, where the thesis's had about 50 million at 84×84.
"""

from drl_lib.agents import DeepSarsa
from drl_lib.api.atari_presets import ONE_FRAME_A_STEP, THESIS_MODIFIED, THESIS_ORIGINAL, game
from drl_lib.course.studies.atari import SEEDS, SHORT_RUN, condition
from drl_lib.course.studies.design import Study

OPTIMISER = "optimiser", "learning_rate", "square_decay", "momentum", "optimiser_epsilon"

STUDY = Study(
    "Do the thesis's modified optimiser and unclipped rewards beat the original ones?",
    [
        condition(
            {"settings": name},
            DeepSarsa(**SHORT_RUN | {k: table[k] for k in OPTIMISER}, next_action="redrawn"),
            game(
                "Seaquest",
                screen="44x44",
                options=ONE_FRAME_A_STEP,
                clip_rewards=name == "original",
            ),
            125_000,
        )
        for name, table in {"original": THESIS_ORIGINAL, "modified": THESIS_MODIFIED}.items()
    ],
    SEEDS,
)
