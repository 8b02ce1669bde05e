"""Our DQN on CartPole, with the settings of `dqn_sb3.py`. Prints seconds, after a warm-up."""

import json
import sys
import time

import drl_lib as drl

given = json.loads(sys.argv[1])
agent = drl.DQN(
    envs=given["envs"],
    hidden=(200, 200),
    activation="relu",
    batch_size=32,
    updates_per_step=1.0,
    learning_starts=0,
    learning_rate=1e-3,
    discount=0.99,
    epsilon=0.1,
    replay_size=10_000,
    copy_period=256,
    n_step=1,
    double=False,
    loss=drl.rules.huber_loss,
    clip_norm=10,
)


def time_training(agent):
    drl.train(agent, "CartPole-v1", steps=160, progress=False)
    start_time = time.perf_counter()
    drl.train(agent, "CartPole-v1", steps=given["steps"], progress=False)
    return time.perf_counter() - start_time


variants = {"default": agent, "overlap": agent.replace(overlap=True)}
print(json.dumps({name: time_training(each) for name, each in variants.items()}))
