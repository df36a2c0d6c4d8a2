"""Makes pages that have given features, from random letters and coloured blurs.

The shipped specs hold nothing of the pages that they were taken from but these few counts.
"""

import base64
import json
import math
import random
import string
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path

from cameld import paths
from cameld.chromium.browser import WIDTH_PX

SPECS = paths.MODELS / "profile-pages.json"
FEATURES = (
    *("nodes", "drawn_nodes", "depth", "attributes", "html_bytes", "css.rules", "height_px"),
    *("text_chars", "text_share", "images", "image_share", "links", "overdraw", "backgrounds"),
    *("borders", "rounded", "shadows", "effects", "pinned", "animated", "layers"),
)

Spec = Mapping[str, float]

_BLOCK_PX = 320
_GLYPH_EM2 = 0.6  # as the extractor reckons
_UNDRAWN = 6  # head and what is in it, and the box of hidden elements
_LOOKS = {
    "backgrounds": "background:#fe9",
    "borders": "border-bottom:1px solid #888",
    "rounded": "border-radius:5px",
    "shadows": "box-shadow:0 1px 5px #0006",
    "effects": "opacity:.8",
}
_STYLE = (
    "body{margin:0;color:#222;font-family:sans-serif;line-height:1.2}"
    "main{display:flex;flex-direction:column;overflow:clip}"
    "p{flex:1;min-height:1px;margin:0}figure{display:flex;margin:0}"
    "nav{position:fixed;width:100%;height:40px;background:#357e}"
    "aside{position:absolute;width:30px;height:30px;background:#c55;will-change:transform}"
    "@keyframes turn{to{rotate:1turn}}"
    + "".join(f".{name}{{{look}}}" for name, look in _LOOKS.items())
)


def shipped_specs() -> list[Spec]:
    """Two for each cluster of real pages: its most typical one, then its most distinct."""
    specs: list[Spec] = json.loads(SPECS.read_text())["pages"]
    return specs


def write_pages(folder: Path) -> list[Path]:
    files = []
    for number, spec in enumerate(shipped_specs(), 1):
        files.append(folder / f"generated{number:02}.html")
        files[-1].write_text(make_page(spec, seed=number))
    return files


def make_page(spec: Spec, seed: int) -> str:
    dice = random.Random(seed)
    count = {name: round(value) for name, value in spec.items()}
    blocks = max(1, min(count["height_px"] // _BLOCK_PX, count["drawn_nodes"] // 6))
    before, after = _wrappers(spec)
    outside = before + _layers(count, dice)
    figures = _figures(spec, blocks, dice)
    spent = 3 + blocks + _elements(outside + "".join(figures))
    inlines = _inlines(count, max(count["drawn_nodes"] - spent, count["links"], blocks), dice)
    content = "".join(
        f"<p>{' '.join(inlines[block::blocks])}</p>{figures[block]}" for block in range(blocks)
    )
    glyph_px2 = spec["text_share"] * WIDTH_PX * spec["height_px"] / max(spec["text_chars"], 1)
    size = (
        f"height:{count['height_px']}px;font-size:{math.sqrt(glyph_px2 / _GLYPH_EM2) or 16:.1f}px"
    )
    body = f'{outside}<main style="{size}">{content}</main>{after}'
    style = _STYLE + "".join(
        f".u{rule} {dice.choice('abipq')}{{color:#{dice.randrange(4096):03x}}}"
        for rule in range(count["css.rules"] - _STYLE.count("{") + 2)
    )
    body += _hidden(
        count["nodes"] - _elements(body) - _UNDRAWN, count["attributes"] - body.count('="')
    )
    page = f"<!doctype html><title>Page {seed}</title><style>{style}</style>{body}"
    return f"{page}<!--{' ' * (count['html_bytes'] - len(page))}-->"


def _elements(markup: str) -> int:
    return markup.count("<") - markup.count("</")


def _wrappers(spec: Spec) -> tuple[str, str]:
    """They give the tree its depth, and paint the whole page as often as `overdraw` says."""
    count = max(min(round(spec["depth"]), round(spec["drawn_nodes"] / 2)) - 5, 0)
    coats = max(spec["overdraw"] - spec["image_share"], 0)
    paint = '<div style="background:#f6f5f0">'
    painted = min(int(coats), count)
    rest_px = round(coats % 1 * spec["height_px"])
    rest = f"position:absolute;z-index:-1;width:100%;height:{rest_px}px;background:#e4eaf0"
    return (
        f'<div style="{rest}"></div>{paint * painted}{"<div>" * (count - painted)}',
        "</div>" * count,
    )


def _layers(count: Mapping[str, int], dice: random.Random) -> str:
    bars = "".join(
        f'<nav style="{("top", "bottom")[bar % 2]}:{bar // 2 * 8}px"></nav>'
        for bar in range(count["pinned"])
    )
    return bars + "".join(
        f'<aside style="right:9px;top:{dice.randrange(count["height_px"] - 60)}px'
        f'{";animation:turn .1s" * (layer < count["animated"])}"></aside>'
        for layer in range(max(count["layers"] - count["pinned"], count["animated"]))
    )


def _figures(spec: Spec, blocks: int, dice: random.Random) -> list[str]:
    """One row of pictures for each block, or nothing."""
    images = round(spec["images"])
    area_px2 = spec["image_share"] * WIDTH_PX * spec["height_px"] / max(images, 1)
    rows = []
    for block in range(blocks):
        here = (block + 1) * images // blocks - block * images // blocks
        width = max(min(WIDTH_PX // max(here, 1), round(3 * math.sqrt(area_px2))), 1)
        size = f'width="{width}" height="{max(round(area_px2 / width), 1)}"'
        pictures = "".join(f'<img {size} src="{_picture(dice)}">' for _ in range(here))
        rows.append(pictures and f"<figure>{pictures}</figure>")
    return rows


def _picture(dice: random.Random) -> str:
    """A PNG of 3 by 3 pixels."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(f">I4s{len(data)}sI", len(data), kind, data, zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">2I5B", 3, 3, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + dice.randbytes(9) for _ in range(3))))
    png = b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _inlines(count: Mapping[str, int], total: int, dice: random.Random) -> list[str]:
    """Links and spans, which share all the text and the decorations among them."""
    links = set(dice.sample(range(total), count["links"]))
    looks = {name: set(dice.sample(range(total), min(count[name], total))) for name in _LOOKS}
    inlines = []
    for index in range(total):
        chars = (index + 1) * count["text_chars"] // total - index * count["text_chars"] // total
        text = "".join(
            " " if at % 7 == 6 and at < chars - 1 else dice.choice(string.ascii_lowercase)
            for at in range(max(chars, 1))
        )
        classes = " ".join(name for name, chosen in looks.items() if index in chosen)
        tag, attributes = ("a", ' href="#"') if index in links else ("span", "")
        attributes += classes and f' class="{classes}"'
        inlines.append(f"<{tag}{attributes}>{text}</{tag}>")
    return inlines


def _hidden(elements: int, attributes: int) -> str:
    """Real pages carry menus and dialogs that are not shown."""
    elements, attributes = max(elements, 1), max(attributes, 0)
    shares = (
        (i + 1) * attributes // elements - i * attributes // elements for i in range(elements)
    )
    items = ("".join(f" data-{at}" for at in range(share)) for share in shares)
    return f"<div hidden>{''.join(f'<div{item}></div>' for item in items)}</div>"
