"""REINFORCE with and without a baseline, and PPO by backpropagation and by DFA."""

from itertools import pairwise
from typing import Any

import numpy as np

from drl_lib import stats
from drl_lib.agents import PPO, Reinforce
from drl_lib.config.schedules import Linear
from drl_lib.course.studies.design import Condition, Study
from drl_lib.course.studies.results import Results
from drl_lib.envs import Task
from drl_lib.training.evaluation import EvaluationConfig
from drl_lib.training.recipe import Budget, Recipe

SHARED: dict[str, Any] = {
    "discount": 0.99,
    "hidden": (64, 64),
    "activation": "relu",
    "network": None,
    "torso": "2013",
    "motion": False,
    "layer_norm": False,
    "momentum": 0.0,
    "shared": False,
    "value_weight": 1.0,
    "initial_std": 0.6,
    "optimiser": "adam",
    "square_decay": 0.999,
    "optimiser_epsilon": 1e-8,
    "clip_norm": None,
    "credit": "backprop",
    "feedback_scale": 1.0,
    "overlap": False,
    "record_angle": False,
    "batch_size": 256,
    "value_learning_rate": 3e-3,
    "entropy_bonus": 0.0,
    "advantage": None,
    "loss": None,
}


def conditions(name: str, env: str, steps: int, scale_inputs: bool | str) -> list[Condition]:
    """PPO has its preset's settings. DFA takes them over with no tuning of its own."""
    shared: dict[str, Any] = SHARED | {"scale_inputs": scale_inputs}
    reinforce = Reinforce(
        **shared,
        envs=16,
        learning_rate=5e-3,
        standardise=False,
        baseline=True,
        value_updates=32,
        longest_wait=2_000,
    )
    ppo = PPO(
        **shared,
        envs=32,
        learning_rate=Linear(1e-3, 5e-5, steps=steps),
        standardise=True,
        rollout=32,
        epochs=10,
        trace_decay=0.95,
        clip=0.2,
    )
    agents = {
        "REINFORCE, no baseline": reinforce.replace(baseline=False),
        "REINFORCE": reinforce,
        "PPO": ppo,
        "PPO with DFA": ppo.replace(credit="dfa"),
    }
    return [
        Condition(
            {"task": name, "agent": label},
            Recipe(agent=agent, task=Task(env)),
            Budget(steps=steps),
            EvaluationConfig(episodes=100),
        )
        for label, agent in agents.items()
    ]


STUDY = Study(
    "What do a baseline and PPO add to REINFORCE, and can PPO learn by DFA?",
    [
        *conditions("CartPole", "CartPole-v1", 100_000, scale_inputs="bounds"),
        *conditions("Acrobot", "Acrobot-v1", 200_000, scale_inputs=False),
    ],
    seeds=range(10, 18),
)


def compare_while_learning(results: Results) -> stats.Comparison:
    """Each agent against the one before it, on each task, by its mean score during training.

    Episodes are weighted by their length, so that every training step counts equally.
    """
    scores, pairs = {}, []
    for task in results.table["task"].unique():
        curves = results.where(task=task).curves("agent")
        for agent, seeds in curves.items():
            means = [np.average(each["score"], weights=each["length"]) for each in seeds]
            scores[f"{task}: {agent}"] = means
        pairs += [(f"{task}: {later}", f"{task}: {earlier}") for earlier, later in pairwise(curves)]
    return stats.compare(scores, pairs=pairs)
