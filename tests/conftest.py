"""What several test files share."""

import subprocess
import sysconfig
from pathlib import Path

import pytest

COMMAND = Path(sysconfig.get_path("scripts")) / "radonfit"


@pytest.fixture
def command(tmp_path):
    """Runs radonfit in the test's folder, and checks its exit status."""

    def run(*arguments, status=0, **options):
        done = subprocess.run(
            [COMMAND, *map(str, arguments)], cwd=tmp_path, capture_output=True, **options
        )
        done.stderr = done.stderr.decode()
        assert status in (None, done.returncode) and "panicked" not in done.stderr, done.stderr
        return done

    return run
