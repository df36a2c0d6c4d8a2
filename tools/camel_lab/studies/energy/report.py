"""The energy study's results as one self-contained page, which reads on a phone."""

import base64
import io
import re
from collections.abc import Mapping
from html import escape

from camel_lab.baselines.policies import POLICIES, TRAINED_POLICIES
from camel_lab.studies.energy import plots, tables

_STYLE = """
body{font:16px/1.5 system-ui,sans-serif;max-width:40rem;margin:1.5rem auto;padding:0 .75rem;
color:#222;background:#fff}
h1{font-size:1.4rem;line-height:1.25}h2{font-size:1.1rem;margin:2rem 0 .25rem}
.lead{font-size:1.15rem}.note,figcaption{margin:0 0 .5rem;color:#555}
table+.note{margin-top:.5rem}ul{margin:0;padding-left:1.2rem}
table{border-collapse:collapse;width:100%;font-size:14px;font-variant-numeric:tabular-nums}
td,th{padding:.25rem .3rem;text-align:right;border-bottom:1px solid #ddd;white-space:nowrap}
td:first-child,th:first-child{text-align:left;white-space:normal;overflow-wrap:anywhere}
th{font-size:12px}
a{color:inherit;text-decoration:underline dotted #888;text-underline-offset:.2em}
.ours,:target,:target+dd{background:#fdeee3}.ours{font-weight:700}
.hindsight{color:#666;font-style:italic}
figure{margin:0}img{display:block;width:100%;max-width:26rem;margin:.5rem auto}
dt{font-weight:700}dd{margin:0 0 .6rem}
"""
# A page is passed on to people who have not read the manual.
_BACKGROUND = {
    "Gesture": "One scroll, fling or pinch. A generated one is made up, at one of ten speeds. A "
    "recorded one comes from a real touchscreen or touchpad.",
    "Governor": "The part of Linux that chooses the processor's clock.",
    "Stock browser": "Chromium or Firefox as it is installed. A patched browser has been changed "
    "to talk to cameld itself, and needs no relay.",
}
_TERMS = _BACKGROUND | tables.TERMS
_POLICIES = POLICIES | TRAINED_POLICIES
_ROW_CLASSES = {"cameld": "ours", "oracle": "hindsight", "perfect": "hindsight"}
_PAPER = "Smart, Adaptive Energy Optimization for Mobile Web Interactions"


def page(result: tables.Result) -> str:
    first, *others = map(_table, tables.tables(result))
    conditions = re.split(r"(?<=\.) (?=[A-Z])", tables.conditions(result))
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>What cameld saves (simulated)</title><style>{_STYLE}</style>
<h1>What cameld saves</h1>
<p class="lead">{escape(tables.headline(result))}</p>
<ul>{"".join(f"<li>{escape(sentence)}</li>" for sentence in conditions)}</ul>
{first}
<p class="note">The rows in italics use hindsight, so no device could run them. A name with a
dotted line leads to its meaning, among the <a href="#terms">terms</a> and
<a href="#policies">policies</a> below.</p>
{_chart(result)}
{"".join(others)}
<h2 id="terms">Terms</h2>{_definitions(_TERMS)}
<h2 id="policies">Policies</h2>
<p class="note">The rivals are our own rebuilds from published descriptions, and none of them
is charged for making its decisions. camel-paper follows <cite>{_PAPER}</cite>, and needs a patched
browser.</p>
{_definitions({name: _POLICIES[name] for name in result["policies"]})}
</html>
"""


def _chart(result: tables.Result) -> str:
    picture = io.BytesIO()
    plots.trade_off(result).savefig(picture, format="png", dpi=220)
    return f"""<h2>Saving against violations</h2><figure>
<figcaption>On the generated gestures. Higher and further left is better. Down each line the
{_explained("Margin", "margin")} grows, which gives up saving for fewer violations.</figcaption>
<img alt="Saving against violations for cameld, the published method and the nearest baselines"
 src="data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"></figure>"""


def _table(table: tables.Table) -> str:
    def row(tag: str, cells: list[str]) -> str:
        style = f' class="{_ROW_CLASSES[cells[0]]}"' if cells[0] in _ROW_CLASSES else ""
        return f"<tr{style}>{''.join(f'<{tag}>{_cell(cell)}</{tag}>' for cell in cells)}</tr>"

    note = f'<p class="note">{escape(table.note)}</p>' if table.note else ""
    rows = [row("th", table.headings), *(row("td", cells) for cells in table.rows)]
    return f"<h2>{escape(table.title)}</h2>{note}<table>{''.join(rows)}</table>\n"


def _cell(text: str) -> str:
    html = escape(text).replace("+", "<wbr>+")
    return _explained(text, html) if text in _TERMS or text in _POLICIES else html


def _explained(name: str, html: str) -> str:
    return f'<a href="#{_anchor(name)}">{html}</a>'


def _anchor(name: str) -> str:
    return "about-" + re.sub(r"\W", "-", name.lower())


def _definitions(meanings: Mapping[str, str]) -> str:
    items = "".join(
        f'<dt id="{_anchor(name)}">{escape(name)}</dt><dd>{escape(text)}</dd>'
        for name, text in meanings.items()
    )
    return "<dl>" + re.sub("`(.+?)`", r"<code>\1</code>", items) + "</dl>"
