"""Boards made of plain files, for `--root`."""

import json
from pathlib import Path

CPU = "/sys/devices/system/cpu"
GPU = "/sys/class/devfreq/11800000.gpu"

# Each cluster: its CPUs, its steps in MHz and, optionally, its capacity.
XU3 = [(range(4), range(200, 1401, 100)), (range(4, 8), range(200, 2001, 100))]
GPU_MHZ = (177, 266, 350, 420, 480, 543, 600)


class Tree:
    """Limits go by short keys, such as `policy4/scaling_max_freq` and `gpu/max_freq`."""

    def __init__(self, root):
        self.root = Path(root).resolve()
        self.root.mkdir(parents=True, exist_ok=True)

    def write(self, files):
        for name, text in files.items():
            self._make_room(name).write_text(f"{text}".removesuffix("\n") + "\n")

    def link(self, links):
        for name, target in links.items():
            self._make_room(name).symlink_to(target)

    def path(self, key):
        name = f"{GPU}/{key[4:]}" if key.startswith("gpu/") else f"{CPU}/cpufreq/{key}"
        return self.root / name[1:]

    def get(self, key):
        return int(self.path(key).read_text().partition("\n")[0])

    def set(self, key, value):
        self.path(key).write_text(f"{value}\n")

    def limit_keys(self):
        cpu = self.root.glob(f"{CPU[1:]}/cpufreq/policy*/scaling_m??_freq")
        gpu = self.root.glob(f"{GPU[1:]}/m??_freq")
        keys = [f"{path.parent.name}/{path.name}" for path in cpu]
        return sorted(keys + [f"gpu/{path.name}" for path in gpu])

    def limits(self):
        return {key: self.get(key) for key in self.limit_keys()}

    def supply(self, name, **properties):
        self._fill(f"/sys/class/power_supply/{name}", properties)

    def cooling(self, type="cpufreq-cpu4", state=1, index=0):
        self._fill(f"/sys/class/thermal/cooling_device{index}", {"type": type, "cur_state": state})

    def scheduler(self, energy_aware="1"):
        """Linux 6.12 on ARM."""
        files = {"osrelease": "6.12.48", "arch": "aarch64", "sched_energy_aware": energy_aware}
        self._fill("/proc/sys/kernel", files)

    def _fill(self, directory, files):
        self.write({f"{directory}/{name}": text for name, text in files.items()})

    def _make_room(self, name):
        path = self.root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def make_tree(path, clusters=XU3, gpu_mhz=GPU_MHZ):
    tree = Tree(path)
    for cpus, steps_mhz, *capacity in clusters:
        khz = [mhz * 1000 for mhz in steps_mhz]
        policy = f"policy{cpus[0]}"
        files = {
            "related_cpus": _words(cpus),
            "affected_cpus": _words(cpus),
            "scaling_available_frequencies": _words(khz),
            "scaling_governor": "schedutil",
            "cpuinfo_min_freq": min(khz),
            "cpuinfo_max_freq": max(khz),
            "scaling_min_freq": min(khz),
            "scaling_max_freq": max(khz),
        }
        tree._fill(f"{CPU}/cpufreq/{policy}", files)
        tree.link({f"{CPU}/cpu{cpu}/cpufreq": f"../cpufreq/{policy}" for cpu in cpus})
        tree.write({f"{CPU}/cpu{cpu}/cpu_capacity": value for cpu in cpus for value in capacity})
    last = max((max(cluster[0]) for cluster in clusters), default=0)
    tree._fill(CPU, dict.fromkeys(("online", "present", "possible"), f"0-{last}"))
    if hz := [round(mhz * 1_000_000) for mhz in gpu_mhz]:
        files = {
            "available_frequencies": _words(hz),
            "governor": "simple_ondemand",
            "min_freq": min(hz),
            "max_freq": max(hz),
        }
        tree._fill(GPU, files)
    return tree


def unpack(snapshot, path):
    """Lay out a recorded machine, and return it with what is expected of it."""
    recording = json.loads(Path(snapshot).read_text())
    tree = Tree(path)
    tree.write(recording["files"])
    tree.link(recording.get("links", {}))
    for name in recording.get("dirs", ()):
        (tree.root / name[1:]).mkdir(parents=True, exist_ok=True)
    return tree, recording["expect"]


def _words(numbers):
    return " ".join(map(str, numbers))
