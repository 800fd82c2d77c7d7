"""A report: one self-contained HTML page, with its figures as numbers in metrics.json."""

import base64
import io
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json

from recochain.io.atomic import check_output, published
from recochain.io.stored import dump_record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PAGE, _METRICS = "report.html", "metrics.json"
_PANELS_ACROSS = 3
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 64em; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums }
th, td { border-bottom: 1px solid #ccc; padding: .2em .7em; text-align: right }
th:first-child, td:first-child { text-align: left }
img { max-width: 100% }
figure { margin: 1.5em 0 }
figcaption { color: #555 }
.warning { background: #fff3cd; border-left: 4px solid #c60; padding: .5em 1em }
"""


def new_figure(columns: int = 1, rows: int = 1, **options: Any) -> tuple["Figure", list[Any]]:
    """A figure and its panels. It bypasses pyplot, and so leaves the caller's plots alone."""
    from matplotlib.figure import Figure

    size = (6.5, 4.2) if columns == 1 else (4.4 * columns, 3.6 * rows)
    figure = Figure(size, layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def panel_grid(count: int) -> tuple["Figure", list[Any]]:
    across = min(count, _PANELS_ACROSS)
    figure, panels = new_figure(across, -(-count // across))
    for panel in panels[count:]:
        panel.remove()
    return figure, panels[:count]


def plain_label(text: str) -> str:
    """A user's name for a plot, where $ would start a formula and _ would hide it."""
    return "\N{ZERO WIDTH SPACE}" * text.startswith("_") + text.replace("$", r"\$")


class Report:
    """Making one refuses a folder that already holds a report, before any work is done."""

    def __init__(self, title: str, folder: str | os.PathLike[str], overwrite: bool) -> None:
        self.title, self.folder, self.overwrite = title, Path(folder).expanduser(), overwrite
        self._parts: list[str] = []
        for name in (_PAGE, _METRICS):
            check_output(self.folder / name, overwrite)

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def text(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def warning(self, text: str) -> None:
        self._parts.append(f'<p class="warning">{escape(text)}</p>')

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        lines = [_row("th", header), *(_row("td", row) for row in rows)]
        self._parts.append(f"<table>{''.join(lines)}</table>")

    def figure(self, figure: "Figure", caption: str) -> None:
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=110, metadata={"Software": None})
        source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
        self._parts.append(
            f'<figure><img src="{source}" alt="{escape(caption)}">'
            f"<figcaption>{escape(caption)}</figcaption></figure>"
        )

    def write(self, metrics: Mapping[str, Any]) -> dict[str, Any]:
        """Publish both files, and return the metrics as stored: NaN becomes None."""
        plain = to_json(metrics, inf_nan_mode="null", fallback=lambda array: array.tolist())
        stored = dump_record(json.loads(plain))
        title = escape(self.title)
        head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>'
        page = "\n".join([head, f"<style>{_STYLE}</style><h1>{title}</h1>", *self._parts])
        for name, text in ((_PAGE, page), (_METRICS, stored)):
            with published(self.folder / name, self.overwrite) as temporary:
                temporary.write_text(text, "utf-8")
        return json.loads(stored)


def _row(tag: str, cells: Sequence[object]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"
