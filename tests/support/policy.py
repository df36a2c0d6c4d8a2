"""A controller whose models are simple enough to reason about."""

import numpy as np

from cameld.board import load_board
from cameld.policy.controller import Controller
from cameld.policy.events import Advise, Apply, Conditions, Decide, Joined, Received, Tick
from cameld.policy.frontier import frontier
from cameld.policy.tuning import Tuning
from cameld.predict.models import Models
from cameld.protocol.messages import KINDS, Frames, Gesture, Hello, Page

BOARD = load_board("odroid-xu3")
CAPS = [level.parked.max_khz for level in frontier(BOARD)]
PATCHED = Hello(1, can_drop_events=True, reports_frames=True)


class Fps:
    """A frame takes a page's `work_ms` on the profiling host."""

    feature_names = ("work_ms",)

    def capacity(self, features, rows):
        return np.exp(rows[:, 1]) * 1000 / np.float32(features.get("work_ms", 0.5))


class Qoe:
    """20 frames a second, one more for every 100 px/s, and whatever the viewports add."""

    def __init__(self, calibrated=True):
        self.calibrated, self.runs = calibrated, 0

    def targets(self, here, coming, speeds_px_s):
        self.runs += 1
        fps = 20 + speeds_px_s / 100 + here.get("extra", 0) + coming.get("extra", 0)
        return fps, np.full(len(fps), "uncertain" in here)


def models(calibrated=True):
    return Models(dict.fromkeys(KINDS, Fps()), dict.fromkeys(KINDS, Qoe(calibrated)))


class Bench:
    """Keeps the time, and the state that the actions leave the hardware in."""

    def __init__(self, hello=PATCHED, board=BOARD, margin=0.1, scheduling="cap-aware", **features):
        self.controller = Controller(board, Tuning(margin=margin))
        self.now_s = 0.0
        self.setting = None
        self.decision = None
        self.table = None
        self.handle(Conditions(scheduling=scheduling))
        self.join(0, hello, **features)

    @property
    def level(self):
        return CAPS.index(self.setting.max_khz)

    def handle(self, event, after_s=0.0):
        self.now_s += after_s
        actions = self.controller.handle(event, self.now_s)
        for action in actions:
            if isinstance(action, Apply):
                self.setting = action.setting
            elif isinstance(action, Decide):
                self.decision = action.decision
            elif isinstance(action, Advise):
                self.table = action.table
        return actions

    def join(self, client, hello=PATCHED, **features):
        self.handle(Joined(client, hello, models()))
        self.handle(Received(client, Page(1, features)))

    def gesture(self, phase, speed=800, after_s=0.1, client=0, page=1, kind="scroll", **more):
        gesture = Gesture(page, 7, kind, phase, speed, **more)
        actions = self.handle(Received(client, gesture), after_s)
        return (
            actions + self.handle(Tick()) if self.controller.deadline_s == self.now_s else actions
        )

    def frames(self, fps, ms=250, cpu_s=None):
        return self.handle(Received(0, Frames(1, fps, ms), cpu_s), ms / 1000)


def only(kind, actions):
    return [action for action in actions if isinstance(action, kind)]
