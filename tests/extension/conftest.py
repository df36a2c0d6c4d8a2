import pytest

from camel_lab.daemon import Daemon
from camel_lab.sim.sysfs import write_sysfs
from cameld.board import load_board


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("daemon")
    write_sysfs(load_board("odroid-xu3"), folder / "root")
    with Daemon(folder, folder / "root", board="odroid-xu3") as running:
        yield running
