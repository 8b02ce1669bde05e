"""Several seeds of the default DQN on CartPole, with the settings of `seeds_rejax.py`."""

import json
import sys

import drl_lib as drl

given = json.loads(sys.argv[1])
agent = drl.DQN(n_step=1, replay_size=10_000)
seeds = range(given["seed_count"])
runs = drl.train(agent, "CartPole-v1", steps=given["steps"], seeds=seeds, progress=False)
print(json.dumps([int(run.state["network/updates"]) for run in runs]))
