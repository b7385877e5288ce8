"""What users install is all of the package, and it runs away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from zipfile import ZipFile

import pytest
from pytest import approx

ROOT = Path(__file__).parents[1]
LAYERS = ["tables", "models", "inference", "reporting"]


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the tree, so that no earlier build can stand in for a missing file."""
    copy = tmp_path_factory.mktemp("source")
    for folder in ["bayestab", *LAYERS]:
        litter = shutil.ignore_patterns("__pycache__", ".*")
        shutil.copytree(ROOT / folder, copy / folder, symlinks=True, ignore=litter)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    return copy


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    """Built by way of the sdist, which must therefore be whole too."""
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, source)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def git_url(source):
    git = "git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    call(*git, "init")
    call(*git, "add", "--", "bayestab", *LAYERS, "pyproject.toml", "README.md", "LICENSE")
    call(*git, "-c", "commit.gpgsign=false", "commit", "--message", "The tree")
    return f"git+{source.as_uri()}"


def test_the_wheel_holds_every_file_of_the_package_and_nothing_else(source, wheel):
    expected = {
        Path("bayestab" * (folder in LAYERS), (parent / name).relative_to(source)).as_posix()
        for folder in ["bayestab", *LAYERS]
        for parent, _, names in (source / folder).walk()
        for name in names
        if not (parent / name).is_symlink()
    }
    with ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
    assert "bayestab/tables/datasets/asthma.csv" in expected


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git_url"])
def test_an_installed_copy_reproduces_the_papers(origin, request, tmp_path):
    call(sys.executable, "-m", "venv", tmp_path / "env")
    scripts = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    python = scripts / "python"
    # The dependencies are borrowed. A path in a .pth file does not bring its editable installs.
    site = call(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip()
    Path(site, "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    offline = "--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed"
    call(python, "-m", "pip", "install", *offline, request.getfixturevalue(origin), cwd=tmp_path)

    where = call(python, "-c", "import bayestab.models as m; print(m.__file__)", cwd=tmp_path)
    assert Path(where.strip()).is_relative_to(site)
    found = json.loads(call(scripts / "bayestab", "reproduce", "--json", cwd=tmp_path))
    assert found["baviera_consonni_la_rocca"]["poster"]["bf01"] == approx(3.06, rel=0.05)
