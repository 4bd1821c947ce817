import os
import runpy
import shutil
from pathlib import Path

import pytest

import lapsym
from lapsym.report.pdf import run_tex

ROOT = Path(__file__).parent.parent
HOSTILE = r"50% of x_1 \input{a} $x$ & #1 ~^ <b> [y](z) 日本 é α " + "w" * 150
needs_tex = pytest.mark.skipif(not shutil.which("pdflatex") and not os.environ.get("CI"), reason="needs pdflatex")


def assert_compiles_cleanly(source, folder):
    assert run_tex(source, folder) == ""
    assert "Overfull" not in (folder / "report.log").read_text(errors="replace")


def test_generated_files_are_fresh():
    files = runpy.run_path(str(ROOT / "derivations" / "regenerate.py"))["generated_files"]()
    assert {path for path in files if path.suffix == ".tex"} == set((ROOT / "derivations").resolve().glob("*.tex"))
    stale = [path.name for path, text in files.items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run: python derivations/regenerate.py"


@needs_tex
@pytest.mark.parametrize("path", sorted((ROOT / "derivations").glob("*.tex")), ids=lambda path: path.stem)
def test_derivations_compile(path, tmp_path):
    assert_compiles_cleanly(path.read_text(encoding="utf-8"), tmp_path)


@needs_tex
def test_long_formulas_and_hostile_text_compile(tmp_path):
    omega = " + ".join(f"a_{index}_b*p^{index}" for index in range(12))
    limit = lapsym.derive(
        name=HOSTILE, description=HOSTILE, omega=omega, kernel="cos(t)*(t < 1) + exp(-t^3)", r="1 + w(x)"
    )
    assert_compiles_cleanly(limit.to_latex(), tmp_path)


def test_users_text_stays_text():
    limit = lapsym.derive(name=HOSTILE + "\x1b[2J")
    assert r"50\% of x\_1 \textbackslash{}input\{a\}" in limit.to_latex()
    assert not set(limit.to_markdown().splitlines()[0][2:]) & set("\\$<[")
    assert "\x1b" not in limit.to_text()


@needs_tex
def test_a_report_with_its_evidence(tmp_path):
    options = {"set": {"m": 1}, "budget": 0.02, "claim_q": "p", "rng": 0, "omega": "my_field(x)"}
    lapsym.verify("epsilon", plot=tmp_path / "evidence.png", output=tmp_path / "out.tex", **options)
    source = (tmp_path / "out.tex").read_text(encoding="utf-8")
    assert "{evidence.png}" in source
    assert r"\begin{tabular}" in source
    assert_compiles_cleanly(source, tmp_path)
    lapsym.derive("knn", output=tmp_path / "out.pdf")
    assert (tmp_path / "out.pdf").read_bytes().startswith(b"%PDF")


def test_jupyter():
    limit = lapsym.derive("knn")
    assert "q = p^{1-2/m}" in limit._repr_latex_()
    assert "Step 1." in limit._repr_markdown_()
