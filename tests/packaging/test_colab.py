"""A stand-in for Google Colab: Python 3.13, the versions that Colab has, and no checkout.

`DRL_COLAB_PINS` names a requirements file of those versions. Only Colab's upload button is faked.
"""

import os
import shutil
from pathlib import Path

import pytest

from drl_lib.teaching.colab import with_setup
from drl_lib.teaching.notebooks import read

ROOT = Path(__file__).parents[2]
NOTEBOOKS = [
    f"{folder}/{path.name}"
    for folder in ("chapters", "solutions")
    for path in sorted((ROOT / folder).glob("*.ipynb"))
]
UPLOAD_BUTTON = """
import pathlib, sys, types
wheel = pathlib.Path(sys.argv[1])
files = types.SimpleNamespace(upload=lambda: {wheel.name: wheel.read_bytes()})
sys.modules["google.colab"] = types.SimpleNamespace(files=files)
"""

pytestmark = pytest.mark.slow


def packages(environment):
    return set(environment.run("pip", "list", "--format=freeze").split())


@pytest.fixture(scope="module")
def colab(new_environment, built_wheel):
    """The environment after the set-up cell, which must be usable with no restart."""
    if not (pins := os.environ.get("DRL_COLAB_PINS")):
        pytest.skip("Set DRL_COLAB_PINS to a file of Colab's versions: see book/manual/install.md.")
    python = shutil.which(os.environ.get("DRL_COLAB_PYTHON", "python3.13"))
    assert python, "Python 3.13 is not on PATH. Name it in DRL_COLAB_PYTHON."
    colab = new_environment(python, DRL_QUICK="1")
    assert colab.run("python", "--version").startswith("Python 3.13")
    colab.run("pip", "install", "--no-compile", "--requirement", ROOT / pins, "nbclient")
    colab.before = packages(colab)
    cell = with_setup(read(ROOT / NOTEBOOKS[0]), address=None).cells[0].source
    script = [UPLOAD_BUTTON, cell, cell, "import drl_lib; print(drl_lib.__file__)"]
    colab.printed = colab.run("python", "-c", "\n".join(script), built_wheel)
    return colab


def test_the_set_up_cell_installs_once_and_changes_no_package(colab):
    assert colab.printed.count("Installed drl_lib") == 1
    assert str(colab.folder) in colab.printed.splitlines()[-1]
    assert colab.before < packages(colab)


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_the_notebook_runs_outside_the_checkout(colab, name, tmp_path):
    assert "output_type" in colab.execute(ROOT / name, tmp_path)
