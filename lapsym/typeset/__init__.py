"""Documents and formulas, as text, Markdown and LaTeX. This layer knows no mathematics."""
