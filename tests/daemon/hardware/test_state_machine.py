"""Any order of gestures, operators, heat, hotplug and kills leaves what the operator last set."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from cameld.board import Setting
from cameld.hardware.machine import Machine
from cameld.hardware.restore import restore
from support.kernel import NO_CAP, Kernel, Killed, Time, kill
from support.sysfs import make_tree

CAP, FLOOR = "policy0/scaling_max_freq", "policy0/scaling_min_freq"
ours_khz = st.sampled_from([200_000, 600_000, 1_000_000, 1_400_000])
theirs_khz = st.sampled_from([300_000, 600_000, 700_000, 1_100_000])
fuses = st.none() | st.integers(0, 3)


class Lifetime(RuleBasedStateMachine):
    @initialize(lag_reads=st.integers(0, 3), acpi=st.booleans())
    def boot(self, lag_reads, acpi):
        self.patch, self.directory = pytest.MonkeyPatch(), tempfile.TemporaryDirectory()
        self.time = Time()
        tree = make_tree(Path(self.directory.name), [([0, 1], range(200, 1401, 100))], gpu_mhz=())
        self.kernel = Kernel(tree, self.patch, lag_reads=lag_reads)
        self.theirs = {CAP: None, FLOOR: None}
        self.acpi = acpi
        self.heat(None, visibly=True)
        self.start()

    def start(self):
        root = self.kernel.tree.root
        self.machine = Machine(root, root / "state", board="odroid-xu3", now_s=self.time)

    def survive(self, action, fuse):
        self.kernel.fuse = fuse
        try:
            action()
        except Killed:
            self.die(restores=False)
        self.kernel.fuse = None

    @rule(low=st.just(0) | ours_khz, high=ours_khz, fuse=fuses)
    def apply(self, low, high, fuse):
        self.survive(lambda: self.machine.apply(Setting((low,), (high,), None, None), ()), fuse)

    @rule(fuse=fuses)
    def release(self, fuse):
        self.survive(self.machine.release, fuse)
        self.check_given_back()

    @rule(restores=st.booleans())
    def die(self, restores):
        kill(self.machine)
        self.kernel.settle()
        if restores:
            owed = restore(self.kernel.tree.root, self.kernel.tree.root / "state").owed
            assert owed or self.kernel.requests == self.theirs
        self.start()
        self.check_given_back()

    @precondition(lambda self: not self.kernel.offline)
    @rule(key=st.sampled_from([CAP, FLOOR]), khz=st.none() | theirs_khz)
    def operator_writes(self, key, khz):
        self.kernel.settle()
        self.kernel.write(key, khz or (NO_CAP if key == CAP else 0))
        self.theirs[key] = khz
        self.kernel.writes.clear()
        self.machine.handle_events()
        self.time_passes()

    @rule(cap=st.none() | theirs_khz, visibly=st.booleans())
    def heat(self, cap, visibly):
        self.kernel.heat("policy0", cap, visibly=visibly)
        if self.acpi:
            self.kernel.tree.set("policy0/bios_limit", (not visibly and cap) or 1_400_000)
        self.kernel.settle()

    @rule()
    def hotplug(self):
        self.kernel.offline ^= {"policy0"}
        self.kernel.settle()
        self.machine.retry()

    @rule()
    def time_passes(self):
        self.kernel.settle()
        self.time.run(self.machine, 11)

    @invariant()
    def the_operators_limits_stand(self):
        """Not even for a moment is one loosened."""
        for key, request in (*self.kernel.writes, *self.kernel.requests.items()):
            if khz := self.theirs[key]:
                assert request <= khz if key == CAP else request >= khz

    def check_given_back(self):
        is_hidden = any("may be yours" in problem for problem in self.machine.problems())
        if not (self.kernel.offline or is_hidden):
            assert self.kernel.requests == self.theirs

    def teardown(self):
        if hasattr(self, "machine"):
            self.kernel.offline.clear()
            self.heat(None, visibly=True)
            self.machine.close()
            self.patch.undo()
            self.directory.cleanup()
            assert self.kernel.requests == self.theirs


TestLifetime = Lifetime.TestCase
TestLifetime.settings = settings(max_examples=50, stateful_step_count=30)
