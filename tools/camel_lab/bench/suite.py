"""Runs every speed measurement and holds each against its target."""

import os
from dataclasses import dataclass, replace
from typing import Any

import click
from rich.console import Console
from rich.progress import track

from camel_lab.bench import rig, speed
from camel_lab.main import main as camel_lab
from cameld.ctl.main import main as camelctl
from cameld.pacer.bench import seconds_per_report
from cameld.protocol import limits
from cameld.protocol.messages import Page

_FRAMES_AN_UPDATE = 6  # the extension samples a gesture's speed every 100 ms


@dataclass(frozen=True, slots=True)
class Check:
    what: str
    value: float
    unit: str
    target: str
    met: bool


def measure(board: str, quick: bool) -> dict[str, Any]:
    rounds, seconds, repeats = (80, 2, 1) if quick else (400, 5, 3)
    console = Console(stderr=True)
    pages = rig.real_pages()

    def counted(what: str, count: int) -> Any:
        # Redrawn between rounds only: a progress thread would disturb the timings.
        return track(range(count), what, console=console, transient=True, auto_refresh=False)

    with rig.simulated_daemon(board) as daemon:
        # First, or the memory would be that of a browser with hundreds of tabs.
        idle = speed.idle(daemon, pages[0], seconds)
        replies_us = speed.replies(daemon, pages, counted("Replies", rounds))
        console.print("Timing scrolling and starting.")
        results: dict[str, Any] = {
            "board": board,
            "basis": "measured on this machine, with a simulated board's sysfs in plain files",
            "rounds": rounds,
            "replies_us": replies_us,
            "scrolling_share": {
                "10_hz": speed.scrolling_share(daemon, pages[0], seconds, _FRAMES_AN_UPDATE),
                "60_hz": speed.scrolling_share(daemon, pages[0], seconds, 1),
            },
            "idle": idle,
        }
        tenfold = speed.replies(daemon, [_tenfold(pages[0])], counted("Large pages", rounds // 10))
        results["tenfold_page_us"] = {name: tenfold[name] for name in ("page_cpu", "first_gesture")}
        results["ready_s"] = speed.ready_s(daemon, max(3, repeats))
        commands = {
            "status": ("--socket", str(daemon.socket), "status"),
            "doctor": ("doctor", "--root", str(daemon.root)),
            "config check": ("config", "check", os.devnull),
        }
        results["commands_ms"] = {
            f"camelctl {name}": speed.command_ms("cameld.ctl", arguments, repeats + 2)
            for name, arguments in commands.items()
        }
    results["pacer_us"] = {name: value * 1e6 for name, value in seconds_per_report().items()}
    # `--help` imports all that a command imports before it starts to work.
    groups = {"camelctl": ("cameld.ctl", camelctl), "camel-lab": ("camel_lab", camel_lab)}
    results["start_up_ms"] = {
        f"{program} {name}": speed.command_ms(package, (name, "--help"), repeats)
        for program, (package, group) in groups.items()
        for name in group.list_commands(click.Context(group))
    }
    return results


def checks(results: dict[str, Any]) -> list[Check]:
    def at_least(what: str, value: float, unit: str, bound: float) -> Check:
        return Check(what, value, unit, f"≥ {bound:g}", value >= bound)

    def at_most(what: str, value: float, unit: str, bound: float) -> Check:
        return Check(what, value, unit, f"≤ {bound:g}", value <= bound)

    def lead(name: str, statistic: str = "median") -> float:
        times_us = results["replies_us"]
        return float(times_us["paper_search"][statistic] / times_us[name][statistic])

    idle, share = results["idle"], results["scrolling_share"]
    return [
        at_least("Paper's search / first gesture, medians", lead("first_gesture"), "×", 5),
        at_least("Paper's search / first gesture, p99s", lead("first_gesture", "p99"), "×", 2),
        at_least("Paper's search / page, to its reply", lead("page"), "×", 1),
        at_least("Paper's search / page, all CPU time", lead("page_cpu"), "×", 1),
        at_most("Scrolling, 10 updates a second", share["10_hz"] * 100, "% of a core", 0.5),
        at_most("Scrolling, 60 updates a second", share["60_hz"] * 100, "% of a core", 0.5),
        at_most(f"Wake-ups in {idle['seconds']} s idle", idle["wakeups"], "", 0),
        at_most("Resident memory", idle["resident_mb"], "MB", 90),
        at_most("Start to ready", results["ready_s"], "s", 1),
        at_most("camelctl status", results["commands_ms"]["camelctl status"], "ms", 150),
        at_most("Pacer, for each event", max(results["pacer_us"].values()), "µs", 200),
    ]


def _tenfold(page: Page) -> Page:
    copies = {f"{name}.{n}": value for n in range(9) for name, value in page.features.items()}
    viewports = (page.viewports * 10)[: limits.VIEWPORTS]
    return replace(page, features=page.features | copies, viewports=viewports)
