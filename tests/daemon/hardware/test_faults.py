"""Ways in which power daemons have left devices slow, against a kernel-like sysfs."""

import pytest
from structlog.testing import capture_logs

from cameld.board import Setting
from cameld.hardware.checkup import examine
from cameld.hardware.restore import restore
from support.kernel import Kernel, kill
from support.sysfs import CPU, make_tree

BIG_CAP, BIG_FLOOR = "policy4/scaling_max_freq", "policy4/scaling_min_freq"


def big(max_khz, min_khz=0):
    return Setting((0, min_khz), (600_000, max_khz), 350_000, 1)


def rehearse(machine):
    machine.apply(big(900_000), ())
    machine.release()


def test_limits_hold_only_during_a_gesture(kernel, start):
    machine = start()
    machine.apply(big(900_000, 700_000), ())
    assert kernel.range("policy0") == (200_000, 600_000)
    assert kernel.range("policy4") == (700_000, 900_000)
    assert kernel.range("gpu")[1] == 350_000_000
    assert not machine.throttled()
    machine.release()
    assert kernel.is_open()


def test_only_changed_limits_are_written(kernel, start):
    machine = start()
    machine.apply(Setting((0, 200_000), (1_400_000, 2_000_000), None, None), ())
    assert kernel.writes == []
    machine.apply(big(900_000), ())
    kernel.writes.clear()
    machine.apply(big(1_000_000), ())
    assert kernel.writes == [(BIG_CAP, 1_000_000)]


def test_a_cluster_that_goes_offline_mid_gesture_is_freed_on_its_return(kernel, start, time):
    machine = start()
    machine.apply(big(900_000), ())
    kernel.offline.add("policy4")
    machine.apply(big(800_000), ())
    machine.release()
    assert kernel.requests["policy0/scaling_max_freq"] is None
    assert machine.retry_in_s
    assert any("cannot restore" in problem for problem in machine.problems())
    kernel.offline.clear()
    machine.handle_events()
    assert kernel.is_open()
    time.run(machine)
    assert machine.retry_in_s is None
    assert machine.problems() == []


def test_a_cap_on_an_offline_cluster_stays_owed_across_restarts(kernel, start, journal_dir):
    machine = start()
    machine.apply(big(900_000), ())
    kernel.offline.add("policy4")
    machine.close()
    assert "bring them online" in restore(kernel.tree.root, journal_dir).owed[0]
    machine = start()
    kernel.offline.clear()
    machine.retry()
    assert kernel.is_open()


def test_nothing_is_capped_for_a_renderer_whose_cluster_is_offline(kernel, start):
    kernel.tree.write({f"{CPU}/online": "0-3"})
    machine = start()
    machine.apply(big(900_000), ())
    assert kernel.is_open()
    assert machine.throttled()


def test_a_cluster_that_was_offline_at_the_start_joins_the_board(tree, start, time):
    policy = tree.path("policy4")
    policy.rename(tree.root / "away")
    machine = start()
    assert len(machine.board.clusters) == 1
    (tree.root / "away").rename(policy)
    time.run(machine)
    assert len(machine.board.clusters) == 2
    machine.apply(big(900_000), ())
    assert tree.get(BIG_CAP) == 900_000


def test_a_cluster_whose_files_were_unreadable_joins_when_it_comes_online(tree, start, time):
    files = {path: path.read_text() for path in tree.path("policy4").iterdir()}
    for path in files:
        path.write_text("")
    tree.write({f"{CPU}/online": "0-3"})
    machine = start()
    assert len(machine.board.clusters) == 1
    for path, text in files.items():
        path.write_text(text)
    tree.write({f"{CPU}/online": "0-7"})
    time.run(machine)
    assert [cluster.cpus for cluster in machine.board.clusters] == [(0, 1, 2, 3), (4, 5, 6, 7)]


def test_our_own_caps_are_never_taken_for_the_originals(tree, start):
    tree.set(BIG_CAP, 1_700_000)
    before = tree.limits()
    for max_khz in (900_000, 500_000):
        machine = start()
        machine.apply(big(max_khz, 400_000), ())
        assert tree.get(BIG_CAP) == max_khz
        kill(machine)
    start().close()
    assert tree.limits() == before


def test_an_unreadable_limit_is_left_alone(tree, start):
    tree.set(BIG_CAP, "<unknown>")
    machine = start()
    machine.apply(big(900_000, 700_000), ())
    assert tree.get("policy0/scaling_max_freq") == 600_000
    assert tree.get(BIG_FLOOR) == 200_000
    machine.close()
    assert tree.path(BIG_CAP).read_text() == "<unknown>\n"
    messages = [finding["message"] for finding in examine(tree.root)["findings"]]
    assert "cpu4-7: scaling_max_freq cannot be read, so cameld leaves it alone." in messages


def test_governors_are_left_as_they_are(tree, start):
    governors = {"policy0/scaling_governor": "ondemand", "policy4/scaling_governor": "performance"}
    for key, governor in governors.items():
        tree.set(key, governor)
    start().apply(big(900_000), ())
    assert {key: tree.path(key).read_text().strip() for key in governors} == governors


@pytest.mark.parametrize("old", [False, True])
def test_an_operators_floor_is_neither_crossed_nor_locked(kernel, start, old):
    kernel.refuses_crossed = old
    kernel.write(BIG_FLOOR, 1_400_000)
    machine = start()
    machine.apply(big(600_000, 600_000), ())
    assert kernel.range("policy4") == (1_400_000, 1_500_000)
    machine.release()
    assert kernel.range("policy4") == (1_400_000, 2_000_000)
    assert not kernel.refusals


