"""The daemon's status in words. Plain text, because importing rich would double the wait."""

from datetime import timedelta
from typing import Any

from cameld.text import printable

_LABEL_WIDTH = 12


def describe_mode(mode: dict[str, Any]) -> str:
    name = mode["name"] + (f" (below {mode['below_percent']}%)" if mode["below_percent"] else "")
    if mode["active"]:
        return f"{name}; active"
    line = f"{name}; standing by: {mode['obstacle']}"
    if mode["obstacle"] == "paused":
        left_s = mode["resumes_in_s"]
        line += f" for {timedelta(seconds=round(left_s))}" if left_s else " until `camelctl resume`"
    return line


def describe_status(status: dict[str, Any]) -> str:
    frames, percent = status["frames"], status["battery_percent"]
    power = "external" if status["external_power"] else "battery"
    sections = {
        "Board": [
            status["board"] + (" (dry run: nothing is changed)" if status["dry_run"] else "")
        ],
        "Health": [f"degraded: {problem}" for problem in status["problems"]] or ["ok"],
        "Mode": [describe_mode(status["mode"])],
        "Frame rate": [describe_smoothness(status["smoothness"], status["calibrated"])],
        "Power": [power if percent is None else f"{power}; battery at {percent:.0f}%"],
        "Clients": [_client(client) for client in status["clients"]] or ["none"],
        "Decision": _decision(status["last_decision"]),
        "Limits": [_limit(limit) for limit in status["limits"]]
        or ["none: this machine has no clock that cameld can set"],
        "Placement": [
            f"{each['target']} on CPUs {each['cpus']}, by {each['method']}"
            for each in status["placement"]
        ],
        "Energy": _energy(status["energy"], status["gestures"]),
        "Frames": [f"{frames['presented']} presented, {frames['missed']} missed"],
        "Models": [_versions(name, versions) for name, versions in status["models"].items()],
        "Learning": [_learning(status["learning"])],
    }
    return "\n".join(
        f"{'' if row else label:{_LABEL_WIDTH}}{printable(line)}"
        for label, lines in sections.items()
        for row, line in enumerate(lines)
    )


def _client(client: dict[str, Any]) -> str:
    facts = [
        f"#{client['id']} {client['client']!r}",
        f"uid {client['uid']}",
        f"pid {client['pid']}",
        f"{client['refresh_hz']:g} Hz",
        client["describes_pages"] and "describes pages",
        client["can_drop_events"]
        and ("paces frames" if client["paces_frames"] else "drops events"),
        client["reports_frames"] and "reports frames",
        client["gesturing"] and "in a gesture",
        client.get("resting") and "resting, as watching would cost more than it saves",
    ]
    return ", ".join(filter(None, facts))


def _decision(decision: dict[str, Any] | None) -> list[str]:
    if not decision:
        return ["none yet"]
    return [
        f"{decision['target_fps']:.0f} fps, 1 event in {decision['erf']:.3g}, "
        f"for #{decision['client']}, {timedelta(seconds=round(decision['age_s']))} ago",
        f"reason: {decision['reason']}",
    ]


def _limit(limit: dict[str, Any]) -> str:
    def span(which: str, absent: str) -> str:
        low_khz, high_khz = limit[f"{which}_min_khz"], limit[f"{which}_max_khz"]
        if low_khz and high_khz:
            return f"{low_khz // 1000}-{high_khz // 1000} MHz"
        if high_khz:
            return f"up to {high_khz // 1000} MHz"
        return f"from {low_khz // 1000} MHz" if low_khz else absent

    asked, effective = span("asked", "nothing"), span("effective", "unknown")
    line = f"{limit['name']:8}asked {asked:16}effective {effective}"
    if which := limit["left_alone"]:
        return f"{line}; {which} left alone, as it may be yours"
    return line


def _energy(energy: dict[str, Any], gestures: int) -> list[str]:
    share = "" if energy["saving"] is None else f" ({energy['saving']:z.0%})"
    lines = [f"{energy['saved_j']:z.1f} J{share} saved in {gestures} gestures, {energy['basis']}"]
    if measured := energy["measured"]:
        lines.append(
            f"{measured['used_j']:.1f} J used in them, measured "
            f"by {measured['sensor']} ({measured['scope']})"
        )
    return lines


def _learning(learning: dict[str, Any]) -> str:
    facts = [
        "board profiled" if learning["profiled"] else "board not profiled (`camelctl profile`)",
        learning["profiling"] and "measuring now",
        learning["training"] and "training now",
        learning["flagged"] and f"{learning['flagged']} frame reports flagged",
    ]
    return "; ".join(filter(None, facts))


def _versions(name: str, versions: str | dict[str, str]) -> str:
    if isinstance(versions, dict):
        versions = ", ".join(f"{kind} {version}" for kind, version in versions.items())
    return f"{name:8}{versions}"


def describe_smoothness(choice: str | float, calibrated: bool) -> str:
    if choice == "full":
        return "full: every frame"
    if choice != "auto":
        return f"{choice:g} frames a second in gestures"
    if calibrated:
        return "auto: the rates learned from your calibration"
    return "auto: cautious rates, which save next to nothing until you run `camelctl calibrate`"
