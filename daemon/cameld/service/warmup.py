"""Pays the cost of every first call before the first user does."""

from cameld.policy.controller import Controller
from cameld.policy.events import Conditions, Joined, Received
from cameld.predict.models import Models
from cameld.protocol.messages import KINDS, VERSION, Frames, Gesture, Hello, Page, to_map
from cameld.protocol.parse import parse


def warm_up(spare: Controller, models: Models) -> None:
    """Play a short conversation to a controller whose actions go nowhere."""
    hello = parse(to_map(Hello(VERSION, can_drop_events=True, reports_frames=True)))
    spare.handle(Conditions(), 0.0)
    spare.handle(Joined(0, hello, models), 0.0)
    script: list[Page | Gesture | Frames] = [Page(0, {"nodes": 1000.0})]
    for kind in KINDS:
        script += [
            Gesture(0, 0, kind, "begin", 500.0),
            Frames(0, 60.0, 250.0),
            Gesture(0, 0, kind, "end", 0.0),
        ]
    for step, message in enumerate(script):
        spare.handle(Received(0, parse(to_map(message))), step / 4)
