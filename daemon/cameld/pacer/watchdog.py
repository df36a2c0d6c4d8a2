"""systemd's watchdog, which is what frees the screen if the pacer hangs or is stopped."""

from cameld.notify import notify, watchdog_interval_s


class Watchdog:
    """Runs only while a screen may be grabbed: otherwise a hang harms nobody, and pings cost."""

    def __init__(self) -> None:
        self.deadline_s: float | None = None
        self._interval_s = watchdog_interval_s()
        notify("WATCHDOG_USEC=0")

    def keep(self, now_s: float, armed: bool) -> None:
        if self._interval_s is None:
            return
        if not armed:
            if self.deadline_s is not None:
                notify("WATCHDOG_USEC=0")
            self.deadline_s = None
        elif self.deadline_s is None or now_s >= self.deadline_s:
            starting = self.deadline_s is None
            notify(f"WATCHDOG_USEC={2e6 * self._interval_s:.0f}" if starting else "WATCHDOG=1")
            self.deadline_s = now_s + self._interval_s
