import itertools
import json
import textwrap
import tracemalloc

import pytest
from click.testing import CliRunner

from camel_lab import traces
from camel_lab.main import main
from camel_lab.traces import input_codes as codes
from cameld.errors import UserError
from support.touch import evemu, protocol_b, stroke

EVENTS = protocol_b(stroke((600, 900, 600, 400), start_s=7))
LABELS = {0: "SYN_REPORT", 0x35: "ABS_MT_POSITION_X", 0x36: "ABS_MT_POSITION_Y"}
LABELS[codes.ABS_MT_TRACKING_ID] = "ABS_MT_TRACKING_ID"


def each(line):
    return "".join(line(*event) + "\n" for event in EVENTS)


def getevent(t, k, c, v, node="event1"):
    return f"[{t:15.6f}] /dev/input/{node}: {k:04x} {c:04x} {v % 2**32:08x}"


def evtest(t, k, c, v):
    said = f"type {k} (EV_ABS), code {c} ({LABELS[c]}), value {v}"
    return f"Event: time {t:.6f}, {said if k else '-------------- SYN_REPORT ------------'}"


DELAYS = [0] + [round((b[0] - a[0]) * 1e9) for a, b in itertools.pairwise(EVENTS)]
TEXTS = {
    "getevent -t": each(getevent),
    "getevent -lt": each(
        lambda t, k, c, v: f"[{t:15.6f}] {'EV_ABS' if k else 'EV_SYN'}  {LABELS[c]} {v % 2**32:08x}"
    ),
    "old getevent": each(
        lambda t, k, c, v: f"{t // 1:.0f}-{t % 1 * 1e6:.0f}: {getevent(t, k, c, v)[18:]}"
    ),
    "RERAN": f"{len(EVENTS)}\n"
    + "".join(
        f"{d}\n1,{k},{c},{v % 2**32}\n" for d, (_, k, c, v) in zip(DELAYS, EVENTS, strict=True)
    ),
    "evemu": evemu(EVENTS),
    "evtest": each(evtest),
    "libinput": "devices:\n- node: /dev/input/event1\n  events:\n  - evdev:\n"
    + each(lambda t, k, c, v: f"    - [{t // 1:3.0f}, {t % 1 * 1e6:6.0f}, {k}, {c}, {v}] # x"),
}
SPEEDS = {"evemu": 1000, "evtest": 1000, "libinput": 1000}  # the others are a 720p phone's


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "trace"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return traces.read_gestures(path)

    return read


@pytest.mark.parametrize("name", TEXTS)
def test_each_format_however_it_was_saved(read, name):
    text = TEXTS[name]
    scroll, fling = found = read(text)
    assert (scroll.kind, fling.kind) == ("scroll", "fling")
    assert scroll.speed == pytest.approx(SPEEDS.get(name, 500), rel=0.01)
    assert read("\ufeff" + text.replace("\n", " \r\r\n\r\n")) == found
    assert read("$ record my touches\n" + text + "^C\n") == found
    assert read(text.replace(" ", "\xa0")) == found
    assert read(f"Here it is:\n```\n{text}```\nIt stutters.\n-- \n$ uname -r\n6.1.0\n") == found
    assert read("".join(f"> > {line}\n" for line in text.splitlines()) + "\nThanks") == found
    assert read(f"```{text.rstrip()}```") == read(text.rstrip() + "^C") == found


RECORDED = '{"cameld_trace": 1}\n' + "".join(
    f'{{"t_s": {t_s}, "client": 1, "type": "gesture", "page": 1, "seq": 1, "kind": "scroll", '
    f'"phase": "{phase}", "speed": 500}}\n'
    for t_s, phase in ((1, "begin"), (1.5, "update"), (2, "end"))
)
PASTES = {
    "BBCode": lambda text: f"Hello\n[CODE]{text.strip()}[/CODE]\nThanks",
    "HTML": lambda text: f"<details><pre>{text.strip()}</pre></details>",
    "Jira": lambda text: f"{{code}}{text.strip()}{{code}}\n{{thanks}}\n",
    "a fence on the last line": lambda text: f"```json\n{text.strip()}```\nThanks",
    "a prompt": lambda text: f"{text.strip()}^Cme@box:~$ ",
    "colours": lambda text: "".join(f"\x1b[32m{line}\x1b[0m\n" for line in text.splitlines()),
    "invisible marks": lambda text: f"\u200b{text.strip()}\u200b",
    "long dashes": lambda text: text.replace("--", "\N{EN DASH}"),
    "logs and notes": lambda text: (
        f'[  2.200] 0018:06CB ok\n- [1] a link\nN: Name="Some Touchpad"\n{text}'
    ),
}


