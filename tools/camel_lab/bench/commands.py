"""Times all that users call but the daemon, on inputs of the usual size and of ten times that."""

import compileall
import os
import shutil
import sysconfig
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count

import psutil

import camel_lab
import cameld
from camel_lab.bench import cases, inputs, rig, usage
from camel_lab.bench.usage import Usage
from camel_lab.common.daemon import Daemon
from cameld import paths
from cameld.board import load_board
from cameld.chromium.browser import launch
from cameld.chromium.cpu import CpuMeter, settle
from cameld.chromium.saved_page import read_page
from cameld.chromium.tab import open_tab
from cameld.errors import UserError
from cameld.protocol.messages import Gesture
from cameld.store.users import Store


class Desk:
    """A daemon with browsers connected, and beside it a folder of inputs."""

    def __init__(self, daemon: Daemon, board: str, scale: int, scroll: Callable[[], None]) -> None:
        self._daemon = daemon
        self._scroll = scroll
        self._scale = scale
        self._folder = daemon.root.parent
        self._environment = {
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]),
            "HOME": str(self._folder),  # where `browser install` and `setup` write
            "XDG_DATA_DIRS": str(self._folder / "share"),
            "XDG_CONFIG_DIRS": str(self._folder / "etc"),
            "CAMELD_SOCKET": str(daemon.socket),
        }
        shutil.copy(paths.SYSTEMD / "cameld.toml", self._folder)
        self._stored = Store(self._folder / "stored")
        inputs.add_ratings(self._stored, os.geteuid(), scale)
        inputs.add_days(self._stored, os.geteuid(), inputs.DAYS * scale)
        inputs.add_reports(self._stored, os.geteuid(), load_board(board), inputs.REPORTS * scale)

    def command(self, case: cases.Case) -> Usage:
        """Its CPU time includes what it has the daemon and the trainer do."""
        if case.first:
            usage.run(case.first.split(), cwd=self._folder, env=self._environment)
        self._restore_user()
        self._scroll()  # for `choppy` to be about
        words, _, source = case.line.partition(" < ")
        service = psutil.Process(self._daemon.pid)
        before_s = sum(service.cpu_times()[:4])
        with open(self._folder / (source or os.devnull), "rb") as stdin:
            used = usage.run(words.split(), cwd=self._folder, env=self._environment, stdin=stdin)
        served_ms = (sum(service.cpu_times()[:4]) - before_s) * 1e3
        return used._replace(cpu_ms=used.cpu_ms + served_ms)

    def extractor(self) -> Usage:
        """Its first run on a page that has been laid out, with the whole browser's CPU time."""
        with launch() as browser, open_tab(browser, read_page(self._folder / "page.html")) as tab:
            tab.evaluate("document.body.offsetHeight")
            settle(browser, limit_s=1.0)
            with CpuMeter(browser) as meter:
                before_ms, start_s = sum(meter.read_ms()), time.perf_counter()
                tab.features()
                wall_ms = (time.perf_counter() - start_s) * 1e3
                return Usage(wall_ms, sum(meter.read_ms()) - before_ms, None)

    def _restore_user(self) -> None:
        """So that `retrain` and `erase` have the same to do each time."""
        live = Store(self._daemon.state_dir)
        live.erase(os.geteuid())
        shutil.copytree(self._stored.user_dir(os.geteuid()), live.user_dir(os.geteuid()))


@dataclass(frozen=True)
class Job:
    name: str
    usual_size: str
    once: Callable[[Desk], Usage]


@dataclass(frozen=True)
class Row:
    name: str
    usual_size: str
    used: Sequence[Usage]  # at the usual size, then at ten times that if anything grows
    failure: str | None = None

    @property
    def growth(self) -> float | None:
        """Of CPU time. Over 10 is worse than linear."""
        return self.used[1].cpu_ms / self.used[0].cpu_ms if self.used[1:] else None

    def as_map(self) -> dict[str, object]:
        sizes = zip(("usual", "tenfold"), self.used, strict=False)
        figures = {size: used._asdict() for size, used in sizes}
        named = {"name": self.name, "usual_size": self.usual_size}
        return {**named, **figures, "growth": self.growth, "failure": self.failure}


def jobs(only: str | None) -> list[Job]:
    """Those with `only` in their name, or else all but the slow ones."""
    every = [
        Job(case.line, case.usual, partial(Desk.command, case=case))
        for case in cases.CASES
        if only is not None or not case.slow
    ]
    every.append(Job("extractor", cases.PAGE, Desk.extractor))
    if chosen := [job for job in every if (only or "") in job.name]:
        return chosen
    raise UserError(f"nothing that is timed has {only!r} in its name: try `camelctl` or `train`")


def measure(chosen: list[Job], board: str, patience_s: float) -> Iterator[Row]:
    # An installed copy has its bytecode. A checkout may not, and would compile at every start.
    for package in (cameld, camel_lab):
        compileall.compile_dir(package.__path__[0], quiet=2)
    with _desk(board, 1) as usual, _desk(board, 10) as tenfold:
        for job in chosen:
            desks = (usual, tenfold) if job.usual_size else (usual,)
            try:
                used = [usage.typical(partial(job.once, desk), patience_s) for desk in desks]
            except UserError as error:
                yield Row(job.name, job.usual_size, [], str(error))
            else:
                yield Row(job.name, job.usual_size, used)


@contextmanager
def _desk(board: str, scale: int) -> Iterator[Desk]:
    page = rig.real_pages()[0]
    with rig.simulated_daemon(board) as daemon, ExitStack() as browsers:
        inputs.write(daemon.root.parent, scale, page)
        for _ in range(inputs.CLIENTS * scale):
            browser = browsers.enter_context(rig.connect_browser(daemon))
            browser.page(page)
        seqs = count()

        def scroll() -> None:
            browser.gesture(Gesture(page.page, next(seqs), "scroll", "begin", 500))
            browser.gesture(Gesture(page.page, next(seqs), "scroll", "end", 0))

        yield Desk(daemon, board, scale, scroll)
