"""Things from outside the project: their absence skips a test, except in CI, where it fails."""

import os
import shutil
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
SHARED = PROJECT.parent / "shared" / "data"


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(relative):
    path = SHARED / relative
    if not path.exists():
        missing(f"needs ../shared/data/{relative}")
    return path


def program(name):
    return shutil.which(name) or missing(f"needs {name} on PATH")
