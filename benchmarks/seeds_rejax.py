"""Several seeds of rejax's DQN under `vmap`, at our default sizes. Prints each one's update count.

rejax has only one-step targets, and slows as its replay buffer grows. So ours is given the same
targets, and the same small buffer.
"""

import json
import os
import sys
import warnings

given = json.loads(sys.argv[1])
os.environ["NPROC"] = str(given["threads"])  # XLA reads this as it starts.
warnings.filterwarnings("ignore", "Explicitly requested dtype")

import jax  # noqa: E402
from rejax import DQN  # noqa: E402

algorithm = DQN.create(
    env="CartPole-v1",
    agent_kwargs={"activation": "elu"},
    num_envs=40,
    num_epochs=10,
    batch_size=128,
    fill_buffer=1_000,
    learning_rate=2e-3,
    gamma=0.995,
    eps_start=1.0,
    eps_end=0.05,
    exploration_fraction=10_000 / given["steps"],
    buffer_size=10_000,
    target_update_freq=120,
    polyak=0.0,
    ddqn=True,
    total_timesteps=given["steps"],
    eval_freq=given["steps"],
    skip_initial_evaluation=True,
).replace(eval_callback=lambda *_: 0)
keys = jax.random.split(jax.random.PRNGKey(0), given["seed_count"])
states, _ = jax.jit(jax.vmap(algorithm.train))(keys)
print(json.dumps(states.q_ts.step.tolist()))
