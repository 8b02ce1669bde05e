"""The Atari comparison of Roibu (2019), with the DFA agents that it could not run.

Each run has 125,000 steps at 44×44, where the thesis's had about 50 million at 84×84.
"""

from itertools import product

from drl_lib.agents import DQN, DeepSarsa
from drl_lib.api.atari_presets import game
from drl_lib.course.studies.atari import SEEDS, SHORT_RUN, condition
from drl_lib.course.studies.design import Study

AGENTS = DQN(**SHORT_RUN, double=False), DeepSarsa(**SHORT_RUN, next_action="redrawn")

STUDY = Study(
    "How do DQN and Deep SARSA compare on Atari, by backpropagation or DFA?",
    [
        condition(
            {"task": name, "agent": agent.label, "credit": credit},
            agent.replace(credit=credit),
            game(name, screen="44x44", ends_at="life"),
            125_000,
            final_games=100,
        )
        for name, agent, credit in product(("Breakout", "Seaquest"), AGENTS, ("backprop", "dfa"))
    ],
    SEEDS,
)
