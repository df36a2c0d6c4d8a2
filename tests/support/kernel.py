"""Makes a tree's limits behave as the kernel's do, for code in this process.

As in sysfs, a limit's file shows the value in force rather than the request, and reads and writes
fail for an offline policy, a removed node, crossed limits on an old kernel, or want of rights.
An operator's write raises the inotify event that a real one does, and ours raises none.
"""

import errno
import os
import select
from collections import Counter

NO_CAP = 2**31 - 1


class Killed(BaseException):
    """Stands for SIGKILL: no handler in the code under test catches it."""


def _error(number):
    return OSError(number, os.strerror(number))


class Kernel:
    def __init__(self, tree, monkeypatch, *, refuses_crossed=False, lag_reads=0):
        self.tree = tree
        self.refuses_crossed = refuses_crossed
        self.lag_reads = lag_reads  # how many reads still show a cpufreq limit's old value
        self.steps = {}
        self.requests = {}  # None is no limit
        self.thermal = {}  # by device
        self.floors = {}  # the kernel's own, by device
        self.shares = {}  # by device: how much of a requested cap the driver grants
        self.offline = set()
        self.read_only = False
        self.fuse = None  # kill at this many more steps, with two steps to a write
        self.writes = []
        self.refusals = Counter()
        self._stale = {}
        for key in tree.limit_keys():
            device = key.partition("/")[0]
            self.steps[device] = self._table(device)
            self.requests[key] = None
        self._keys = {str(tree.path(key)): key for key in self.requests}
        self.remake_nodes()
        self._open, self._pread, self._pwrite = os.open, os.pread, os.pwrite
        monkeypatch.setattr(os, "open", self._fake_open)
        monkeypatch.setattr(os, "access", lambda _, mode: not (self.read_only and mode & os.W_OK))
        monkeypatch.setattr(os, "pread", self._fake_pread)
        monkeypatch.setattr(os, "pwrite", self._fake_pwrite)

    def remake_nodes(self):
        for key in self.requests:
            self.tree.path(key).unlink()
            self.tree.path(key).touch()

    def heat(self, device, cap, *, visibly=True):
        """Set or, with None, lift a cap of the kernel's own. Vendors' show no cooling device."""
        self.thermal[device] = cap
        kind = "devfreq-11800000.gpu" if device == "gpu" else f"cpufreq-cpu{device[6:]}"
        self.tree.cooling(kind, int(bool(cap and visibly)), index=list(self.steps).index(device))

    def firmware(self, device, cap):
        """A cap of ACPI's, which acpi-cpufreq publishes. With None, it is lifted."""
        self.thermal[device] = cap
        self.tree.set(f"{device}/bios_limit", cap or self.steps[device][-1])

    def range(self, device):
        floor_key, cap_key = self._pair(device)
        steps = self.steps[device]
        asked = self.requests[cap_key]
        caps = (asked and asked * self.shares.get(device, 1), self.thermal.get(device), NO_CAP)
        limit = min(cap for cap in caps if cap is not None)
        cap = max((step for step in steps if step <= limit), default=steps[0])
        least = max(self.requests[floor_key] or 0, self.floors.get(device, 0))
        floor = min((step for step in steps if step >= least), default=cap)
        return min(floor, cap), cap

    def is_open(self):
        return not any(value is not None for value in self.requests.values())

    def write(self, key, value, *, seen=True):
        """An operator's write. One through another mount of sysfs is not seen by inotify."""
        self._request(key, value)
        if seen:
            os.close(self._open(self.tree.path(key), os.O_WRONLY))
        else:
            modified_ns = self.tree.path(key).stat().st_mtime_ns + 1
            os.utime(self.tree.path(key), ns=(modified_ns, modified_ns))

    def boost(self, on):
        """As Linux 6.1 does it: through the request, leaving `cpuinfo_max_freq` up."""
        self.tree.set("boost", int(on))
        for device, steps in self.steps.items():
            ordinary = self._numbers(f"{device}/scaling_available_frequencies")
            self.requests[f"{device}/scaling_max_freq"] = max(steps if on else ordinary)

    def _table(self, device):
        if device == "gpu":
            return sorted(self._numbers("gpu/available_frequencies"))
        names = ("scaling_available_frequencies", "scaling_boost_frequencies")
        if table := [khz for name in names for khz in self._numbers(f"{device}/{name}")]:
            return sorted(table)
        low, high = (self.tree.get(f"{device}/cpuinfo_{end}_freq") for end in ("min", "max"))
        return range(low, high + 1, 100_000)

    def _numbers(self, key):
        path = self.tree.path(key)
        return list(map(int, path.read_text().split())) if path.exists() else []

    def _request(self, key, value):
        device = key.partition("/")[0]
        is_cap = "max" in key
        floor, cap = self.range(device)
        unlimited = value == (NO_CAP if is_cap and device != "gpu" else 0)
        if self.refuses_crossed and not unlimited and (value < floor if is_cap else value > cap):
            self.refusals["crossed"] += 1
            raise _error(errno.EINVAL)
        self.requests[key] = None if unlimited else value

    def settle(self):
        self._stale.clear()

    def _pair(self, device):
        prefix = "gpu/" if device == "gpu" else f"{device}/scaling_"
        return f"{prefix}min_freq", f"{prefix}max_freq"

    def _key(self, fd):
        path = os.readlink(f"/proc/self/fd/{fd}")
        key = self._keys.get(path.removesuffix(" (deleted)"))
        if key and path.endswith(" (deleted)"):
            raise _error(errno.ENODEV)
        if key and key.partition("/")[0] in self.offline:
            raise _error(errno.EBUSY)
        return key

    def _fake_open(self, path, flags, *args, **kwargs):
        if self.read_only and str(path) in self._keys and flags & os.O_ACCMODE:
            raise _error(errno.EACCES)
        return self._open(path, flags, *args, **kwargs)

    def _fake_pread(self, fd, size, offset):
        if not (key := self._key(fd)):
            return self._pread(fd, size, offset)
        device = key.partition("/")[0]
        shown, reads = self._stale.pop(device, (self.range(device), 1))
        if reads > 1:
            self._stale[device] = shown, reads - 1
        value = shown["max" in key]
        # devfreq keeps its limits in kHz.
        return b"%d\n" % (-(-value // 1000) * 1000 if device == "gpu" else value)

    def _fake_pwrite(self, fd, data, offset):
        if not (key := self._key(fd)):
            return self._pwrite(fd, data, offset)
        if self.read_only:
            raise _error(errno.EACCES)
        device = key.partition("/")[0]
        before = self.range(device)
        self._burn()
        self._request(key, int(data))
        self.writes.append((key, int(data)))
        if self.lag_reads and device != "gpu":
            self._stale.setdefault(device, (before, self.lag_reads))
        self._burn()
        return len(data)

    def _burn(self):
        if self.fuse is not None:
            self.fuse -= 1
            if self.fuse < 0:
                self.fuse = None
                raise Killed


class Time:
    """A clock for `Machine` that only the test moves."""

    now_s = 0.0

    def __call__(self):
        return self.now_s

    def run(self, machine, seconds=0.0):
        """Let time pass, then serve the machine as the service does, until it wants nothing."""
        self.now_s += seconds
        if select.select([machine.events_fd], [], [], 0)[0]:
            machine.handle_events()
        for _ in range(5):
            if (delay_s := machine.retry_in_s) is None:
                break
            self.now_s += delay_s
            machine.retry()


def kill(machine):
    """End a `Machine` as SIGKILL would: its descriptors close, and nothing is undone."""
    machine._close_files()
