"""The energy study's results in words and tables, for the terminal and for the page alike."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from camel_lab.common.terminal import narrow_table, plain_console
from camel_lab.studies.energy.scores import Scores

Result = Mapping[str, Any]

TERMS = {
    "Saving": "Energy of the CPUs and the GPU during gestures, against schedutil at the full frame "
    "rate. The display, the memory and the time between gestures are left out.",
    "Violations": "Gestures whose worst 250 ms had more than one frame fewer than the simulated "
    "user needs. Some pages are too heavy for a board whatever is done.",
    "Added": "Violations in gestures where schedutil had none.",
    "Interval": "Where the saving would lie for 95% of other groups of such users.",
    "Margin": "The share that is added to the frame rate which the user is predicted to need.",
    "Calibrated": "The user has answered the questions of `camelctl calibrate`.",
    "Relay": "What `camelctl run` puts between a stock browser and the Wayland compositor, to "
    "pace its frames.",
    "+target": "That policy is given cameld's frame rate, and pays for the relay as "
    "cameld does. Like cameld and camel-paper, it leaves a user who gets no relay to schedutil.",
}


class Table(NamedTuple):
    title: str
    note: str
    headings: list[str]
    rows: list[list[str]]


def percent(fraction: float) -> str:
    return f"{round(fraction, 3) + 0:.1%}".replace("-", "−")


def headline(result: Result) -> str:
    ours = result["policies"]["cameld"]
    change = "less" if ours["saving"] >= 0 else "more"
    return (
        f"In simulation, cameld uses {percent(abs(ours['saving']))} {change} processor energy "
        f"during gestures than Linux's default governor. {percent(ours['violation_rate'])} of "
        f"gestures fall below the frame rate that the user needs, against "
        f"{percent(ours['schedutil_violation_rate'])} without it."
    )


def conditions(result: Result) -> str:
    return (
        "That is for a stock browser behind the relay on Wayland, Linux 6.10 or later, a 60 Hz "
        "display, and a user who has calibrated. Before calibration the saving is "
        f"{percent(result['uncalibrated']['saving'])}. The CPU time of the relay and the daemon "
        "is charged, and a user who wants nearly every frame gets no relay and saves nothing. "
        "The boards and the users are simulated, and the pages' work was measured in "
        f"Chromium. {result['method']}"
    )


def ranked(policies: Mapping[str, Scores]) -> dict[str, Scores]:
    return dict(sorted(policies.items(), key=lambda item: -item[1]["saving"]))


def tables(result: Result) -> Iterator[Table]:
    yield _policies("Policies at 60 Hz", result["policies"])
    if fast := result.get("fast_display"):
        before = {"cameld, uncalibrated": fast["uncalibrated"]}
        yield _policies(f"Policies at {fast['refresh_hz']} Hz", fast["policies"] | before)
    parts = {
        "sites never used in tuning": result["untuned_sites"],
        "users who get a relay": result["paced_users"],
    }
    found = {name: policies["cameld"] for name, policies in parts.items() if policies}
    yield _cases("In part", "", "Only", found)
    yield _cases("By board", "", "Board", result["boards"])
    yield _cases("By gesture", "These are the generated ones.", "Gesture", result["gesture_sorts"])
    yield _cases("By content", "The relay cannot see it.", "Pages", result["contents"])
    if result["recordings"]:
        yield _cases("By recording", "", "Recording", result["recordings"])
    users = list(ranked(result["users"]).items())
    ends = {"best": users[0], "median": users[len(users) // 2], "worst": users[-1]}
    yield _cases(
        "By user",
        "The brackets say how many frames that user expects.",
        "User",
        {f"{rank}: {name}": scores for rank, (name, scores) in ends.items()},
    )
    usual = result["generated_policies"]["cameld"]
    cases = {"nothing changed": usual, "uncalibrated user": result["uncalibrated"]}
    yield _cases(
        "In other circumstances",
        "Each row changes one thing, on the generated gestures.",
        "Case",
        cases | result["scenarios"],
    )
    names = list(result["margins"])
    yield Table(
        "Saving at equal violations",
        "Each method is played at several margins, and its saving is interpolated between them.",
        ["Violations", *names],
        [
            [percent(row[key]) for key in ("violation_rate", *names)]
            for row in result["at_equal_violations"]
        ],
    )
    if "models" in result:
        yield Table(
            "Error of the FPS model",
            "For scrolling on sites that it has not seen. A setting limits where it loses frames.",
            ["Model", "All", "Setting limits"],
            [
                [f"{study}: {name}", percent(error["overall"]), percent(error["limited"])]
                for study, errors in result["models"].items()
                for name, error in errors.items()
            ],
        )


def print_all(result: Result) -> None:
    console = plain_console()
    console.print(f"{headline(result)}\n\n{conditions(result)}")
    for title, note, headings, rows in tables(result):
        table = narrow_table(*headings)
        for row in rows:
            table.add_row(*row, style="bold" if row[0] == "cameld" else None)
        console.print(f"\n{title}. {note}".rstrip(), table, sep="\n")
    console.print()
    for term, meaning in TERMS.items():
        console.print(f"{term}: {meaning}")


def _policies(title: str, policies: Mapping[str, Scores]) -> Table:
    def interval(scores: Scores) -> str:
        return " to ".join(f"{round(100 * end)}" for end in scores["saving_interval"])

    return Table(
        title,
        "",
        ["Policy", "Saving", "Interval", "Violations"],
        [
            [
                name,
                percent(s["saving"]),
                interval(s).replace("-", "−"),
                percent(s["violation_rate"]),
            ]
            for name, s in ranked(policies).items()
        ],
    )


def _cases(title: str, note: str, heading: str, cases: Mapping[str, Scores]) -> Table:
    keys = ("saving", "violation_rate", "added_violation_rate")
    rows = [[name, *(percent(scores[key]) for key in keys)] for name, scores in cases.items()]
    return Table(title, note, [heading, "Saving", "Violations", "Added"], rows)
