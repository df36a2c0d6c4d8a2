import contextlib
import json
import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from camel_lab.daemon import Daemon
from cameld.ctl.main import main
from support.sysfs import make_tree


@pytest.fixture
def home():
    """Short, for the socket's sake, and open, for a command that gives up root."""
    with tempfile.TemporaryDirectory(prefix="cameld-") as directory:
        Path(directory).chmod(0o755)
        yield Path(directory)


@pytest.fixture
def tree(home):
    return make_tree(home / "root")


@pytest.fixture
def start(home, tree):
    """Starts a daemon that takes the machine for idle after `idle_s`."""
    with contextlib.ExitStack() as stack:

        def start(idle_s=3600, env=None):
            (home / "cameld.toml").write_text(f"[learning]\nidle_s = {idle_s}\n")
            daemon = Daemon(home, tree.root, "odroid-xu3", home / "cameld.toml", env=env)
            return stack.enter_context(daemon)

        yield start
    assert "Traceback" not in (home / "cameld.log").read_text()


@pytest.fixture
def camelctl(home):
    def run(*args, exit_code=0):
        result = CliRunner().invoke(main, ["--socket", str(home / "cameld.sock"), *args])
        assert result.exit_code == exit_code, result.output
        return json.loads(result.stdout) if "--json" in args else result.output

    return run
