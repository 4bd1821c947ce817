"""Run the user's TeX engine."""

import shutil
import subprocess
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from lapsym.spec.errors import InputError
from lapsym.spec.files import replacing

ENGINES = ("pdflatex", "xelatex", "lualatex")
_SECONDS = 120
_INSTALL = "Install TeX Live, MacTeX or MiKTeX; on Debian or Ubuntu: apt install texlive-latex-recommended lmodern"


def compile_pdf(source: str, figures: Mapping[str, Path], path: Path, fallback: str) -> None:
    """If no PDF can be made, `fallback` is kept as a .tex file beside `path`."""
    with replacing(path) as scratch:
        folder = scratch.parent / "tex"
        folder.mkdir()
        for name, figure in figures.items():
            shutil.copyfile(figure, folder / name)
        problem = run_tex(source, folder)
        if problem:
            raise InputError(f"{problem} The LaTeX source is in {_keep(fallback, path)}. {_INSTALL}")
        (folder / "report.pdf").replace(scratch)


def run_tex(source: str, folder: Path) -> str:
    """Make report.pdf and report.log in the folder. Returns what went wrong, if anything did."""
    engine = next(filter(None, map(shutil.which, ENGINES)), None)
    if engine is None:
        return "no TeX engine was found."
    (folder / "report.tex").write_text(source, encoding="utf-8")
    command = [engine, "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
    try:
        finished = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        return f"TeX did not finish in {_SECONDS} seconds."
    errors = [line for line in finished.stdout.decode(errors="replace").splitlines() if line.startswith("!")]
    return f"TeX failed: {errors[0] if errors else 'it gave no reason.'}" if finished.returncode else ""


def _keep(source: str, path: Path) -> Path:
    """Under a new name, if the first would overwrite a different file."""
    names = (path.with_name(f"{path.stem}{f'-{index}' if index else ''}.tex") for index in count())
    free = next(
        name for name in names if not name.exists() or (name.is_file() and name.read_bytes() == source.encode())
    )
    free.write_bytes(source.encode())
    return free
