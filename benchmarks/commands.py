"""Time the command line from start to exit, on a small input and on ten times as much."""

import subprocess
import sys
import tempfile
import time

COMMANDS = {
    "train sarsa-cliff --task Taxi-v4 --steps": 10_000,
    "train dqn-cartpole --task Taxi-v4 --steps": 8_000,
    "train ppo-cartpole --task FrozenLake-v1 --steps": 10_000,
    "train breakout --task ALE/Qbert-v5 --steps": 1_536,
    "eval seaquest --max-steps 1000 --episodes": 1,
}


def seconds(command):
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        drl = [sys.executable, "-m", "drl_lib", *command.split()]
        subprocess.run(drl, cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - began


print("| Command | Seconds | Ten times as many |")
for command, size in COMMANDS.items():
    small, large = (seconds(f"{command} {each}") for each in (size, 10 * size))
    print(f"| `drl {command} {size}` | {small:.1f} | {large:.1f} |", flush=True)
