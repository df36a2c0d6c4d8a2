"""A board that is slower than its description, as samples and as a browser on the socket."""

import itertools
import os
import time

import numpy as np

from cameld.board import load_board
from cameld.policy.feedback import missed
from cameld.policy.frontier import frontier, setting_for
from cameld.predict.fps import config_inputs
from cameld.protocol.messages import Frames, Gesture, Page
from cameld.store.fps import Sample, factory_fps, page_inputs

BOARD = load_board("odroid-xu3")
_LEVELS = frontier(BOARD)
_SEQ = itertools.count(1)


def page(number):
    return {
        "nodes": 700.0 + 90 * number,
        "depth": 9.0 + number,
        "image_share": 0.3,
        "text_share": 0.2,
    }


def capacity(kind, features, row, speed=1.0):
    """Of a board that does `speed` times the work that the factory's model expects."""
    rows = np.array([row], dtype=np.float32)
    return float(factory_fps()[kind].capacity(features, rows)[0]) * speed


def samples(speed, kind="scroll", pages=range(6), each=14, noise=0.05, seed=0):
    random = np.random.default_rng(seed)
    levels = frontier(BOARD)[:-1]
    found = []
    for number, turn in itertools.product(pages, range(each)):
        row = config_inputs(BOARD, levels[turn % len(levels)].setting, random.uniform(200, 2000))
        most_fps = capacity(kind, page(number), row, speed) * random.lognormal(0, noise)
        fps = min(most_fps, 60.0)
        features = page_inputs(factory_fps()[kind], page(number))[1]
        found.append(Sample(kind, number, features, row, 60.0, fps, missed(60, fps, 1.0)))
    return found


def _level_in(setting):
    """Bands can differ in nothing but their floors, and without floors the highest is in force."""
    floored = setting["min_khz"][0] > 0
    asked = tuple(setting["min_khz"]), tuple(setting["max_khz"])
    return next(
        _LEVELS[index]
        for index in reversed(range(len(_LEVELS)))
        for scheduling in ("plain", "cap-aware")
        if setting_for(_LEVELS, index, floored, scheduling)[:2] == asked
    )


def browse_slowly(client, wait=time.sleep, pages=range(6), speed=0.4, window_s=0.12, features=page):
    """Scroll each page once, reporting what a slower board would show. Counts missed reports."""
    factory_fps()  # on an emulated board, loading them would outlast a silent gesture
    client.hello("slow", can_drop_events=True, reports_frames=True)
    misses = 0
    for number in pages:
        client.page(Page(number, features(number)))
        decision = client.gesture(Gesture(number, next(_SEQ), "scroll", "begin", 2000.0))
        wait(0.25)  # a miss at the very start is taken for a page that is loading
        for _ in range(2):
            row = config_inputs(BOARD, _level_in(client.status()["setting"]).setting, 2000)
            fps = min(capacity("scroll", features(number), row, speed), decision.target_fps)
            misses += missed(decision.target_fps, fps, window_s)
            wait(window_s)  # the service takes no window that is longer than its setting
            client.send(Frames(number, fps, window_s * 1000))
        client.gesture(Gesture(number, next(_SEQ), "scroll", "end", 0.0))
    return misses


def stand_in_trainer(directory, monkeypatch, code):
    """Make the trainer's process run `code` first."""
    (directory / "site").mkdir()
    (directory / "site" / "sitecustomize.py").write_text(
        f"import atexit, os, sys\nif 'cameld.learn.trainer' in sys.orig_argv: {code}"
    )
    monkeypatch.setenv("PYTHONPATH", os.fspath(directory / "site"))
