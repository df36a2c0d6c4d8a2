import contextlib
import json
import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from camel_lab.daemon import Daemon
from cameld.ctl.main import main
from support.service import browse
from support.sysfs import make_tree


@contextlib.contextmanager
def place():
    """Not tmp_path: a socket's path must be short, and some tests connect as other users."""
    with tempfile.TemporaryDirectory(prefix="cameld-") as directory:
        Path(directory).chmod(0o755)
        yield Path(directory)


@pytest.fixture
def home():
    with place() as directory:
        yield directory


@pytest.fixture
def tree(home):
    return make_tree(home / "root")


@pytest.fixture
def daemon(home, tree):
    """A daemon of the test's own, with an empty config at `home`/cameld.toml."""
    (home / "cameld.toml").touch()
    with Daemon(home, tree.root, "odroid-xu3", home / "cameld.toml") as running:
        yield running
    assert "Traceback" not in running.log()


@pytest.fixture(scope="session")
def _common():
    with place() as directory:
        tree = make_tree(directory / "root")
        with Daemon(directory, tree.root, "odroid-xu3") as running:
            yield running, tree
        assert "Traceback" not in running.log()


@pytest.fixture
def common(_common):
    """A daemon for tests that leave nothing behind but totals."""
    return _common[0]


@pytest.fixture
def common_tree(_common):
    return _common[1]


@pytest.fixture
def browser(daemon):
    with daemon.connect() as client:
        yield browse(client)


@pytest.fixture
def camelctl():
    def run(daemon, *args, exit_code=0):
        result = CliRunner().invoke(main, ["--socket", str(daemon.socket), *map(str, args)])
        assert result.exit_code == exit_code, result.output
        return json.loads(result.stdout) if "--json" in args else result.output

    return run
