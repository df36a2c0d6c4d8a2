"""Generated pages, for when no saved ones are at hand."""

import base64
import io
import random
import string
from pathlib import Path

import numpy as np
from matplotlib.image import imsave

_STYLE = """
body { margin: 0; background: #f2f2ee; font: 16px/1.5 sans-serif }
header { position: sticky; top: 0; padding: 12px; background: #234; color: white }
section { margin: 16px; padding: 16px; background: white; border-radius: 8px;
          box-shadow: 0 2px 8px #0003 }
img { width: 100%; height: 240px } td { padding: 2px 8px; border: 1px solid #ccc }
"""


def write_sample_pages(folder: Path) -> Path:
    """An article, a gallery and a table, each about ten screens long. Returns `folder`."""
    rng = random.Random(0)

    def words(count: int) -> str:
        lengths = (rng.randint(2, 9) for _ in range(count))
        return " ".join("".join(rng.choices(string.ascii_lowercase, k=k)) for k in lengths)

    def row() -> str:
        return "<tr>" + "".join(f"<td>{words(1)}" for _ in range(5))

    sections = {
        "article": [f"<h2>{words(4)}</h2><p>{words(120)}" for _ in range(25)],
        "gallery": [f"<img src={_picture(seed)} alt=''><p>{words(12)}" for seed in range(28)],
        "table": ["<table>" + "".join(row() for _ in range(30)) + "</table>" for _ in range(10)],
    }
    for name, parts in sections.items():
        body = "".join(f"<section>{part}</section>" for part in parts)
        page = f"<!doctype html><style>{_STYLE}</style><header>{name}</header>{body}"
        (folder / f"generated-{name}.html").write_text(page)
    return folder


def _picture(seed: int) -> str:
    png = io.BytesIO()
    imsave(png, np.random.default_rng(seed).random((30, 60, 3)), format="png")
    return f'"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"'
