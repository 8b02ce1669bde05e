"""Train a peer until its evaluation passes a threshold. Prints the steps, or null on failure.

Given `timed_steps`, it prints instead the seconds that so many steps take, once it has compiled.
"""

import json
import sys
import time

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize, sync_envs_normalization
from zoo import create_model, load_settings

given = json.loads(sys.argv[1])
task, seed = given["task"], given["seed"]
settings = load_settings(given["algorithm"], task.replace("Hopper-v5", "Hopper-v4"))
steps = int(settings.pop("n_timesteps"))
env = make_vec_env(task, settings.pop("n_envs", 1), seed)
evaluation_env = make_vec_env(task, given["episodes"], seed=1_000 + seed)
if is_normalized := settings.pop("normalize", False):
    env = VecNormalize(env, gamma=settings["gamma"])
    evaluation_env = VecNormalize(evaluation_env, training=False, norm_reward=False)
model = create_model(given["library"], given["algorithm"], env, settings, seed, given["threads"])


class StopAtThreshold(BaseCallback):
    is_solved = False

    def _on_step(self):
        if self.num_timesteps % given["every"] == 0:
            if is_normalized:
                sync_envs_normalization(env, evaluation_env)
            mean, _ = evaluate_policy(self.model, evaluation_env, given["episodes"])
            self.is_solved = bool(mean >= given["threshold"])
        return not self.is_solved


if "timed_steps" in given:
    model.learn(getattr(model, "learning_starts", 0) + 256)
    start_time = time.perf_counter()
    model.learn(given["timed_steps"], reset_num_timesteps=False)
    print(time.perf_counter() - start_time)
else:
    callback = StopAtThreshold()
    model.learn(steps, callback)
    print(json.dumps(model.num_timesteps if callback.is_solved else None))
