import re
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest
from hatchling.build import build_sdist
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


@pytest.fixture(autouse=True)
def in_the_repository(repository, monkeypatch):
    monkeypatch.chdir(repository)


def test_the_wheel_holds_the_whole_library_and_nothing_else(built_wheel):
    with zipfile.ZipFile(built_wheel) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    library = [path for path in Path("drl_lib").rglob("*") if "__pycache__" not in path.parts]
    assert packed == {path.as_posix() for path in library if path.is_file()}


def test_the_source_archive_holds_no_solutions(tmp_path):
    with tarfile.open(tmp_path / build_sdist(str(tmp_path))) as archive:
        names = archive.getnames()
    assert any(name.endswith("drl_lib/__init__.py") for name in names)
    assert not [name for name in names if "/solutions/" in name or name.endswith(".ipynb")]


def test_the_constraints_pin_every_dependency_by_name_and_version_alone():
    lines = Path("constraints.txt").read_text(encoding="utf-8").splitlines()
    pins = [line for line in lines if not line.startswith("#")]
    assert all(re.fullmatch(r"[a-z0-9-]+==[\w.]+", pin) for pin in pins)
    versions = dict(pin.split("==") for pin in pins)

    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for needed in map(Requirement, group):
            assert versions[canonicalize_name(needed.name)] in needed.specifier, needed
