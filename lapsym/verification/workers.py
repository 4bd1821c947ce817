"""Spread independent jobs over threads, or over any executor. A job's seed alone fixes its result."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from lapsym.numeric.cores import available_cores

# Takes a label, the number of jobs done and the number in all.
Progress = Callable[[str, int, int], None]


@contextmanager
def runner(executor: Executor | None, progress: Progress | None) -> Iterator[Callable[..., list[Any]]]:
    pool = executor or ThreadPoolExecutor(available_cores())

    def run(job: Callable[[Any], Any], seeds: Sequence[Any], label: str) -> list[Any]:
        futures = [pool.submit(job, seed) for seed in seeds]
        results: list[Any] = []
        try:
            for future in futures:
                if progress:
                    progress(label, len(results), len(futures))
                results.append(future.result())
        finally:
            for future in futures[len(results) :]:
                future.cancel()
        if progress:
            progress(label, len(results), len(futures))
        return results

    # The jobs fill the cores already, and threads inside BLAS would only wait on each other.
    with threadpool_limits(1, "blas"):
        try:
            yield run
        finally:
            if executor is None:
                pool.shutdown(wait=False, cancel_futures=True)
