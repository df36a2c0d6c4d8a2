import time as real_time

import pytest

from cameld.hardware import limit, speed
from cameld.hardware.machine import Machine
from support.kernel import Kernel, Time
from support.limits import case
from support.sysfs import make_tree


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(limit, "_SETTLE_PAUSES_S", (0,) * 6)
    monkeypatch.setattr(speed, "_MEASURE_S", 0.003)


@pytest.fixture
def time():
    return Time()


@pytest.fixture
def tree(tmp_path):
    return make_tree(tmp_path / "root")


@pytest.fixture
def kernel(tree, monkeypatch):
    return Kernel(tree, monkeypatch)


@pytest.fixture
def journal_dir(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def start(tree, journal_dir, time):
    """Opens a `Machine`, by default on `tree`, and closes it after the test."""
    machines = []

    def start(root=tree.root, **options):
        machines.append(Machine(root, journal_dir, now_s=time, **options))
        return machines[-1]

    yield start
    for machine in machines:
        machine.close()


@pytest.fixture
def forbid_sleep(monkeypatch):
    return lambda: monkeypatch.setattr(real_time, "sleep", lambda _: pytest.fail("it slept"))


@pytest.fixture
def boosted(tmp_path, monkeypatch):
    return Kernel(case("rk3566-boost-unreached", tmp_path)[0], monkeypatch)
