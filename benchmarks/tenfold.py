"""Time each kind of work on a small input and on ten times as much, once it has compiled.

Most of these tasks played no part in tuning. Words after the script's name pick rows.
"""

import sys
import tempfile
import time
from functools import cache, partial

import numpy as np
import psutil

import drl_lib as drl

GRID = drl.Gridworld("\n".join(["S" + "." * 49, *["." * 50] * 48, "." * 49 + "G"]))
IMAGES = drl.preset("breakout").agent.replace(envs=8)
REPLAYED = drl.preset("dqn-atari").agent.replace(
    torso="small", hidden=256, envs=8, replay_size=400, learning_starts=0, updates_per_step=0.125
)


def training(agent, task):
    return lambda steps: drl.train(agent, task, steps=steps, progress=False)


@cache
def trained():
    return training(drl.DQN(), "Acrobot-v1")(40)


def resumed(steps):
    with tempfile.TemporaryDirectory() as folder:
        for total in steps // 2, steps:
            drl.train(drl.DQN(), "Acrobot-v1", steps=total, out=folder, progress=False)


def swept(seeds):
    grid = {"step_size": [0.1, 0.5]}
    return drl.sweep(
        drl.QLearning(), "Taxi-v4", grid, seeds=range(seeds), steps=2_000, jobs=1, progress=False
    )


def compared(seeds):
    scores = np.random.default_rng(0).normal(size=(4, seeds))
    drl.stats.compare(dict(enumerate(scores)))


WORK = {
    "Q-learning on Taxi": (training(drl.QLearning(), "Taxi-v4"), 5_000, "steps"),
    "SARSA on FrozenLake": (training(drl.Sarsa(), "FrozenLake-v1"), 5_000, "steps"),
    "Expected SARSA on a 50×50 grid": (training(drl.ExpectedSarsa(), GRID), 5_000, "steps"),
    "DQN on Taxi": (
        training(drl.DQN(replay_size=2_000, learning_starts=0), "Taxi-v4"),
        4_000,
        "steps",
    ),
    "Deep SARSA on FrozenLake": (
        training(drl.DeepSarsa(replay_size=2_000, learning_starts=0), "FrozenLake-v1"),
        8_000,
        "steps",
    ),
    "DRQN on Catch": (
        training(drl.DRQN(replay_size=1_000, learning_starts=0), "Catch-v0"),
        2_048,
        "steps",
    ),
    "REINFORCE on FrozenLake": (training(drl.Reinforce(), "FrozenLake-v1"), 10_000, "steps"),
    "PPO on a 50×50 grid": (training(drl.PPO(), GRID), 4_096, "steps"),
    "PQN on Q*bert": (training(IMAGES, "ALE/Qbert-v5"), 768, "steps"),
    "DQN on Space Invaders": (training(REPLAYED, "ALE/SpaceInvaders-v5"), 640, "steps"),
    "Stopping and resuming DQN": (resumed, 8_000, "steps"),
    "Evaluating on Acrobot": (lambda count: trained().evaluate(count), 128, "episodes"),
    "Filming Acrobot": (lambda count: drl.video(trained(), max_steps=count), 30, "steps"),
    "Sweeping Q-learning on Taxi": (swept, 2, "seeds"),
    "Comparing four agents": (compared, 10, "seeds"),
}


def measured(work, times):
    """Mean seconds, and the process's memory in MB while it still holds the last result."""
    began = time.perf_counter()
    for _ in range(times):
        result = work()  # noqa: F841
    return (time.perf_counter() - began) / times, psutil.Process().memory_info().rss / 1e6


print("| Work | Size | Seconds | Ten times the size | Ratio | More memory, in MB |")
for name, (work, size, unit) in WORK.items():
    if all(word in name for word in sys.argv[1:]):
        work(size)
        small, large = measured(partial(work, size), 3), measured(partial(work, 10 * size), 1)
        times = f"{small[0]:.2f} | {large[0]:.2f} | {large[0] / small[0]:.1f}"
        print(f"| {name} | {size:,} {unit} | {times} | {large[1] - small[1]:.0f} |", flush=True)
