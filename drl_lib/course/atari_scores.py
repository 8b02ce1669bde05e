"""Scores on the four Atari games: measured for the stored agents and random play, and published."""

import json

import numpy as np
import pandas as pd

from drl_lib.api.pretrained import STORED, pretrained_steps

SCORES, NOOP_SCORES = "scores.json", "noop_scores.json"
NOOP_MAX = 30
"""With no-op starts, a game begins with up to this many frames of no action."""

# Mnih et al. (2015), Extended Data Table 2. They had no-op starts, and no sticky actions.
HUMAN = {"pong": 9.3, "breakout": 31.8, "seaquest": 20_182, "alien": 6_875}
DQN_2015 = {"pong": 18.9, "breakout": 401.2, "seaquest": 5_286, "alien": 3_069}


def measured(name: str, noop_starts: bool = False) -> dict[int, np.ndarray]:
    """The scores of greedy play in fresh games, by the checkpoint's steps. 0 is random play.

    With `noop_starts`, only the last checkpoint has scores.
    """
    path = STORED / name / (NOOP_SCORES if noop_starts else SCORES)
    scores = json.loads(path.read_text(encoding="utf-8"))
    return {int(steps): np.array(each) for steps, each in scores.items()}


def score_table(*names: str) -> pd.DataFrame:
    """A row for each game, with mean scores as text. By default, for every stored agent."""
    rows = {}
    for name in names or HUMAN:
        scores, steps = measured(name), pretrained_steps()[name][-1]
        rows[name.title()] = {
            "Random play": scores[0].mean(),
            "Stored agent": scores[steps].mean(),
            "With no-op starts": measured(name, noop_starts=True)[steps].mean(),
            "Its steps": steps,
            "Human (published)": HUMAN[name],
            "DQN, 50M steps (published)": DQN_2015[name],
        }
    table = pd.DataFrame.from_dict(rows, orient="index")
    return table.map(lambda number: f"{number:,.1f}".removesuffix(".0").replace("-", "−"))
