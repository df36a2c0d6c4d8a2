"""Runs the daemon's speed measurements."""

import sysconfig
from pathlib import Path
from typing import Any

from rich.console import Console

from camel_lab.bench import costs, flood, inputs, rig, speed, usage
from camel_lab.common.terminal import with_still_progress

_FRAMES_AN_UPDATE = 6  # ten updates a second
_STARTS = 3


def measure(board: str, quick: bool) -> dict[str, Any]:
    rounds, seconds = (80, 2) if quick else (400, 5)
    console = Console(stderr=True)
    pages = rig.real_pages()

    def counted(what: str, count: int) -> Any:
        return with_still_progress(range(count), what, count)

    with rig.simulated_daemon(board) as daemon:
        # First, or the memory would be that of a browser with hundreds of tabs.
        idle = speed.idle(daemon, pages[0], seconds)
        replies_us = speed.replies(daemon, pages, counted("Replies", rounds))
        cpu_us = costs.of_messages(daemon, counted("CPU time", rounds // 16))
        console.print("Timing scrolling and starting.")
        results: dict[str, Any] = {
            "board": board,
            "basis": "measured on this machine, with a simulated board's sysfs in plain files",
            "rounds": rounds,
            "replies_us": replies_us,
            "cpu_us": cpu_us,
            "scrolling_share": {
                "10_hz": speed.scrolling_share(daemon, pages[0], seconds, _FRAMES_AN_UPDATE),
                "60_hz": speed.scrolling_share(daemon, pages[0], seconds, 1),
            },
            "idle": idle,
        }
        large = inputs.enlarged(pages[0], 10)
        tenfold = speed.replies(daemon, [large], counted("Large pages", rounds // 10))
        results["tenfold_page_us"] = {name: tenfold[name] for name in ("page_cpu", "first_gesture")}
        unsettled = speed.each_with_a_process(counted("Pages in new processes", rounds // 4))
        results["new_process_page_us"] = speed.replies(daemon, pages, unsettled)["page_cpu"]
        results["flood_us"] = flood.waits(daemon, pages, rounds // 2)
        results["ready_s"] = speed.ready_s(daemon, _STARTS)
        camelctl = Path(sysconfig.get_path("scripts"), "camelctl")
        status = usage.typical(lambda: usage.run([camelctl, "--socket", daemon.socket, "status"]))
        results["commands_ms"] = {"camelctl status": status.wall_ms}
    return results
