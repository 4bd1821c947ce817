"""Write a result together with its picture."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lapsym.report.save import save
from lapsym.typeset.printable import Printable


def save_illustrated(
    result: Printable, report: Path | None, picture: Path | None, draw: Callable[[], tuple[Any, str]]
) -> None:
    """`draw` gives a figure and its caption. It is called only if one is needed, since Matplotlib is slow to load."""
    embeds = report is not None and report.suffix.lower() == ".pdf"
    if not (picture or embeds):
        if report:
            save(result, report)
        return
    from lapsym.report.figures import save_figure

    figure, caption = draw()
    if picture:
        save_figure(figure, picture)
    with TemporaryDirectory() as folder:
        if embeds:
            picture = Path(folder, "picture.pdf")
            save_figure(figure, picture)
        if report:
            save(result, report, picture, caption)
