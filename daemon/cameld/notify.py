"""Reports to systemd (sd_notify(3)). Outside systemd they go nowhere."""

import contextlib
import os
import socket


def notify(*assignments: str) -> None:
    """Send state such as `READY=1`."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    if address.startswith("@"):
        address = "\0" + address[1:]
    # A manager that is restarting must neither block us nor bring us down.
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager, contextlib.suppress(OSError):
        manager.sendto("\n".join(assignments).encode(), socket.MSG_DONTWAIT, address)


def watchdog_interval_s() -> float | None:
    """How often to send `WATCHDOG=1`, or None if nobody watches this process."""
    watched = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
    timeout_us = int(os.environ.get("WATCHDOG_USEC", "0"))
    return timeout_us / 2e6 if watched and timeout_us else None


def excuse_from_watchdog(asleep: bool) -> None:
    """The watchdog's clock runs on while a slow suspend has us frozen."""
    if watchdog_interval_s():
        notify(f"WATCHDOG_USEC={3600 * 10**6 if asleep else os.environ['WATCHDOG_USEC']}")
