"""A model of Stable-Baselines3 or SBX, with the RL Baselines3 Zoo's settings.

The settings are read from the Zoo's own files. Importing the Zoo would add to its time.
"""

import os
from importlib import import_module
from importlib.metadata import distribution

import torch
import yaml

MODULES = {"sb3": "stable_baselines3", "sbx": "sbx"}


def load_settings(algorithm, key):
    path = distribution("rl-zoo3").locate_file(f"rl_zoo3/hyperparams/{algorithm}.yml")
    return yaml.safe_load(path.read_text(encoding="utf-8"))[key]


def create_model(library, algorithm, env, settings, seed, thread_count):
    """`settings` holds the model's arguments, without the Zoo's keys for environments and steps."""
    os.environ["NPROC"] = str(thread_count)  # XLA reads this as it starts.
    torch.set_num_threads(thread_count)
    model_class = getattr(import_module(MODULES[library]), algorithm.upper())
    arguments = dict(settings)
    if "policy_kwargs" in arguments:  # The Zoo writes these as a Python expression.
        arguments["policy_kwargs"] = eval(arguments["policy_kwargs"], {"nn": torch.nn})
    if library == "sbx" and "activation_fn" in arguments.get("policy_kwargs", {}):
        name = arguments["policy_kwargs"]["activation_fn"].__name__.lower()
        arguments["policy_kwargs"]["activation_fn"] = getattr(import_module("flax.linen"), name)
    return model_class(env=env, seed=seed, device="cpu", **arguments)
