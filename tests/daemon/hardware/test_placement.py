"""Real processes and real affinities, on a made-up board of two of this machine's CPUs."""

import os
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest

from cameld.board import Setting
from cameld.hardware import cpuset, processes
from cameld.hardware.restore import restore
from cameld.hardware.sysfs import read_line
from support import needs
from support.kernel import kill
from support.sysfs import make_tree

HOME = os.sched_getaffinity(0)
LITTLE, BIG = min(HOME), max(HOME)
UID = os.getuid()
SCOPE = "/user.slice/app-cameld-1f.scope"

# Runs under its first argument, and starts the roles in CHAIN as a chain of descendants. The last
# one starts a thread for each empty line of input, and a further chain for any other line.
CHAIN = """
import os, subprocess, sys, threading
def start(roles, **options):
    first, _, later = roles.partition(",")
    command = [sys.executable, "-S", sys.argv[0], first]
    return subprocess.Popen(command, env={**os.environ, "CHAIN": later}, **options)
if sys.argv[1] == "orphan" and os.fork():
    os._exit(0)
if roles := os.environ["CHAIN"]:
    print(os.getpid(), end=" ", flush=True)
    start(roles).wait()
else:
    print(os.getpid(), flush=True)
    children = []
    for line in sys.stdin:
        if line.strip():
            children.append(start(line.strip(), stdin=-1))
            continue
        thread = threading.Thread(target=threading.Event().wait, daemon=True)
        thread.start()
        print(thread.native_id, flush=True)
"""


class Chain:
    def __init__(self, process):
        self.process = process
        self.pids = self._read_pids()

    def fork(self, *roles):
        self.process.stdin.write(f"{','.join(roles)}\n".encode())
        return self._read_pids()

    def _read_pids(self):
        return [int(word) for word in self.process.stdout.readline().split()]

    def add_thread(self):
        self.process.stdin.write(b"\n")
        return int(self.process.stdout.readline())


@pytest.fixture
def spawn(tmp_path):
    script = tmp_path / "chain.py"
    script.write_text(CHAIN)
    with ExitStack() as stack:

        def spawn(first, *rest, prefix=()):
            command = [*prefix, sys.executable, "-S", script, first]
            env = {**os.environ, "CHAIN": ",".join(rest)}
            popen = subprocess.Popen(command, stdin=-1, stdout=-1, bufsize=0, env=env)
            return Chain(stack.enter_context(popen))

        yield spawn


@pytest.fixture
def tree(tmp_path):
    if LITTLE == BIG:
        needs.missing("needs two CPUs")
    return make_tree(tmp_path / "root", [([LITTLE], [200, 1400]), ([BIG], [200, 2000])])


def place(machine, cluster, renderer_pid=None):
    machine.apply(Setting((0, 0), (1_400_000, 2_000_000), None, cluster), ((1, renderer_pid),))


def masks(*threads):
    return [os.sched_getaffinity(thread) for thread in threads]


@pytest.mark.parametrize("killed", [False, True])
def test_affinities_come_back_also_for_new_threads(tree, start, spawn, journal_dir, killed):
    renderer, machine = spawn("renderer"), start()
    [pid], old, choosy = renderer.pids, renderer.add_thread(), renderer.add_thread()
    os.sched_setaffinity(choosy, {LITTLE})
    machine.track(1, UID, os.getpid(), pid)
    place(machine, 1, pid)
    assert masks(pid, old, choosy) == [{BIG}, {BIG}, {LITTLE}]
    place(machine, 0, pid)
    new = renderer.add_thread()
    assert masks(pid, old, new) == [{LITTLE}] * 3
    assert (len(machine.placement([1])), machine.placement([2])) == (1, [])
    if killed:
        kill(machine)
        restore(tree.root, journal_dir)
    machine.close()
    assert masks(pid, old, new, choosy) == [HOME, HOME, HOME, {LITTLE}]
    assert renderer.process.poll() is None


def test_the_drawing_processes_cpu_time_is_read_from_one_call_to_the_next(start, spawn):
    renderer, machine = spawn("renderer"), start()
    machine.track(1, UID, os.getpid(), renderer.pids[0])
    assert machine.cpu_s(1) is None  # there is nothing to count from yet
    for _ in range(20):
        renderer.add_thread()
    assert machine.cpu_s(1) > 0
    assert machine.cpu_s(2) is None
    renderer.process.stdin.close()
    renderer.process.wait()
    assert machine.cpu_s(1) is None


def test_an_operators_affinity_is_neither_widened_nor_lost(start, spawn):
    [pid], machine = spawn("renderer").pids, start()
    machine.track(1, UID, os.getpid(), pid)
    place(machine, 0, pid)
    os.sched_setaffinity(pid, {BIG})
    machine.release()
    place(machine, 0, pid)
    assert masks(pid) == [{BIG}]


