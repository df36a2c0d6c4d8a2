"""A described board as plain files, for a real daemon to run on with `--root`."""

from pathlib import Path

from cameld.board import Board


def write_sysfs(board: Board, root: Path) -> None:
    cpus = sorted(cpu for cluster in board.clusters for cpu in cluster.cpus)
    files: dict[str, object] = {
        f"devices/system/cpu/{name}": f"{cpus[0]}-{cpus[-1]}"
        for name in ("online", "possible", "present")
    }
    for cluster in board.clusters:
        khz = [step.khz for step in cluster.steps]
        members = " ".join(map(str, cluster.cpus))
        policy = {
            "related_cpus": members,
            "affected_cpus": members,
            "cpuinfo_min_freq": khz[0],
            "cpuinfo_max_freq": khz[-1],
            "scaling_min_freq": khz[0],
            "scaling_max_freq": khz[-1],
            "scaling_available_frequencies": " ".join(map(str, khz)),
            "scaling_governor": "schedutil",
        }
        folder = f"devices/system/cpu/cpufreq/policy{cluster.cpus[0]}"
        files |= {f"{folder}/{name}": value for name, value in policy.items()}
    if hz := [step.khz * 1000 for step in board.gpu]:
        gpu = {
            "min_freq": hz[0],
            "max_freq": hz[-1],
            "available_frequencies": " ".join(map(str, hz)),
            "governor": "simple_ondemand",
        }
        files |= {f"class/devfreq/11800000.gpu/{name}": value for name, value in gpu.items()}
    for name, value in files.items():
        path = root / "sys" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{value}\n")
