"""The examples in the README and the docs run, and print what they show."""

import doctest
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def squeezed(text):
    return " ".join(text.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, run):
    """A block that opens with a file's name is saved under it. A command may give its exit status in a comment."""
    text, namespace = page.read_text(encoding="utf-8"), {}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if name := re.match(r"# (\w+\.\w+)\n", block):
            Path(name[1]).write_text(block, encoding="utf-8")
        if language == "python":
            exec(block, namespace)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(block, namespace, page.name, None, 0)
            assert not doctest.DocTestRunner().run(example, clear_globs=False).failed
            namespace = example.globs
        for example in block.split("$ lapsym ")[1:] if language == "console" else ():
            command, *shown = example.splitlines()
            result, status = run(command), re.search(r"# exit (\d)", command)
            assert result.status == (int(status[1]) if status else 0), result.output
            for line in shown:
                assert squeezed(line).strip(". ") in squeezed(result.output)
    for link in re.findall(r"\]\((?!http)([\w./-]+)[)#]", text):
        assert (page.parent / link).exists()


def test_the_corrected_knn_graph_embeds_as_the_kernel_graph_does():
    pictures = runpy.run_path(str(ROOT / "docs" / "pictures.py"))
    kernel, plain, corrected = pictures["sheet_embeddings"](pictures["uneven_sheet"]()[0]).values()
    assert np.linalg.norm(corrected - kernel) < 0.06 * np.linalg.norm(kernel)
    assert np.linalg.norm(plain - kernel) > 0.2 * np.linalg.norm(kernel)
