"""Settings, recorded cases and readings for the tests of limits."""

import json

from cameld.board import Setting
from cameld.policy.frontier import frontier
from support import needs
from support.sysfs import unpack

CAP, FLOOR = "policy4/scaling_max_freq", "policy4/scaling_min_freq"


def big(max_khz, min_khz=0):
    return Setting((0, min_khz), (600_000, max_khz), 350_000, 1)


def planned_mhz(machine, cluster=-1):
    steps = machine.board.clusters[cluster].steps
    return steps[0].khz // 1000, steps[-1].khz // 1000


def case(name, tmp_path):
    path = needs.shared(f"cases/{name}.json")
    return unpack(path, tmp_path / name)[0], json.loads(path.read_text())


def left_alone(machine):
    return {row["name"]: row["left_alone"] for row in machine.limits() if row["left_alone"]}


def run_tlp(tree, profile, **limits):
    lines = [f'CPU_SCALING_{name}="{khz}"' for name, khz in limits.items()]
    padding = [f'OTHER_{number}="1"' for number in range(500)]
    tree.write({"/run/tlp/run.conf": "\n".join(padding + lines), "/run/tlp/last_pwr": profile})


def rehearse_every_level(machine, kernel):
    for level in frontier(machine.board):
        machine.apply(level.setting, ())
        kernel.settle()
        assert not machine.throttled()
        yield level.setting
    machine.release()
