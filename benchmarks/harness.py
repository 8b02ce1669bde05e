"""Running each contender in a process of its own, and reporting ratios."""

import json
import math
import os
import subprocess
import sys
import time
import venv
from functools import cache
from pathlib import Path
from statistics import median

DIRECTORY = Path(__file__).absolute().parent
ROUND_COUNT = 3
THREAD_COUNTS = [1, 2]


def run_script(python, script, timeout=None, **arguments):
    """Run `script` with `arguments` as JSON, and return the JSON that it prints."""
    command = [python, DIRECTORY / script, json.dumps(arguments)]
    return json.loads(subprocess.check_output(command, timeout=timeout))


def time_script(python, script, timeout=None, **arguments):
    """The seconds from starting Python to its exit, and its output, which is None on a timeout."""
    start_time = time.perf_counter()
    try:
        output = run_script(python, script, timeout, **arguments)
    except subprocess.TimeoutExpired:
        output = None
    return time.perf_counter() - start_time, output


@cache
def install_peers():
    """The interpreter of an environment that has the packages of `peers.txt`."""
    home = DIRECTORY.parent / "_build" / "peers"
    python = home / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not home.exists():
        venv.create(home, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-qr", DIRECTORY / "peers.txt"], check=True)
    return python


def report_ratios(name, ratios, detail):
    spread = f"{min(ratios):.3g} to {max(ratios):.3g}"
    print(f"{name}: {median(ratios):.3g} ({spread}). {detail}", flush=True)


def report_times(name, our_times, peer_times):
    """A peer's time is only a lower bound if it timed out. Ours is infinite if it failed."""
    ratio = median(our_times) / median(peer_times)
    print(f"{name}: {ratio:.2f}" if math.isfinite(ratio) else f"{name}: ours failed", flush=True)


def print_script(script):
    subprocess.run([sys.executable, DIRECTORY / script], check=True)
