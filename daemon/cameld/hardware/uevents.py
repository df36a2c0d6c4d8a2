"""The kernel's word that a charger, battery, CPU or GPU has changed."""

import pyudev

_SUBSYSTEMS = frozenset({"cpu", "devfreq", "power_supply"})


class Uevents:
    def __init__(self) -> None:
        # udev's own relay does not reach a service that has a private network.
        self._monitor = pyudev.Monitor.from_netlink(pyudev.Context(), source="kernel")
        for subsystem in _SUBSYSTEMS:
            self._monitor.filter_by(subsystem)
        self._monitor.start()
        self.fd: int = self._monitor.fileno()

    def drain(self) -> frozenset[str]:
        """The subsystems that have had events since the last call."""
        try:
            devices = iter(lambda: self._monitor.poll(timeout=0), None)
            return frozenset(device.subsystem for device in devices)
        except OSError:  # the queue overflowed, so anything may have happened
            return _SUBSYSTEMS
