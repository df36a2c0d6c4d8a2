"""When the service trains, and what becomes of the trainer."""

import os

import psutil
import pytest

from support.kernel import Kernel
from support.learning import browse_slowly, stand_in_trainer
from support.service import browse, scroll, until


def plug(tree, online):
    tree.supply("battery", type="Battery", status="Charging" if online else "Discharging")
    tree.supply("ac", type="Mains", online=int(online))
    tree.supply("battery", type="Battery", status="Charging" if online else "Discharging")


def version(client):
    return client.status()["models"]["fps"]["scroll"]


def trainer(daemon, client):
    until(lambda: client.status()["learning"]["training"])
    return psutil.Process([entry for entry in daemon.logged if "pid" in entry][-1]["pid"])


def test_drift_flag_plug_in_retrain_swap_and_undo(start, tree, camelctl):
    plug(tree, False)
    daemon = start(idle_s=0)
    with daemon.connect() as client:
        factory = version(client)
        assert browse_slowly(client, daemon.skip) >= 5
        learning = client.status()["learning"]
        assert learning["flagged"] >= 5
        assert not learning["training"]
        assert "plug the charger in" in camelctl(daemon, "retrain", exit_code=1)

        plug(tree, True)
        until(lambda: version(client) != factory, timeout_s=200)
        plug(tree, False)
        assert browse_slowly(client, daemon.skip, pages=range(6, 9)) == 0
        assert "in use" in camelctl(daemon, "models", "list").partition("fps:")[2].splitlines()[1]
        assert camelctl(daemon, "export", "--json")

    own = daemon.state_dir / "users" / str(os.getuid())
    assert {path.stat().st_mode & 0o077 for path in own.rglob("*")} == {0}
    (model,) = own.glob("fps-models/*.zip")
    daemon.stop()
    good = model.read_bytes()
    model.with_name("000002.zip").write_bytes(good[:500] + b"damage" + good[506:])
    daemon.start()
    with daemon.connect() as client:
        assert version(client) != factory
        assert "000002.zip is damaged" in camelctl(daemon, "status")
        listed = camelctl(daemon, "models", "rollback", "fps", "--json")["fps"]
        assert [each["withdrawn"] for each in listed] == [True, True]
        assert version(client) == factory
        assert not client.status()["degraded"]
        assert "nothing to roll back" in camelctl(daemon, "models", "rollback", "fps", exit_code=1)


def test_retrain_on_request_then_erase(start, camelctl):
    daemon = start()
    with daemon.connect() as client:
        factory = version(client)
        browse_slowly(client, daemon.skip)
        assert not (daemon.state_dir / "users").exists()  # too few to be worth a write
        with daemon.connect() as other:
            assert "retrained" in other.request({"type": "retrain"}, "retrained")["outcomes"][0]
        assert version(client) != factory
        browse_slowly(client, daemon.skip, pages=[0], speed=0.1)
        camelctl(daemon, "erase", "--yes")
        until(lambda: version(client) == factory)
        camelctl(daemon, "export", "--json")
        assert not list((daemon.state_dir / "users").iterdir())


@pytest.mark.parametrize("hot", [False, True])
def test_frames_under_a_thermal_cap_are_not_kept(start, tree, monkeypatch, hot):
    kernel, daemon = Kernel(tree, monkeypatch), start()
    kernel.heat("policy0", 200_000 if hot else None)
    with daemon.connect() as client:
        assert browse_slowly(client, daemon.skip, pages=range(2))
        assert bool(client.status()["learning"]["flagged"]) != hot


def test_the_trainer_gives_way_and_comes_back(start, tree, home, monkeypatch):
    monkeypatch.delattr("os.pidfd_open")  # as before Linux 5.3
    plug(tree, False)
    stand_in_trainer(home, monkeypatch, "os.read(0, 1); os._exit(1)")
    daemon = start(idle_s=0)
    with daemon.connect() as client:
        browse_slowly(client, daemon.skip)
        browse(client)
        plug(tree, True)
        process = trainer(daemon, client)
        assert process.nice() == 19
        assert os.sched_getscheduler(process.pid) == os.SCHED_IDLE
        plug(tree, False)
        daemon.skip(1)
        until(lambda: not process.is_running())  # with no status request to prompt it

        plug(tree, True)
        process = trainer(daemon, client)
        scroll(client)
        until(lambda: not process.is_running())
        scroll(client, "end")

        process = trainer(daemon, client)
        tree.cooling(type="cpufreq-cpu4", state=2)
        daemon.skip(1)
        until(lambda: not process.is_running())
        assert not client.status()["degraded"]


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("os._exit(0)", 0),
        ("os._exit(3)", 3),
        ("os.write(int(os.environ['CAMELD_RESULTS_FD']), b'[1]'); os._exit(0)", 0),
    ],
)
def test_a_failed_trainer_is_tried_again_only_later(start, tree, home, monkeypatch, code, status):
    def failures():
        return sum(entry["event"] == "training failed" for entry in daemon.logged)

    plug(tree, False)
    stand_in_trainer(home, monkeypatch, code)
    daemon = start(idle_s=0)
    with daemon.connect() as client:
        browse_slowly(client, daemon.skip)
        plug(tree, True)
        (problem,) = until(lambda: client.status()["problems"])
        assert f"status {status}" in problem
        browse_slowly(client, daemon.skip, pages=range(6, 8))
        assert failures() == 1
        daemon.skip(60)
        until(lambda: failures() == 2)


def test_stray_lines_from_the_trainer_do_no_harm(start, home, monkeypatch):
    stand_in_trainer(home, monkeypatch, "print('a banner'); atexit.register(print, 'goodbye')")
    with start().connect() as client:
        assert client.request({"type": "retrain"}, "retrained")["outcomes"] == []
        assert not client.status()["degraded"]


def test_an_idle_service_has_no_timer(start):
    daemon = start()
    with daemon.connect() as client:
        scroll(browse(client))
        daemon.skip(0)
        assert daemon.loop.has_timers
        scroll(client, "end")
        daemon.skip(0)
        assert not daemon.loop.has_timers


def test_no_training_near_a_passive_trip_point(start, tree, camelctl):
    zone = "/sys/class/thermal/thermal_zone0"
    files = {"temp": 68_000, "trip_point_0_type": "passive", "trip_point_0_temp": 70_000}
    tree.write({f"{zone}/{name}": str(value) for name, value in files.items()})
    daemon = start()
    assert "the machine is hot" in camelctl(daemon, "retrain", exit_code=1)
