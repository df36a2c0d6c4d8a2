"""The pacer's one thread: it sleeps until a touch, an order, a hotplug or a deadline."""

import select
import time
from pathlib import Path
from typing import NoReturn

from cameld.notify import notify
from cameld.pacer.orders import Orders
from cameld.pacer.screens import Screens
from cameld.pacer.touchscreen import Touchscreen
from cameld.pacer.watchdog import Watchdog
from cameld.protocol.client import Client


def run(socket_path: Path) -> NoReturn:
    screens, orders = Screens(), Orders(socket_path)
    notify("READY=1")
    watchdog = Watchdog()
    while True:
        ready = list(screens.ready.values())
        due = [watchdog.deadline_s, *(screen.deadline_s for screen in ready)]
        next_s = min((t_s for t_s in due if t_s is not None), default=None)
        timeout_s = None if next_s is None else max(0.0, next_s - time.monotonic())
        sources: list[Screens | Touchscreen | Client] = [screens, *ready]
        if orders.client:
            sources.append(orders.client)
        readable, _, _ = select.select(sources, [], [], timeout_s)

        now_s = time.monotonic()
        if orders.client in readable:
            orders.receive(now_s)
        for node, screen in list(screens.ready.items()):
            with screens.guard(node):
                if screen in readable:
                    screen.relay(orders.hz(now_s))
                elif screen.deadline_s is not None and screen.deadline_s <= now_s:
                    screen.flush(now_s)
        if screens in readable:
            screens.update()

        # The daemon counts on pacing while we are subscribed, so only a usable screen may ask.
        if not screens.ready:
            orders.disconnect()
        elif any(s in readable or s not in ready for s in screens.ready.values()):
            orders.connect(now_s)
        held = any(screen.grabbed for screen in screens.ready.values())
        watchdog.keep(now_s, armed=held or orders.subscribed)
        for node, screen in list(screens.ready.items()):
            if screen.grabbed != orders.subscribed:
                with screens.guard(node):
                    (screen.grab if orders.subscribed else screen.release)()
