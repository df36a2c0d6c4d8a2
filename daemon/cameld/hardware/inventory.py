"""The clock domains that this machine has shown since the daemon started.

The inventory only grows. A cluster that has gone offline stays in it, since it may come back. So
do a policy's boost steps when boost is switched off: that only lowers the policy's entry in
`tops_khz`, like any other standing cap, and the models stored for this board stay valid.
"""

from pathlib import Path

from cameld.hardware import cpufreq, devfreq
from cameld.hardware.sysfs import CPU, read_cpus
from cameld.hardware.writes import Writes


class Inventory:
    def __init__(self, root: Path, writes: Writes) -> None:
        self._root, self._writes = root, writes
        self.policies: list[cpufreq.Policy] = []
        self.gpu: devfreq.Gpu | None = None
        self.online: frozenset[int] = frozenset()
        self.tops_khz: dict[Path, int] = {}  # each policy directory's highest step right now

    def update(self) -> bool:
        """Look again. True if a domain has appeared, or has gained steps."""
        base = self._root / CPU
        # The boost switches raise no uevent, and nor does a tree of plain files.
        for path in (base, base / "cpufreq", base / "intel_pstate/no_turbo"):
            self._writes.watch(path)
        before = self.policies, self.gpu
        for policy in cpufreq.find_policies(self._root):
            self._add(policy)
        self.gpu = self.gpu or devfreq.find_gpu(self._root)
        every_cpu = frozenset(cpu for policy in self.policies for cpu in policy.cpus)
        self.online = read_cpus(base / "online") or every_cpu
        return (self.policies, self.gpu) != before

    def _add(self, policy: cpufreq.Policy) -> None:
        for directory in policy.directories:
            self.tops_khz[directory] = policy.steps_khz[-1]
            self._writes.watch(directory / "boost")
            self._writes.watch(directory / "scaling_governor")  # only schedutil is energy-aware
        twins = [known for known in self.policies if known.cpus & policy.cpus]
        if all(known.steps_khz[-1] < policy.steps_khz[-1] for known in twins):
            others = [known for known in self.policies if known not in twins]
            self.policies = sorted([*others, policy], key=lambda each: min(each.cpus))
