"""The daemon's life: start, reload, watchdog and stop."""

import gc
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import structlog

from cameld.errors import UserError
from cameld.hardware.energy import find_meter
from cameld.hardware.machine import Machine
from cameld.notify import notify, watchdog_interval_s
from cameld.service import logs
from cameld.service.app import App
from cameld.service.config import BadConfig, load_config
from cameld.service.io.listener import listening
from cameld.service.io.loop import Loop
from cameld.service.io.server import Server

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Options:
    config: Path | None
    socket: Path
    state_dir: Path
    journal_dir: Path
    root: Path
    board: str | None
    dry_run: bool


def run(options: Options) -> None:
    def reload() -> None:
        notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            new = load_config(options.config)
        except BadConfig as error:
            app.config_problem = f"the config was not reloaded: {error}"
            log.error("kept the old config", why=str(error))
        else:
            logs.configure(new.service.log_level)
            app.configure(new)
            log.info("reloaded the config")
            if (new.service.board, new.service.group) != (settings.board, settings.group):
                app.config_problem = "the config's new board or group needs a restart"
        notify("READY=1")

    loop = Loop()
    loop.watch_signals({signal.SIGTERM: loop.stop, signal.SIGINT: loop.stop, signal.SIGHUP: reload})
    config = load_config(options.config)
    settings = config.service
    logs.configure(settings.log_level)
    try:
        options.state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"{error}: run as root, or choose another --state-dir") from None
    board = options.board or settings.board or None
    speed_file = options.state_dir / "board/speed.json"
    with (
        listening(options.socket, settings.group) as listener,
        Machine(options.root, options.journal_dir, board, options.dry_run, speed_file) as machine,
    ):
        meter = find_meter(options.root)
        app = App(loop, machine, meter, config, options.state_dir, options.dry_run)
        server = Server(listener, loop, app.handle, app.drop)
        gc.freeze()  # or a full collection would stall some gesture for tens of milliseconds
        gc.enable()
        log.info("ready", board=machine.board.name, socket=listener.getsockname())
        notify("READY=1")
        _feed_watchdog(loop)
        machine.pin_self()
        loop.run()
        notify("STOPPING=1")
    app.close()  # after the hardware is given back, which must not wait for a disk
    server.close()
    log.info("stopped")


def _feed_watchdog(loop: Loop) -> None:
    """From the loop itself, so that a stuck loop gets killed and its limits undone."""
    if interval_s := watchdog_interval_s():

        def feed() -> None:
            notify("WATCHDOG=1")
            loop.call_later(interval_s, feed)

        feed()
