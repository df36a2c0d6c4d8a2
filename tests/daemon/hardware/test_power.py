import os

import pytest

from cameld.hardware import energy
from cameld.hardware.energy import find_battery_meter, find_meter
from cameld.hardware.supplies import Power, read_power
from support import needs
from support.sysfs import unpack

MOUSE = {"type": "Battery", "scope": "Device", "status": "Discharging", "online": 1, "capacity": 5}
UNPLUGGED = {"type": "Mains", "online": 0}
SMALL_AND_EMPTY = {"capacity": 0, "charge_full": 2_000_000, "voltage_min_design": 10_000_000}
DEAD = {"capacity": 0, "energy_full": 0}


def battery(status, **more):
    return {"type": "Battery", "status": status, "capacity": 80, **more}


@pytest.mark.parametrize(
    ("supplies", "power"),
    [
        ([], Power(True, False, None)),
        ([{"type": "Mains", "online": 1}, MOUSE], Power(True, False, None)),
        ([{"type": "Mains", "online": 1}, battery("Full")], Power(True, True, 80)),
        ([{"type": "USB_PD", "online": 2}, battery("Not charging")], Power(True, True, 80)),
        ([{"type": "Mains", "online": 0}, battery("Full"), MOUSE], Power(False, True, 80)),
        ([{"type": "USB", "online": 0}], Power(True, False, None)),
        ([battery("Unknown", present=0)], Power(True, False, None)),
        ([battery("Full"), battery("Discharging", capacity=40)], Power(False, True, 60)),
        ([{"type": "Mains", "online": 0}], Power(True, False, None)),
        ([{"type": "Mains", "online": 1}, battery("Discharging")], Power(True, True, 80)),
        ([{"type": "USB", "online": 1}, battery("Discharging")], Power(True, True, 80)),
        ([{"type": "USB", "online": 1}, battery("Unknown")], Power(True, True, 80)),
        ([{"type": "USB", "online": 0}, battery("Charging")], Power(True, True, 80)),
        ([UNPLUGGED, {"type": "USB", "online": 1}, battery("Charging")], Power(True, True, 80)),
        ([UNPLUGGED, battery("Charging"), battery("Discharging")], Power(False, True, 80)),
        ([battery("Unknown", capacity=104)], Power(False, True, 100)),
        ([battery("Unknown", capacity=-1)], Power(False, True, None)),
        ([battery("Discharging", type="UPS", online=1, capacity=30)], Power(False, True, 30)),
        (
            [battery("Discharging", energy_full=60_000_000), battery("Unknown", **SMALL_AND_EMPTY)],
            Power(False, True, 60, 80),
        ),
        (
            [battery("Full", energy_full=60_000_000), battery("Unknown", **DEAD)],
            Power(True, True, 80, 60),
        ),
    ],
)
def test_power_state(tree, supplies, power):
    for index, properties in enumerate(supplies):
        tree.supply(f"supply{index}", **properties)
    assert read_power(tree.root) == power


def test_a_stale_usb_port_does_not_outvote_the_adapter_and_the_battery(tmp_path):
    tree, _ = unpack(needs.shared("cases/m2-stale-usb-c.json"), tmp_path)
    assert read_power(tree.root) == Power(False, True, 80)


def test_a_recorded_battery_gives_its_capacity(tmp_path):
    tree, _ = unpack(needs.shared("boards/power_supply/laptop-charging.json"), tmp_path)
    assert read_power(tree.root).capacity_wh == pytest.approx(3.75 * 11.4)


def test_a_peripheral_is_asked_for_nothing_but_its_scope(tree, monkeypatch):
    tree.supply("hid-00:11-battery", **MOUSE, uevent="POWER_SUPPLY_SCOPE=Device")
    opened, real_open = [], os.open
    monkeypatch.setattr(os, "open", lambda path, *a: opened.append(path) or real_open(path, *a))
    assert (read_power(tree.root).battery, find_meter(tree.root)) == (False, None)
    assert {os.path.basename(path) for path in opened} == {"scope"}


def test_the_machine_notices_the_charger(tree, start):
    tree.supply("BAT0", **battery("Discharging"))
    machine = start()
    assert not machine.power().external
    tree.supply("AC", type="Mains", online=1)
    assert machine.power().external


@pytest.fixture
def two_seconds_a_reading(monkeypatch):
    monkeypatch.setattr(energy, "monotonic", iter(range(0, 100, 2)).__next__)


def test_ina231_rails_are_found_by_address_and_integrated(tree, two_seconds_a_reading):
    for index, address in enumerate(["0045", "0040", "004f"]):
        sensor = f"/sys/class/hwmon/hwmon{index}"
        tree.write({f"{sensor}/name": "ina231", f"{sensor}/power1_input": 500_000})
        tree.link({f"{sensor}/device": f"../../../0-{address}"})
    meter = find_meter(tree.root)
    assert meter.scope == "big cluster, little cluster"
    assert [meter.joules(), meter.joules()] == [0, 2]


def test_rapl_counts_each_package_once_and_across_a_wrap(tree):
    for zone, name in (("0", "package-0"), ("0:0", "core"), ("1", "psys")):
        files = {"name": name, "energy_uj": 9_000_000, "max_energy_range_uj": 10_000_000}
        tree.write({f"/sys/class/powercap/intel-rapl:{zone}/{k}": v for k, v in files.items()})
    meter = find_meter(tree.root)
    for zone in ("0", "0:0", "1"):
        tree.write({f"/sys/class/powercap/intel-rapl:{zone}/energy_uj": 2_000_000})
    assert meter.joules() == 3


def test_a_battery_measures_only_while_it_discharges(tree, two_seconds_a_reading):
    assert find_meter(tree.root) is None
    tree.supply("BAT0", **battery("Discharging", current_now=-500_000, voltage_now=4_000_000))
    meter = find_meter(tree.root)
    assert [meter.joules(), meter.joules()] == [0, 4]
    tree.supply("BAT0", status="Charging")
    assert meter.joules() is None


def test_a_battery_is_not_asked_again_before_it_can_have_news(tree, monkeypatch):
    monkeypatch.setattr(energy, "monotonic", iter([0, 0.5, 1.5]).__next__)
    tree.supply("BAT0", **battery("Discharging", power_now=2_000_000))
    meter = find_meter(tree.root)
    assert meter.joules() == 0
    tree.supply("BAT0", power_now=4_000_000)
    assert [meter.joules(), meter.joules()] == [1, 4]


def test_a_gauge_that_only_counts_energy_is_a_meter_too(tree):
    tree.supply("BAT0", **battery("Discharging", energy_now=40_000_000))
    meter = find_battery_meter(tree.root)
    readings = []
    for status, left_mwh in (
        *(("Discharging", 40_000), ("Discharging", 39_990)),
        *(("Charging", 45_000), ("Discharging", 46_000), ("Discharging", 45_990)),
    ):
        tree.supply("BAT0", status=status, energy_now=left_mwh * 1000)
        readings.append(meter.joules())
    assert readings == pytest.approx([0, 36, None, 36, 72])
