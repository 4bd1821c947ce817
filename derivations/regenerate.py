"""Write the derivations in this folder, and the catalogue's page in the docs: python derivations/regenerate.py"""

from pathlib import Path

import lapsym

ROOT = Path(__file__).resolve().parent.parent
GENERAL = lapsym.Construction(
    name="the general theorem",
    description="Any factor and any radius. The kernel enters only through its two moments; a Gaussian stands for it.",
    omega="omega(x)",
    r="r(x)",
)
BEYOND_THE_THEOREM = {
    "anisotropic": {
        "name": "an anisotropic Gaussian kernel",
        "metric": "(mahalanobis(A(x)) + mahalanobis(A(y)))/4",
        "omega": "omega(x)",
        "set": {"m": 2},
    },
    "boundary": {"name": "a Gaussian kernel near a boundary", "boundary": True},
    "next-order": {"construction": "epsilon", "order": 2, "set": {"m": 2}, "n": 10_000},
}


def generated_files():
    limits = {name: lapsym.derive(name) for name in lapsym.catalog.names()} | {"general": lapsym.derive(GENERAL)}
    limits |= {name: lapsym.derive(**request) for name, request in BEYOND_THE_THEOREM.items()}
    files = {ROOT / "derivations" / f"{name}.tex": limit.to_latex() for name, limit in limits.items()}
    entries = "".join(f"| `{name}` | {description} |\n" for name, description in lapsym.list().items())
    table = lapsym.compare().to_markdown().replace("# ", "## ", 1)
    files[ROOT / "docs" / "catalogue.md"] = (
        "# The catalogue\n\nWritten by `python derivations/regenerate.py`. "
        "Each entry is a TOML file in `lapsym/catalog/`, "
        f"with its citation.\n\n| name | graph |\n|---|---|\n{entries}\n{table}"
    )
    return files


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8", newline="\n")
