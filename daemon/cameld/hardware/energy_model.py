"""The kernel's own table of CPU power, where it has one and debugfs is readable."""

from pathlib import Path

from cameld.hardware.sysfs import read_cpus, read_int

_PLAUSIBLE_MW = range(100, 30_000)  # for the hungriest core at its top clock


def read_energy_model(root: Path, assumed_top_mw: float) -> dict[int, dict[int, float]]:
    """Each CPU's milliwatts by kHz.

    The unit is µW, mW or none, and its flag has changed meaning between kernels, so magnitude
    decides. A table without a plausible unit is scaled to top out at `assumed_top_mw`.
    """
    try:
        domains = list((root / "sys/kernel/debug/energy_model").iterdir())
    except OSError:
        return {}
    tables: dict[int, dict[int, int]] = {}
    for domain in domains:
        points = (
            (read_int(state / "frequency"), read_int(state / "power"))
            for state in domain.glob("[pc]s:*")
        )
        if table := {khz: power for khz, power in points if khz and power}:
            tables |= dict.fromkeys(read_cpus(domain / "cpus"), table)
    top = max((max(table.values()) for table in tables.values()), default=1)
    scale = next(
        (scale for scale in (1.0, 1e-3) if int(top * scale) in _PLAUSIBLE_MW), assumed_top_mw / top
    )
    return {
        cpu: {khz: power * scale for khz, power in table.items()} for cpu, table in tables.items()
    }
