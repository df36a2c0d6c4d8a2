"""Builds the service's parts, connects them, and holds the one dispatch table.

Each part is given the collaborators that it needs, and calls only those below it:

    handlers      turn a request into calls on the parts below, and reply
    rests         tells clients when to stop watching for gestures
    descriptions  joins an extension's pages to a relay's gestures
    lease         lends the hardware to a profiler
    scheduler     decides when to train
    governor      runs the controller, and is the only caller of the hardware
    models        keeps the loaded models, and the data that waits to improve them
    history       keeps each user's daily totals

Events that must travel upward go through a `Hook`, and every hook is connected here. All parts
run on the loop's thread and take the time from the loop, so a test can supply the clock.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from cameld.hardware.energy import Meter
from cameld.hardware.machine import Machine
from cameld.policy.controller import Controller
from cameld.protocol import messages
from cameld.service.config import Config
from cameld.service.descriptions import Descriptions
from cameld.service.governor import Governor
from cameld.service.handlers.browser import BrowserHandlers
from cameld.service.handlers.control import ControlHandlers
from cameld.service.handlers.disk import DiskRequests
from cameld.service.handlers.history import HistoryHandler
from cameld.service.handlers.models import ModelHandlers
from cameld.service.handlers.profiling import ProfilingHandlers
from cameld.service.handlers.smoothness import SmoothnessHandlers
from cameld.service.handlers.status import StatusHandler
from cameld.service.handlers.user_data import UserDataHandlers
from cameld.service.history import History
from cameld.service.io.connection import Connection
from cameld.service.io.loop import Loop
from cameld.service.io.peers import Admins
from cameld.service.io.worker import Worker
from cameld.service.lease import ProfilingLease
from cameld.service.mode import OperatingMode
from cameld.service.models.loaded import LoadedModels
from cameld.service.recorders import Recorders
from cameld.service.rests import Rests
from cameld.service.scheduler import TrainingScheduler
from cameld.service.sessions import ClientSessions
from cameld.service.trainer import Trainer
from cameld.service.warmup import warm_up
from cameld.store.users import Store

Handler = Callable[[Connection, Any, float], None]


class App:
    def __init__(
        self,
        loop: Loop,
        machine: Machine,
        meter: Meter | None,
        config: Config,
        state_dir: Path,
        dry_run: bool,
    ) -> None:
        self.config_problem: str | None = None
        store, worker, sessions = Store(state_dir), Worker(loop), ClientSessions()
        mode = OperatingMode(state_dir, loop.clock.boottime_s)
        self._admins = admins = Admins()
        recorders = Recorders()
        self._models = models = LoadedModels(state_dir, worker, machine.board, loop.now_s)
        self._history = history = History(store, worker, loop.clock)
        self._worker = worker
        self._governor = governor = Governor(
            loop, machine, meter, mode, sessions, models, history, recorders, dry_run
        )
        trainer = Trainer(loop, state_dir, machine.all_cpus)
        self._scheduler = scheduler = TrainingScheduler(
            loop, governor, models, trainer, store, worker
        )
        self._lease = lease = ProfilingLease(loop, governor, scheduler)
        rests = Rests(sessions, governor, scheduler, recorders)
        descriptions = Descriptions(sessions, governor, models)
        disk = DiskRequests(store, worker, models.qoe)
        self._now_s = loop.now_s

        models.fps.swapped.add(
            governor.take_up_models, governor.review, descriptions.models_changed
        )
        models.qoe.swapped.add(governor.take_up_models)
        models.fps.retraining_due.add(scheduler.note_pending_data)
        governor.gesture_began.add(partial(scheduler.stop, "a gesture began"))
        governor.gesture_ended.add(scheduler.note_activity)
        governor.reviewed.add(lease.check, scheduler.review, rests.review)
        why = "the board's clocks have changed"
        governor.board_changed.add(partial(lease.end, why), partial(scheduler.stop, why))
        scheduler.became_busy.add(rests.review)

        self._browser = browser = BrowserHandlers(
            sessions, governor, models.layout, lease, recorders, rests, descriptions
        )
        self._smoothness = smoothness = SmoothnessHandlers(sessions, governor, models, disk)
        control = ControlHandlers(admins, mode, governor, history, disk)
        status = StatusHandler(sessions, governor, models, scheduler, lease, self._config_problems)
        user_data = UserDataHandlers(sessions, governor, models, scheduler, history, store, disk)
        totals = HistoryHandler(history, governor, store, disk)
        versions = ModelHandlers(admins, governor, models, scheduler, store, worker)
        profiling = ProfilingHandlers(admins, governor, models.fps, scheduler, lease, worker)
        self._handlers: dict[type, Handler] = {
            messages.Hello: browser.hello,
            messages.Page: browser.page,
            messages.Gesture: browser.gesture,
            messages.Frames: browser.frames,
            messages.Record: browser.record,
            messages.Ping: control.ping,
            messages.Pause: control.pause,
            messages.Resume: control.resume,
            messages.Mode: control.set_mode,
            messages.Sleep: control.sleep,
            messages.Status: status.status,
            messages.DailyTotals: totals.days,
            messages.Smoothness: smoothness.smoothness,
            messages.Calibrating: smoothness.calibrating,
            messages.Complaint: user_data.complaint,
            messages.Questions: user_data.questions,
            messages.Recall: user_data.recall,
            messages.Rate: user_data.rate,
            messages.Retract: user_data.retract,
            messages.Adopt: user_data.adopt,
            messages.Export: user_data.export,
            messages.Erase: user_data.erase,
            messages.Models: versions.models,
            messages.Retrain: versions.retrain,
            messages.Borrow: profiling.borrow,
            messages.Hold: profiling.hold,
            messages.Tried: profiling.tried,
            messages.Meter: profiling.meter,
            messages.Fit: profiling.fit,
        }

        self.configure(config)
        warm_up(Controller(machine.board, config.policy), models.for_user(-1))
        governor.start()

    def configure(self, config: Config) -> None:
        self.config_problem = None
        self._admins.use(config.service.admin_group)
        self._governor.configure(config.policy, log_decisions=config.service.log_level == "debug")
        self._models.qoe.configure(config.learning.doubt_width)
        self._scheduler.configure(config.learning.idle_s)

    def handle(self, connection: Connection, message: Any, now_s: float) -> None:
        self._handlers[type(message)](connection, message, now_s)

    def drop(self, connection: Connection) -> None:
        """A connection has closed, and whatever it held ends with it."""
        self._lease.drop(connection)
        self._smoothness.drop(connection)
        self._browser.drop(connection, self._now_s())

    def close(self) -> None:
        """Save what is still in memory, once the loop has stopped."""
        self._history.write_all()
        self._worker.close()

    def _config_problems(self) -> list[str]:
        return [self.config_problem] if self.config_problem else []
