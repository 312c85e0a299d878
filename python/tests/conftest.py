import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def run_command(tmp_path_factory):
    """Build the `mercer` command, and return a function that runs it and returns its output."""
    program = tmp_path_factory.mktemp("bin") / "mercer"
    subprocess.run(["go", "build", "-o", program, "./cmd/mercer"], cwd=Path(__file__).parents[2], check=True)

    def run(*arguments):
        result = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


@pytest.fixture
def run_script():
    """Return a function that runs source code in a new interpreter and returns its output."""

    def run(source):
        result = subprocess.run(
            [sys.executable, "-c", source], capture_output=True, text=True, timeout=1200, check=False
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run
