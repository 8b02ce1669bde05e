"""Measure speed. Each figure is a ratio of two things that were timed in turn, in this one run.

Run it on a quiet machine. The first run installs the peers in `_build/peers`.
"""

import argparse
import math
import os
import platform
import sys
from collections import defaultdict
from functools import partial
from statistics import median

from harness import (
    ROUND_COUNT,
    THREAD_COUNTS,
    install_peers,
    print_script,
    report_ratios,
    report_times,
    run_script,
    time_script,
)

CLASSIC_CONTROL = {"algorithm": "dqn", "every": 5_000, "episodes": 20}
SOLVE_TASKS = {
    "dqn-cartpole": CLASSIC_CONTROL | {"task": "CartPole-v1", "threshold": 475},
    "dqn-mountaincar": CLASSIC_CONTROL | {"task": "MountainCar-v0", "threshold": -110},
    "dqn-acrobot": CLASSIC_CONTROL | {"task": "Acrobot-v1", "threshold": -100},
    "sac-pendulum": {"algorithm": "sac", "every": 1_000, "episodes": 20}
    | {"task": "Pendulum-v1", "threshold": -200},
    "ppo-hopper": {"algorithm": "ppo", "every": 20_000, "episodes": 5}
    | {"task": "Hopper-v5", "threshold": 2_000},
}
SOLVE_SEEDS = range(200, 203)
PEER_TIMEOUT_FACTOR = 2.5
"""A peer is stopped after this many times our median, or after a minute if that is longer."""


def compare_throughput(name, kind, steps, peer_steps, **settings):
    """Ours runs with and without `overlap`. Each peer gets the better of its thread counts."""
    speeds = defaultdict(list)
    for _ in range(ROUND_COUNT):
        times = run_script(sys.executable, f"{kind}_ours.py", steps=steps, **settings)
        for variant, seconds in times.items():
            speeds[variant].append(steps / seconds)
        for peer, count in peer_steps.items():
            arguments = settings | {"steps": count, "threads": THREAD_COUNTS}
            seconds = min(run_script(install_peers(), f"{kind}_{peer}.py", **arguments))
            speeds[peer].append(count / seconds)
    for variant in times:
        for peer in peer_steps:
            report_ratios(
                f"{name}, {variant}, times {peer}",
                [a / b for a, b in zip(speeds[variant], speeds[peer], strict=True)],
                f"{median(speeds[variant]):,.0f} against {median(speeds[peer]):,.0f} steps/s.",
            )


def compare_dqn():
    compare_throughput("DQN, 40 envs", "dqn", 32_000, {"sb3": 2_400, "rejax": 16_000}, envs=40)


def compare_dqn_with_fewer_envs():
    compare_throughput("DQN, 16 envs", "dqn", 16_000, {"sb3": 1_600, "rejax": 16_000}, envs=16)
    compare_throughput("DQN, 1 env", "dqn", 4_000, {"sb3": 1_000}, envs=1)


def compare_atari_dqn():
    compare_throughput("DQN on Breakout", "atari", 1_600, {"sb3": 480}, agent="dqn", warm=160)


def compare_atari_ppo():
    compare_throughput("PPO on Breakout", "atari", 3_072, {"sb3": 1_024}, agent="ppo", warm=2_048)


def compare_seeds():
    """Eight seeds from a cold start. The first round finds rejax's better thread count."""
    work, thread_counts = {"seed_count": 8, "steps": 80_000}, THREAD_COUNTS
    our_times, peer_times = [], []
    for _ in range(ROUND_COUNT):
        seconds, our_updates = time_script(sys.executable, "seeds_ours.py", **work)
        our_times.append(seconds)
        times = {}
        for count in thread_counts:
            times[count], updates = time_script(
                install_peers(), "seeds_rejax.py", threads=count, **work
            )
            assert math.isclose(sum(updates), sum(our_updates), rel_tol=0.01)
        thread_counts = [min(times, key=times.get)]
        peer_times.append(min(times.values()))
    report_ratios(
        "Eight seeds, our time over rejax's",
        [a / b for a, b in zip(our_times, peer_times, strict=True)],
        f"{median(our_times):.1f} s against {median(peer_times):.1f} s, threads {thread_counts}.",
    )


def time_to_solve(python, script, label, timeout=None, **arguments):
    """For each seed, the seconds from a cold start, and whether it passed the threshold."""
    for seed in SOLVE_SEEDS:
        seconds, steps = time_script(python, script, timeout, seed=seed, **arguments)
        outcome = f"solved after {steps:,} steps" if steps else "NOT SOLVED"
        print(f"  {label}, seed {seed}: {outcome}, {seconds:.1f} s", flush=True)
        yield seconds, bool(steps)


def compare_solving(presets, libraries):
    """If a seed fails, ours counts as infinite, and a peer's only as the time that it used."""
    for preset in presets:
        protocol = SOLVE_TASKS[preset]
        results = time_to_solve(sys.executable, "solve_ours.py", preset, preset=preset, **protocol)
        our_times = [seconds if is_solved else math.inf for seconds, is_solved in results]
        timeout = min(max(PEER_TIMEOUT_FACTOR * median(our_times), 60), 3_600)
        for library in libraries:
            peer = partial(run_script, install_peers(), "solve_zoo.py", library=library, **protocol)
            threads = min(THREAD_COUNTS, key=lambda n: peer(threads=n, seed=0, timed_steps=512))  # noqa: B023
            arguments = protocol | {"library": library, "threads": threads}
            label = f"{library} on {threads} thread(s)"
            results = time_to_solve(install_peers(), "solve_zoo.py", label, timeout, **arguments)
            report_times(f"{preset}, our time over {library}'s", our_times, [s for s, _ in results])


def compare_within(script, *ratios):
    """Report ratios, such as "plain / ours", between the timings that one script prints."""
    rounds = [run_script(sys.executable, script) for _ in range(ROUND_COUNT)]
    for ratio in ratios:
        names = numerator, denominator = ratio.split(" / ")
        detail = [f"{name} {median(each[name] for each in rounds):.3g} s" for name in names]
        values = [each[numerator] / each[denominator] for each in rounds]
        report_ratios(f"{script}, {ratio}", values, ", ".join(detail) + ".")


BENCHMARKS = {
    "dqn": compare_dqn,
    "dqn-envs": compare_dqn_with_fewer_envs,
    "seeds": compare_seeds,
    "solve": partial(compare_solving, list(SOLVE_TASKS)[:3], ["sb3"]),
    "pendulum": partial(compare_solving, ["sac-pendulum"], ["sbx", "sb3"]),
    "hopper": partial(compare_solving, ["ppo-hopper"], ["sbx", "sb3"]),
    "atari-dqn": compare_atari_dqn,
    "atari-ppo": compare_atari_ppo,
    "cliff": partial(compare_within, "cliff.py", "plain / ours", "shortcut / ours"),
    "checkpoints": partial(compare_within, "checkpoints.py", "saving / run"),
    "atari-checkpoints": partial(print_script, "checkpoints_atari.py"),
    "sweep": partial(compare_within, "sweep.py", "one core / two cores"),
    "tenfold": partial(print_script, "tenfold.py"),
    "commands": partial(print_script, "commands.py"),
    "transfer": partial(print_script, "transfer.py"),
    "chapters": partial(print_script, "chapters.py"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=BENCHMARKS, action="append")
    chosen = parser.parse_args().only or BENCHMARKS
    print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}.")
    print(f"Median of {ROUND_COUNT} rounds, and their range.")
    for name in chosen:
        BENCHMARKS[name]()