def test_the_renderers_of_the_peers_browser_are_found(start, spawn):
    browser, zygote, renderer = spawn("browser", "--type=zygote", "--type=renderer").pids
    _, other = spawn("browser", "--type=renderer").pids
    machine = start()
    machine.track(1, UID, browser, None)
    place(machine, 0)
    assert masks(browser, zygote, renderer, other) == [{LITTLE}, HOME, {LITTLE}, HOME]


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(
    ("helper", "gpu", "renderer"),
    [
        ("--type=zygote", "--type=gpu-process", "--type=renderer"),
        ("-contentproc forkserver", "-contentproc gpu", "-contentproc tab"),
    ],
)
def test_every_drawing_process_is_found_and_no_helper(spawn, helper, gpu, renderer, named):
    browser = spawn("browser")
    zygote, tab = browser.fork(helper, renderer)
    [viz], _ = browser.fork(gpu), browser.fork("--type=utility")
    found = processes.Finder().find(UID, browser.pids[0], tab if named else None)
    assert [each.pid for each in found] == [browser.pids[0], viz, tab]
    assert processes.Finder().find(UID, browser.pids[0], zygote) == []


def test_the_search_starts_at_a_browser_pid_only_if_it_is_the_users_own(spawn, monkeypatch):
    [relay], pids = spawn("relay").pids, spawn("browser", "--type=renderer").pids
    assert processes.Finder().find(UID, relay, None) == []
    assert [each.pid for each in processes.Finder().find(UID, relay, None, pids[0])] == pids
    monkeypatch.setattr(processes, "belongs", lambda pid, uid: pid != pids[0])
    assert processes.Finder().find(UID, relay, None, pids[0]) == []


def test_a_new_tab_is_placed_without_a_new_page(start, spawn):
    browser, machine = spawn("browser"), start()
    machine.track(1, UID, os.getpid(), None, browser.pids[0])
    [tab] = browser.fork("--type=renderer")
    place(machine, 0)
    machine.place_newcomers(1)
    assert masks(browser.pids[0], tab) == [{LITTLE}] * 2


@pytest.mark.parametrize("helper", ["--type=zygote", "-contentproc forkserver"])
@pytest.mark.parametrize("command", ["its parent's", "none"])
def test_a_renderer_is_found_though_it_took_its_name_late(
    start, spawn, time, monkeypatch, helper, command
):
    browser, machine = spawn("browser", helper), start()
    browser.fork("--type=renderer")
    track = partial(machine.track, 1, UID, os.getpid(), None, browser.pids[0])
    for time.now_s in (0, 5):
        track()
    [tab], command_of = browser.fork("--type=renderer"), processes.command_of
    early = [] if command == "none" else command_of(browser.pids[1])
    with monkeypatch.context() as patch:
        patch.setattr(processes, "command_of", lambda pid: early if pid == tab else command_of(pid))
        for time.now_s in (10, 10.001):
            track()
    time.now_s = 20
    track()
    place(machine, 0)
    assert masks(tab) == [{LITTLE}]


@pytest.mark.parametrize("most_tried", [0, 10_000])
def test_only_the_browsers_own_new_processes_bring_a_search(
    start, spawn, time, monkeypatch, most_tried
):
    monkeypatch.setattr(processes, "_MOST_TRIED", most_tried)
    browser, machine = spawn("browser", "--type=zygote"), start()
    browser.fork("--type=renderer")
    searches, find = [], processes.Finder.find
    monkeypatch.setattr(processes.Finder, "find", lambda *a: searches.append(a) or find(*a))
    track = partial(machine.track, 1, UID, os.getpid(), None, browser.pids[0])
    track()
    time.now_s += 1
    track()  # a second search, in case the first met a process that had not taken its name yet
    spawn("--type=renderer")
    browser.add_thread()
    track()
    assert len(searches) == 2
    [tab] = browser.fork("--type=renderer")
    track()
    place(machine, 0)
    assert masks(tab) == [{LITTLE}]


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("counts_pids", [True, False])
def test_nothing_born_in_a_gesture_stays_confined(
    tree, start, spawn, journal_dir, monkeypatch, killed, counts_pids
):
    if not counts_pids:
        monkeypatch.setattr(processes, "_LAST_PID", "/proc/absent")
    shell, browser, machine = spawn("shell"), spawn("browser"), start()
    browser.fork("--type=renderer")
    machine.track(1, UID, browser.pids[0], None)
    place(machine, 0)
    heirs = [*browser.fork("--type=zygote", "--type=renderer"), *browser.fork("orphan")]
    [pinned] = shell.fork("pinned")
    os.sched_setaffinity(pinned, {LITTLE})
    assert masks(*heirs) == [{LITTLE}] * 3
    if killed:
        kill(machine)
        restore(tree.root, journal_dir)
    machine.close()
    assert masks(*heirs, pinned) == [HOME, HOME, HOME, {LITTLE}]


