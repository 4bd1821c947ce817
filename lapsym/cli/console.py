"""Results to standard output; errors and progress to standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from lapsym.spec.errors import LapsymError

EXIT_STATUS = {"confirmed": 0, "refuted": 1, "inconclusive": 3}
BAD_INPUT = 2


class Commands(click.Group):
    """Turns errors into a message and a status. A crash must not exit with 1, which means "refuted"."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LapsymError as error:
            click.echo(f"lapsym: {error}", err=True)
        except MemoryError:
            click.echo("lapsym: out of memory. Use fewer points or neighbours.", err=True)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except Exception as error:
            message = (
                f"lapsym: internal error ({type(error).__name__}: {str(error)[:200]}). Please report this command."
            )
            click.echo(message, err=True)
        return BAD_INPUT


def show(result: Any, as_json: bool, brief: bool = True, written: str | None = None) -> None:
    from lapsym.report.save import json_text

    click.echo(json_text(result) if as_json else result.to_text(brief))
    if written:
        click.echo(f"Wrote {written}", err=True)


@contextmanager
def progress_display() -> Iterator[Callable[[str, int, int], None]]:
    """A bar in a terminal, and one line for each stage in a log."""
    if not sys.stderr.isatty():
        yield lambda label, done, _: None if done else click.echo(f"Sampling: {label}", err=True)
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Preparing", total=None)
        yield lambda label, done, total: bar.update(task, description=f"Sampling: {label}", completed=done, total=total)
