"""Our DQN or PPO on Breakout, with the settings of `atari_sb3.py`. Prints seconds, once warm."""

import json
import sys
from contextlib import closing

import drl_lib as drl
from drl_lib.training.loop import Training
from drl_lib.training.recipe import Budget, Recipe

given = json.loads(sys.argv[1])
agents = {
    "dqn": drl.preset("dqn-atari").agent.replace(
        learning_starts=0,
        replay_size=10_000,
        epsilon=0.1,
        n_step=1,
        double=False,
        loss=drl.rules.huber_loss,
        clip_norm=10,
        device_replay=True,
    ),
    "ppo": drl.preset("ppo-atari").agent,
}


def time_training(agent):
    """With `overlap`, an update is in progress at both ends of the timed steps."""
    recipe = Recipe(agent=agent, task=drl.Task("ALE/Breakout-v5"))
    with closing(Training(recipe, [0], Budget(steps=10**9))) as training:
        training.advance(to_step=given["warm"])
        start_seconds = training.seconds
        training.advance(to_step=given["warm"] + given["steps"])
        return training.seconds - start_seconds


agent = agents[given["agent"]]
variants = {"default": agent, "overlap": agent.replace(overlap=True)}
print(json.dumps({name: time_training(each) for name, each in variants.items()}))