@pytest.mark.parametrize("paste", PASTES)
def test_each_format_however_it_was_pasted(read, paste):
    for text in (*TEXTS.values(), RECORDED):
        assert read(PASTES[paste](text)) == read(text) != []


@pytest.mark.parametrize("name", ["evtest", "evemu", "libinput"])
def test_lines_that_an_email_broke_are_joined(read, name):
    comment = "" if name == "evtest" else f" # {'-' * 16} SYN_REPORT (0) ---------- +8ms"
    lines = TEXTS[name].replace(" # x", "").splitlines()
    lines[10:] = (textwrap.fill(line + comment, 72, break_on_hyphens=False) for line in lines[10:])
    assert sum("\n" in line for line in lines) > 20
    assert read("\n".join(lines)) == read(TEXTS[name])


@pytest.mark.parametrize("last", ["oh dear\n", '{"t_s": 2.1, "cl'])
def test_text_after_the_events_is_not_left_out_in_silence(read, capsys, last):
    for text in (TEXTS["evemu"], RECORDED):
        assert read(text) == read(text + last)
        [said] = capsys.readouterr().err.splitlines()
        assert f"left out line {len(text.splitlines()) + 1}," in said


def test_joined_recordings_follow_one_another(read):
    first, second = read(RECORDED * 2)
    assert (first.start_s, second.start_s, second.duration_s) == (1, 6, 1)
    wheel = evemu([(n / 10, codes.EV_REL, codes.REL_WHEEL, -1) for n in range(20)])
    [once], [twice] = read(wheel), read(wheel * 2)
    assert twice.speed == pytest.approx(once.speed, rel=0.1)


def test_joined_recordings_of_two_devices_are_refused(read):
    def on(width):
        return f"A: 35 0 {width} 0 0 0\nA: 36 0 1920 0 0 0\n" + each(
            lambda t, k, c, v: f"E: {t:.6f} {k:04x} {c:04x} {v}"
        )

    assert [each.kind for each in read(on(1080) * 2)].count("scroll") == 2
    with pytest.raises(UserError, match="another device starts here"):
        read(on(1080) + on(4000))


def test_a_number_broken_in_two_is_refused(read):
    lines = [f"E: {t:.6f} {k:04x} {c:04x} {v}" for t, k, c, v in EVENTS]
    lines.insert(5, "25")
    with pytest.raises(UserError, match="'25' is not an event"):
        read("\n".join(lines) + "\n")


def test_an_excerpt_of_a_recording_needs_no_header(read):
    assert read(RECORDED.partition("\n")[2]) == read(RECORDED)


def test_a_recorded_gesture_starts_when_the_relay_began_to_pace_it(read):
    [scroll] = read(RECORDED.replace('"begin"', '"begin", "lasted_ms": 250'))
    assert (scroll.start_s, scroll.duration_s, scroll.speed) == (0.75, 1.25, 500)


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("damage", [lambda line: "oh dear", lambda line: line[:-5] + "z?"])
def test_a_bad_line_is_named(read, name, damage):
    lines = TEXTS[name].splitlines()
    lines[40] = damage(lines[40].removesuffix(" # x"))
    with pytest.raises(UserError, match=r"trace, line 41: .* is not an event"):
        read("\n".join(lines))


def test_a_damaged_first_event_is_not_taken_for_a_banner(read):
    with pytest.raises(UserError, match="line 1: "):
        read("x" + TEXTS["evtest"])


def test_a_damaged_last_event_is_not_taken_for_prose(read):
    with pytest.raises(UserError, match="is not an event"):
        read(TEXTS["evtest"] + "x" + evtest(9, 3, 0x35, 77) + "\n")


def test_evtest_may_name_a_sync_after_its_type(read):
    assert read(TEXTS["evtest"].replace("SYN_REPORT -", "EV_SYN -")) == read(TEXTS["evtest"])


def test_blank_lines_take_no_memory_of_their_own(read):
    text = "\n" * 2_000_000 + TEXTS["evemu"]
    tracemalloc.start()
    found = read(text)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found == read(TEXTS["evemu"])
    assert peak < traces.MAX_BYTES + 3 * len(text)


def test_a_last_line_cut_short_is_left_out(read):
    text = TEXTS["getevent -t"]
    assert read(text + getevent(9, 3, 0x35, 77)[:-3]) == read(text)


