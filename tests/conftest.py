import os
from pathlib import Path

import pytest
from hypothesis import settings

import ltrlib

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real():
    """Loads a real collection by name."""
    if not os.environ.get("LTRLIB_DATA"):
        pytest.skip("LTRLIB_DATA is not set")
    return ltrlib.load


@pytest.fixture(scope="session")
def reference(real):
    """Other tools' outputs, in a folder beside LTRLIB_DATA."""
    folder = Path(os.environ["LTRLIB_DATA"]).resolve().parent / "reference"
    if not folder.is_dir():
        pytest.skip("there is no reference folder beside LTRLIB_DATA")
    return folder


@pytest.fixture(scope="session")
def small():
    return ltrlib.simulate(15, 5, 12, n_grades=4, seed=11).normalized()


@pytest.fixture(scope="session")
def cases():
    """Small invented files, each in a form that users bring."""
    return Path(__file__).with_name("cases")


@pytest.fixture
def write(tmp_path):
    def write(name, contents):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    return write
