import pytest

from cameld.hardware.scheduler import read_scheduling


@pytest.mark.parametrize(
    ("release", "energy_aware", "arch", "expected"),
    [
        ("6.12.48+deb13-arm64", "1\n", "aarch64", "cap-aware"),
        ("6.10.0-rc1", "1\n", "armv7l", "cap-aware"),
        ("7.0.1", "1\n", "aarch64", "cap-aware"),
        ("6.9.12", "1\n", "aarch64", "energy-aware"),
        ("6.12.48", "0\n", "aarch64", "plain"),
        ("6.12.48", "", "aarch64", "plain"),
        ("6.16.3", "1\n", "x86_64", "energy-aware"),
    ],
)
def test_only_a_recent_energy_aware_arm_kernel_follows_caps(
    tmp_path, release, energy_aware, arch, expected
):
    kernel = tmp_path / "proc/sys/kernel"
    kernel.mkdir(parents=True)
    (kernel / "osrelease").write_text(release + "\n")
    (kernel / "arch").write_text(arch + "\n")
    (kernel / "sched_energy_aware").write_text(energy_aware)
    assert read_scheduling(tmp_path) == expected


def test_a_kernel_that_says_nothing_is_not_relied_on(tmp_path):
    assert read_scheduling(tmp_path) == "plain"
