import importlib
import os
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from finedeme.cli import main

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and reference code, which is not part of the project."""
    if not SHARED.is_dir():
        pytest.skip("needs ../shared")
    return SHARED


@pytest.fixture(scope="session")
def reference(shared):
    """Imports a module of ../shared/reference by name."""
    sys.path.append(str(shared / "reference"))
    return importlib.import_module


@pytest.fixture(scope="session")
def peers():
    """The folder of the older programs, which the PEERS variable names."""
    if not os.environ.get("PEERS"):
        pytest.skip("needs the older programs in $PEERS")
    return Path(os.environ["PEERS"])


@pytest.fixture(scope="session")
def cli():
    """Runs a command in this process, and checks its exit status."""

    def run(*words, status=0):
        result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run