def test_a_pinned_clock_moves_both_ways_on_an_old_kernel(kernel, start):
    kernel.refuses_crossed = True
    machine = start()
    for khz in (600_000, 1_500_000, 400_000, 2_000_000, 300_000):
        machine.apply(big(khz, khz), ())
        assert kernel.range("policy4") == (khz, khz)
    machine.release()
    assert kernel.is_open()
    assert not kernel.refusals


@pytest.mark.parametrize("visibly", [True, False])
@pytest.mark.parametrize("mid_gesture", [True, False])
def test_a_thermal_cap_is_never_made_permanent(kernel, start, visibly, mid_gesture):
    if not mid_gesture:
        kernel.heat("policy4", 416_000, visibly=visibly)
    machine = start()
    machine.apply(big(900_000, 700_000), ())
    kernel.heat("policy4", 416_000, visibly=visibly)
    # A cap that was there at the start, with no cooling device behind it, is planned within.
    assert machine.throttled() or machine.board.clusters[1].steps[-1].khz == 400_000
    row = machine.limits()[1]
    assert (row["asked_max_khz"], row["effective_max_khz"]) == (900_000, 400_000)
    machine.release()
    kernel.heat("policy4", None)
    assert kernel.is_open()


def test_an_operators_cap_under_a_thermal_one_survives(kernel, start):
    kernel.write(BIG_CAP, 1_500_000)
    kernel.heat("policy4", 1_000_000)
    machine = start()
    machine.apply(big(600_000), ())
    machine.release()
    kernel.heat("policy4", None)
    assert kernel.range("policy4")[1] == 1_500_000


@pytest.mark.parametrize("theirs_khz", [500_000, 1_200_000])
def test_a_cap_set_during_a_gesture_stays(kernel, start, theirs_khz):
    machine = start()
    machine.apply(big(900_000), ())
    kernel.write(BIG_CAP, theirs_khz)
    machine.apply(big(1_600_000), ())
    assert kernel.range("policy4")[1] == theirs_khz
    machine.release()
    assert kernel.range("policy4")[1] == theirs_khz


@pytest.mark.parametrize("then", [None, big(600_000), big(900_000, 900_000)])
def test_a_floor_set_behind_our_pinned_clock_stays(tree, monkeypatch, start, then):
    kernel = Kernel(tree, monkeypatch, lag_reads=2)
    machine = start()
    machine.apply(big(800_000, 800_000), ())
    kernel.settle()
    kernel.write(BIG_FLOOR, 1_400_000)
    machine.apply(then, ())
    machine.release()
    assert kernel.range("policy4") == (1_400_000, 2_000_000)


def test_an_operators_cap_is_never_exceeded_in_a_tree_of_plain_files(tree, start):
    machine = start()
    tree.set(BIG_CAP, 1_200_000)
    for asked_khz, expected_khz in ((900_000, 900_000), (1_600_000, 1_200_000)):
        machine.apply(big(asked_khz), ())
        assert tree.get(BIG_CAP) == expected_khz
    machine.apply(big(900_000), ())
    tree.set(BIG_CAP, 1_100_000)
    machine.release()
    assert tree.get(BIG_CAP) == 1_100_000


def test_a_gpu_step_that_the_kernel_rounds_is_still_ours(tmp_path, monkeypatch, start):
    kernel = Kernel(make_tree(tmp_path / "n2", gpu_mhz=(399.999994, 666.666656)), monkeypatch)
    machine = start(kernel.tree.root)
    machine.apply(big(900_000)._replace(gpu_max_khz=machine.board.gpu[0].khz), ())
    assert kernel.range("gpu")[1] == 399_999_994
    machine.release()
    assert kernel.is_open()


def test_nodes_made_anew_are_opened_again(kernel, start):
    machine = start()
    rehearse(machine)
    kernel.remake_nodes()
    machine.apply(big(900_000), ())
    assert kernel.range("policy4")[1] == 900_000
    assert machine.problems() == []


def test_plain_files_made_anew_are_opened_again(tree, start):
    machine = start()
    rehearse(machine)
    tree.path(BIG_CAP).unlink()
    tree.set(BIG_CAP, 2_000_000)
    machine.apply(big(900_000), ())
    assert tree.get(BIG_CAP) == 900_000


@pytest.mark.parametrize("from_the_start", [True, False])
def test_refused_writes_give_a_few_log_lines_and_degraded_status(kernel, start, from_the_start):
    kernel.read_only = from_the_start
    with capture_logs() as logs:
        machine = start()
        rehearse(machine)
        kernel.read_only = True
        for _ in range(10_000 if from_the_start else 100):
            machine.apply(big(900_000), ())
            machine.release()
    assert len(logs) == 3
    assert "cannot set cpu4-7: Permission denied" in machine.problems()
    assert machine.retry_in_s is None
    kernel.read_only = False
    machine.apply(big(900_000), ())
    assert machine.problems() == []


def test_a_dry_run_writes_nothing(kernel, start, journal_dir):
    machine = start(dry_run=True, board="rk3399")
    machine.apply(big(900_000), ())
    assert machine.limits()[1]["asked_max_khz"] == 900_000
    assert machine.throttled()
    assert kernel.writes == []
    assert not journal_dir.exists()
