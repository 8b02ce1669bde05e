"""Virtual environments that know nothing of the checkout."""

import os
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from hatchling.build import build_wheel

EXECUTE = """
import sys, nbclient, nbformat
print([cell.get("outputs") for cell in nbclient.execute(nbformat.read(sys.argv[1], 4)).cells])
"""


class Environment:
    def __init__(self, folder, python, variables):
        subprocess.run([python, "-m", "venv", folder / "venv"], check=True)
        self.folder = folder
        self.programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
        ours = ("PYTHON", "PYTEST", "DRL_", "JUPYTER")
        clean = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        path = os.pathsep.join([str(self.programs), os.environ["PATH"]])
        self.variables = clean | {"PATH": path, "PYTHONUTF8": "1"} | variables

    def run(self, program, *arguments, cwd=None):
        done = subprocess.run(
            [self.programs / program, *arguments],
            cwd=cwd or self.folder,
            env=self.variables,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def execute(self, notebook, folder):
        """Run a copy of the notebook in `folder`, and return its outputs as text."""
        return self.run("python", "-c", EXECUTE, shutil.copy(notebook, folder), cwd=folder)


@pytest.fixture(scope="module")
def new_environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    yield lambda python=sys.executable, **variables: Environment(folder, python, variables)
    shutil.rmtree(folder)  # It takes gigabytes, and pytest would keep it.


@pytest.fixture(scope="module")
def built_wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("downloads")
    with chdir(repository):
        return Path(folder, build_wheel(str(folder)))
