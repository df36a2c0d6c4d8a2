"""What `camelctl doctor` finds. It only looks: it takes no lock and writes nothing."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from cameld.errors import UserError
from cameld.hardware import cpufreq, cpuset, devfreq
from cameld.hardware.conflicts import find_conflicts
from cameld.hardware.describe import ALIKE, Layout, describe
from cameld.hardware.devices import Device, list_devices
from cameld.hardware.energy import find_meter
from cameld.hardware.owners import Owners
from cameld.hardware.supplies import read_power
from cameld.hardware.sysfs import CPU, format_cpus, read_cpus, read_int, read_ints, read_line
from cameld.hardware.thermal import is_cooling

_FIXED_GOVERNORS = {"performance", "powersave", "userspace"}


@dataclass(frozen=True, slots=True)
class Finding:
    level: Literal["ok", "note", "warning"]
    topic: str
    message: str
    fix: str = ""


def examine(root: Path) -> dict[str, Any]:
    root = root.resolve()
    if not (root / "sys").is_dir():
        raise UserError(f"{root} has no sys directory: give --root the directory that holds it")
    policies, gpu = cpufreq.find_policies(root), devfreq.find_gpu(root)
    layout = describe(root, policies, gpu, None)
    uncovered = read_cpus(root / CPU / "present").difference(*(each.cpus for each in policies))
    power, meter, conflicts = read_power(root), find_meter(root), find_conflicts(root)
    findings = [
        *_check_board(layout, uncovered),
        *_check_limits(root, list_devices(layout.groups, gpu)),
        *_check_governors(policies),
        *_check_placement(root, layout),
        *_check_sensor(root),
        *map(_conflict, conflicts),
    ]
    report: dict[str, Any] = {
        "board": layout.board.name,
        "board_source": layout.board.source,
        "clusters": [
            {
                "cpus": sorted(policy.cpus),
                "min_khz": policy.min_khz,
                "max_khz": policy.max_khz,
                "steps": len(policy.steps_khz),
                "governor": policy.governor or None,
            }
            for policy in policies
        ],
        "cpus_without_cpufreq": sorted(uncovered),
        "gpu": gpu
        and {
            "name": Path(str(gpu.directory).removesuffix("/devfreq")).name,
            "min_khz": gpu.steps_hz[0] // 1000,
            "max_khz": gpu.steps_hz[-1] // 1000,
            "steps": len(gpu.steps_hz),
            "governor": gpu.governor or None,
        },
        "external_power": power.external,
        "system_battery": power.battery,
        "battery_percent": power.percent,
        "energy_sensor": meter and f"{meter.name} ({meter.scope})",
        "rivals": conflicts,
        "findings": [asdict(finding) for finding in findings],
    }
    if core_types := _core_types(layout):
        report["core_types"] = core_types
    return report


def _core_types(layout: Layout) -> dict[str, list[int]] | None:
    """None unless some cluster is clearly slower than another."""
    speeds = {cpu: each.steps[-1].speed for each in layout.board.clusters for cpu in each.cpus}
    little = {cpu for cpu, speed in speeds.items() if speed <= min(speeds.values()) * ALIKE}
    big = speeds.keys() - little
    return {"little": sorted(little), "big": sorted(big)} if big else None


def _check_board(layout: Layout, uncovered: frozenset[int]) -> Iterator[Finding]:
    if not layout.groups:
        yield Finding(
            "note",
            "cpufreq",
            "This machine has no cpufreq, so cameld lowers only the frame rate.",
            "On a board, load its cpufreq driver (often cpufreq-dt). Virtual machines have none.",
        )
        return
    if layout.board.name == "unknown":
        yield Finding(
            "note",
            "board",
            f"No shipped description fits. {layout.board.source}",
            "Start cameld with --board FILE to give it measured figures.",
        )
    if uncovered:
        yield Finding(
            "note",
            "cpufreq",
            f"CPUs {format_cpus(uncovered)} show no cpufreq policy, and are probably offline.",
            "cameld takes them on when they come online.",
        )


def _check_limits(root: Path, devices: list[Device]) -> Iterator[Finding]:
    found = (finding for device in devices for finding in _check_device(root, device))
    findings = list(dict.fromkeys(found))  # old kernels repeat a policy for each CPU
    if devices and not findings:
        yield Finding("ok", "limits", "Every limit is open and can be set.")
    yield from findings


def _check_device(root: Path, device: Device) -> Iterator[Finding]:
    floor, cap = read_int(device.floor), read_int(device.cap)
    for path, value in ((device.floor, floor), (device.cap, cap)):
        if value is None:
            yield Finding(
                "warning",
                "unreadable",
                f"{device.name}: {path.name} cannot be read, so cameld leaves it alone.",
                "Check that the file exists and that its device is online.",
            )
    if cap is None:
        return
    cap = device.cap_meant_by(cap)
    # Opening the file for writing would pass for an operator's write with a running daemon.
    if not os.access(device.cap, os.W_OK):
        read_only = os.statvfs(device.cap).f_flag & os.ST_RDONLY
        yield Finding(
            "warning" if read_only else "note",
            "permissions",
            "This user cannot set frequency limits: "
            + ("Read-only file system." if read_only else "Permission denied."),
            "The installed service has rights of its own; `camelctl status` shows if they suffice.",
        )
    if cap < device.steps[-1] - device.slack:
        capped = f"{device.name} is capped at {cap // device.per_khz // 1000} MHz"
        if is_cooling(root, device.cap.parent):
            message = f"{capped} by heat. cameld learns nothing from frames until it has cooled."
            yield Finding("warning", "thermal", message, "Improve the cooling.")
        else:
            outcome = (
                "Unless that is a gesture going on now, cameld works below it."
                if Owners(root, device).suggests_operator(device.cap, cap)
                else "The kernel does not say whose cap that is. Unless it is cameld's own, or the "
                "firmware set it while cameld ran, cameld paces frames but leaves this clock "
                "alone. `camelctl status` says which."
            )
            fix = f"If you do not want the cap: echo {device.steps[-1]} | sudo tee {device.cap}"
            ordinary = read_ints(device.cap.with_name("scaling_available_frequencies"))
            if cap == max(ordinary, default=None):
                fix = f"It shuts out just boost: switch boost off, and cameld caps below it. {fix}"
            yield Finding("note", "cap", f"{capped}. {outcome}", fix)
    if floor is not None and floor > device.steps[0] + device.slack:
        mhz = floor // device.per_khz // 1000
        yield Finding(
            "note",
            "floor",
            f"{device.name} has a floor of {mhz} MHz. Unless it came after cameld's start and is "
            "the kernel's own, cameld stays above it.",
            f"Lower {device.floor.name} to save more.",
        )


def _check_governors(policies: list[cpufreq.Policy]) -> Iterator[Finding]:
    # Drivers without a table scale by themselves, whatever they call the governor.
    fixed = [each for each in policies if each.governor in _FIXED_GOVERNORS and not each.slack_khz]
    for policy in fixed:
        yield Finding(
            "note",
            "governor",
            f"cpu{format_cpus(policy.cpus)} runs the {policy.governor} governor, which ignores "
            "load. cameld never changes governors.",
            "Choose schedutil to save energy between gestures too.",
        )


def _check_placement(root: Path, layout: Layout) -> Iterator[Finding]:
    if len(layout.groups) < 2:
        yield Finding("ok", "placement", "There is no second kind of core to move browsers to.")
        return
    mount = root / cpuset.MOUNT
    managers = list(mount.glob("user.slice/user-*.slice/user@*.service"))
    fallback = "so browsers are placed thread by thread, which works but costs more."
    if not _has_cpuset(mount):
        message = f"There is no cgroup v2 cpuset controller, {fallback}"
        yield Finding(
            "note", "placement", message, "Use a kernel with CONFIG_CPUSETS, on cgroup v2."
        )
    elif not all(map(_has_cpuset, managers)):
        yield Finding(
            "note",
            "placement",
            f"cpuset is not delegated to every user's systemd, {fallback}",
            "Installing cameld sees to that, from the next boot on (Delegate=cpuset).",
        )
    else:
        yield Finding("ok", "placement", "Browsers started by `camelctl run` can get a cpuset.")


def _check_sensor(root: Path) -> Iterator[Finding]:
    counters = root.glob("sys/class/powercap/intel-rapl:*/energy_uj")
    if not all(os.access(counter, os.R_OK) for counter in counters):
        message = "Only root can read this machine's RAPL energy counters."
        yield Finding("note", "sensor", message, "To see whether they work: sudo camelctl doctor")


def _has_cpuset(cgroup: Path) -> bool:
    return "cpuset" in read_line(cgroup / "cgroup.controllers").split()


def _conflict(name: str) -> Finding:
    return Finding(
        "warning",
        "rival",
        f"{name} also manages CPU frequencies. cameld never stops it, and yields to its limits.",
        f"Have {name} set no frequency limits, or: sudo systemctl disable --now {name}",
    )
