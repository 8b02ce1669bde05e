"""The package as a user installs it, away from the checkout, with its own dependencies alone."""

import json
import re

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def installed(new_environment):
    return new_environment()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_trains_cartpole_plays_a_stored_agent_and_runs_a_lab(
    source, installed, built_wheel, repository, tmp_path
):
    run, folder = installed.run, tmp_path / "run"
    package = {"wheel": built_wheel, "git": f"git+{repository.as_uri()}"}[source]
    run("pip", "uninstall", "--yes", "drl-lib")
    run("pip", "install", "-c", repository / "constraints.txt", package, "nbclient", "ipykernel")

    run("drl", "train", "dqn-cartpole", "--out", folder)
    assert json.loads(run("drl", "eval", folder, "--json"))["mean"] > 200
    played = run("drl", *["eval", "breakout", "--episodes", "2", "--max-steps", "400", "--json"])
    assert json.loads(played)["mean"] >= 5
    outputs = installed.execute(repository / "solutions/03_sarsa_and_q_learning.ipynb", tmp_path)
    assert re.search(r"(\d+) of \1 coding exercises passed", outputs)
