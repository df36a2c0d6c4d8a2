"""The commands that `camel-lab bench --commands` times, as typed in a folder of `inputs`."""

from typing import NamedTuple

from camel_lab.bench import inputs
from cameld.learn.qoe.questions import ANSWERS


class Case(NamedTuple):
    line: str
    usual: str = ""  # what grows, at its usual size; empty if nothing does
    slow: bool = False  # timed only when it is asked for by name
    first: str = ""  # run before each timing, so that the command has its work to do again


PAGE = "1,800 elements, 9,800 rules"

_CLIENTS = f"{inputs.CLIENTS} clients"
_LAUNCHERS = f"{inputs.LAUNCHERS} launchers"
_STORED = f"{ANSWERS} ratings, {inputs.REPORTS} reports"
_MEASURED = f"{inputs.MEASURED_PAGES} pages"
_PAGES = f"{inputs.PAGE_MESSAGES} pages of usual size"
_SWIPES = f"{inputs.REPLAYED_SWIPES} swipes"

CASES = (
    Case("camelctl --help"),
    Case("camelctl status", _CLIENTS),
    Case("camelctl watch --count 1", _CLIENTS),
    Case("camelctl record trace.jsonl --force --seconds 0", _CLIENTS),
    Case("camelctl mode always", _CLIENTS),
    Case("camelctl pause", _CLIENTS),
    Case("camelctl resume", _CLIENTS),
    Case("camelctl smoothness", _CLIENTS),
    Case("camelctl smoothness auto", _STORED),
    Case("camelctl choppy", _STORED),
    Case("camelctl run -- true"),  # with no Wayland, and so without the relay's own start
    Case("camelctl setup", _LAUNCHERS, first="camelctl setup --undo"),
    Case("camelctl setup --undo", _LAUNCHERS, first="camelctl setup"),
    Case("camelctl doctor --root root"),
    Case("camelctl config check cameld.toml"),
    Case("camelctl browser install"),
    Case("camelctl models list", _STORED),
    Case("camelctl history", f"{inputs.DAYS} days"),
    Case("camelctl export", _STORED),
    Case("camelctl retrain", _STORED),
    Case("camelctl erase --yes", _STORED),
    Case("cameld-host < hello"),
    Case("cameld-host < pages", _PAGES),
    Case("camel-lab --help"),
    Case("camel-lab demo"),
    Case("camel-lab conform cameld-host < pages", _PAGES),
    Case("camel-lab gestures long.evemu", f"{inputs.SWIPES} swipes"),
    Case("camel-lab gestures long.jsonl", f"{inputs.SWIPES} recorded scrolls"),
    Case("camel-lab replay short.evemu --csv replay.csv", _SWIPES),
    Case("camel-lab replay short.evemu --plot replay.png", _SWIPES),
    Case("camel-lab replay short.evemu --policy all", _SWIPES),
    Case("camel-lab replay traces", f"{inputs.TRACES} traces of a swipe"),
    Case("camel-lab features page.html", PAGE),
    Case("camel-lab choose-pages --data data", _MEASURED),
    Case("camel-lab layout train data --dry-run", _MEASURED),
    Case("camel-lab evaluate simulator --quick"),
    Case("camel-lab evaluate layout --data data", _MEASURED),
    Case("camel-lab train --data data --out trained", _MEASURED, slow=True),
    Case("camel-lab evaluate layout --quick", slow=True),
    Case("camel-lab evaluate learning --quick", slow=True),
    Case("camel-lab evaluate energy --quick", slow=True),
    Case("camel-lab evaluate pacing --quick", slow=True),
    Case("camel-lab evaluate extension --quick", slow=True),
)