def test_a_renderer_that_starts_later_is_found_with_the_next_page(start, spawn):
    machine = start()
    machine.track(1, UID, os.getpid(), None)
    [renderer] = spawn("--type=renderer").pids
    for _ in range(2):  # the second time, from what was remembered
        machine.track(1, UID, os.getpid(), None)
        place(machine, 0)
        assert masks(renderer) == [{LITTLE}]
        machine.release()


def test_a_native_host_stands_for_the_browser_above_it(spawn):
    browser, renderer, _, host = spawn("browser", "--type=renderer", "wrapper", "host").pids
    assert [each.pid for each in processes.Finder().find(UID, host, None)] == [browser, renderer]


def test_a_shell_does_not_own_the_browsers_that_it_started(spawn):
    shell, *_ = spawn("shell", "browser", "--type=renderer").pids
    assert processes.Finder().find(UID, shell, None) == []


def test_a_client_cannot_name_what_is_not_its_renderer(spawn):
    zygote, renderer = spawn("--type=zygote", "--type=renderer"), spawn("renderer")
    finder, me = processes.Finder(), os.getpid()
    assert finder.find(UID + 1, me, renderer.pids[0]) == []
    for pid in (zygote.pids[0], renderer.add_thread(), me, 0, -1, 2**40):
        assert finder.find(UID, me, pid) == []


def test_a_pid_is_read_in_the_peers_namespace(spawn):
    unshare = [needs.program("unshare"), "--map-current-user", "--pid", "--fork"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("needs pid namespaces")
    chain = spawn("browser", "--type=renderer", prefix=unshare)
    browser = child_of(chain.process.pid)
    found = processes.Finder().find(UID, browser, chain.pids[1])
    assert [process.pid for process in found] == [browser, child_of(browser)]


def child_of(parent):
    return next(pid for pid in processes.all_pids() if processes._stat(pid)[0] == parent)


def test_a_reused_pid_is_left_alone(start, spawn, monkeypatch):
    [pid], machine = spawn("renderer").pids, start()
    machine.track(1, UID, os.getpid(), pid)
    monkeypatch.setattr(processes, "_stat", lambda pid: (1, 2**40))
    place(machine, 0, pid)
    assert masks(pid) == [HOME]


def test_a_renderer_that_exits_mid_gesture_is_no_problem(start, spawn):
    renderer, machine = spawn("renderer"), start()
    machine.track(1, UID, os.getpid(), renderer.pids[0])
    place(machine, 0, renderer.pids[0])
    renderer.process.communicate()
    place(machine, 1, renderer.pids[0])
    machine.release()
    assert machine.problems() == []


@pytest.fixture
def leaf(tree, monkeypatch):
    monkeypatch.setattr(cpuset, "cgroup_of", lambda pid: f"{SCOPE}/main")
    path = f"{cpuset.MOUNT}{SCOPE}/render"
    tree.write({f"{path}/cpuset.cpus": "", f"{path}/cgroup.procs": ""})
    return tree.root / path


def test_a_scope_from_camelctl_run_is_placed_by_cpuset(tree, start, spawn, leaf, journal_dir):
    [pid], machine = spawn("renderer").pids, start()
    machine.track(1, UID, os.getpid(), pid)
    assert read_line(leaf / "cgroup.procs") == str(pid)
    place(machine, 1, pid)
    assert (read_line(leaf / "cpuset.cpus"), masks(pid)) == (str(BIG), [HOME])
    kill(machine)
    restore(tree.root, journal_dir)
    assert read_line(leaf / "cpuset.cpus") == f"0-{BIG}"


def test_a_cpuset_is_written_only_for_its_owner_and_not_through_a_link(tree, leaf, tmp_path):
    me = processes.Process(os.getpid(), processes._stat(os.getpid())[1])
    assert cpuset.adopt(tree.root, me, UID + 1) is None
    (leaf / "cgroup.procs").unlink()
    (leaf / "cgroup.procs").symlink_to(victim := Path(tmp_path, "victim"))
    victim.write_text("kept")
    assert cpuset.adopt(tree.root, me, UID) is None
    assert victim.read_text() == "kept"


def test_the_daemon_pins_itself_to_the_efficient_cluster(start):
    machine = start()
    machine._real = True
    try:
        machine.pin_self()
        assert masks(0) == [{LITTLE}]
    finally:
        os.sched_setaffinity(0, machine.all_cpus)


def test_the_scheduler_is_not_relied_on_to_move_a_browser_that_is_pinned(tree, start, spawn):
    tree.scheduler()
    [pid], machine = spawn("renderer").pids, start()
    machine.track(1, UID, os.getpid(), pid)
    assert machine.scheduling() == "cap-aware"
    os.sched_setaffinity(pid, {BIG})
    assert machine.scheduling() == "energy-aware"
    machine.forget(1)
    assert machine.scheduling() == "cap-aware"
