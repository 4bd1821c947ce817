"""Reach a Dask cluster by its address."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lapsym.spec.errors import InputError, shorten


@contextmanager
def dask_executor(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client

        client = Client(address, timeout=10, set_as_default=False)
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it with: pip install 'dask[distributed]'") from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {shorten(address)}: {shorten(error, 100)}") from None
    with client:
        yield client.get_executor(pure=False)