def test_devices_in_one_file_do_not_mix(read):
    other = protocol_b(stroke((100, 100, 100, 600), start_s=7.2, rest_s=0.2))
    lines = [(e[0], getevent(*e)) for e in EVENTS] + [(e[0], getevent(*e, "event2")) for e in other]
    found = read("\n".join(line for _, line in sorted(lines, key=lambda pair: pair[0])))
    assert [(g.kind, g.direction) for g in found] == [("scroll", 1), ("scroll", -1), ("fling", 1)]


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("Event code 53 (X)\n Min 0\n Max 2559\nEvent code 54 (Y)\n Min 0\n Max 999\n", "evtest"),
        (
            "add device 1: /dev/input/event1\n ABS (0003): 0035  : value 0, min 0, max 999,\n"
            " 0036  : value 0, min 0, max 1919, fuzz 0\n",
            "getevent -t",
        ),
    ],
)
def test_axis_ranges_in_a_header_set_the_scale(read, header, name):
    assert read(header + TEXTS[name])[0].speed == pytest.approx(
        500 if name == "evtest" else 333, rel=0.01
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "line 1: the file is blank"),
        (RECORDED.replace('"page"', '"pgae"', 1), "line 2: pgae: Extra inputs"),
        (RECORDED.replace('{"t_s": 2', '"ts": 2'), "line 4: Invalid JSON"),
        ("<html>\n", "line 1: no input events"),
        ("\n/dev/input/event1: 0003 0035 0000007b\n", "line 2: these events have no times"),
        (TEXTS["evemu"].encode("utf-16"), "UTF-16"),
        ('{"cameld_trace": 2}\n', "line 1: this is trace version 2"),
        ('{"cameld_trace": 1}\n{"type": "gesture"}\n', "line 2: t_s: Field required"),
        (
            '{"cameld_trace": 1}\n{"type": "gesture", "t_s": 0, "client": 1, "page": 1,'
            ' "kind": "scroll", "phase": "begin", "speed": 5e7}\n',
            "line 2: speed: Input should be less",
        ),
        ('{"cameld_trace": 1}\n{"type": \n{}\n', "line 2: Invalid JSON"),
        ('{"cameld_trace": 1}\n\n{"type": "gestrue"}\n', "line 3: type: 'gestrue' is unknown"),
        ('{"cameld_trace": 1}\n{"type": "page",, "page": 1}', "line 2: Invalid JSON"),
        ('{"cameld_trace": 1}\n"t_s": 1, "type": "page"}\n', "line 2: Invalid JSON"),
        ('{"cameld_trace": 1}\noops\n{"type": "page"}\n', "line 2: this is not a message"),
    ],
)
def test_the_cause_is_named(read, content, cause):
    with pytest.raises(UserError, match=cause):
        read(content)


def test_the_size_limit(read, monkeypatch):
    monkeypatch.setattr(traces, "MAX_BYTES", 2**20)
    with pytest.raises(UserError, match="limit of 1 MiB"):
        read("#" * (2**20 + 1))
    with pytest.raises(traces.NotATrace, match="binary"):  # such as a video, beside the traces
        read("\0" * (2**20 + 1))


def test_a_trace_from_camelctl_record(read):
    def said(t_s, client, kind, phase, speed, scroll_y=None):
        fields = {"t_s": t_s, "client": client, "kind": kind, "phase": phase, "speed": speed}
        return {"type": "gesture", "page": 1, "scroll_y": scroll_y, **fields}

    lines = [
        {"cameld_trace": 1},
        {"t_s": 0, "client": 1, "type": "page", "page": 1, "features": {}},
        said(1.0, 1, "scroll", "begin", 100, 900),
        said(1.2, 2, "pinch", "begin", 50),
        said(1.5, 1, "scroll", "update", 300, 800),
        said(2.0, 1, "scroll", "end", 0, 700),
    ]
    scroll, pinch = found = read(text := "".join(json.dumps(line) + "\n" for line in lines))
    assert read(f"My trace:\n{text}That is all.\n") == read(text + '{"t_s": 2.1, "cl') == found
    assert (scroll.start_s, scroll.duration_s, scroll.speed, scroll.direction) == (1, 1, 200, -1)
    assert (pinch.kind, pinch.speed) == ("pinch", pytest.approx(50))


def test_the_command():
    listed = json.loads(CliRunner().invoke(main, ["gestures", str(traces.DEMO), "--json"]).output)
    assert [g["kind"] for g in listed] == [g.kind for g in traces.read_gestures(traces.DEMO)]
    assert {"kind", "start_s", "duration_s", "speed"} <= listed[0].keys()
    table = CliRunner().invoke(main, ["gestures", str(traces.DEMO)]).output
    assert "from its stated resolution" in table
    assert table.count("\nfling") == 2
