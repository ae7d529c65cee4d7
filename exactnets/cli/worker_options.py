"""The options that say where the work runs: on local processes or on a Dask cluster."""

import argparse
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager

from exactnets.runtime.budget import Undecided

_CONNECT_SECONDS = 10


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--workers", type=int, metavar="N", help="use N processes (one for each core)")
    group.add_argument("--scheduler", metavar="ADDRESS", help="use the workers of this Dask scheduler")


def open_executor(arguments: argparse.Namespace, timeout: float) -> AbstractContextManager[Executor | None]:
    from exactnets.runtime.workers import local_workers

    if arguments.scheduler is None:
        return local_workers(arguments.workers)
    return _cluster(arguments.scheduler, min(timeout, _CONNECT_SECONDS))


@contextmanager
def _cluster(address: str, seconds: float) -> Iterator[Executor]:
    from importlib.metadata import version

    if not address.strip():
        raise ValueError("--scheduler needs an address, such as tcp://127.0.0.1:8786")
    try:
        from distributed import Client, KilledWorker
        from distributed.client import ClosedClientError
    except ImportError:
        raise ValueError(
            "--scheduler needs Dask; in a clone of exactnets, run: pip install '.[dask]'"
        ) from None
    try:
        client = Client(address, timeout=seconds, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"no Dask scheduler answers at {address} ({error}); start one with `dask scheduler`"
        ) from None
    with client:
        if not client.nthreads():
            warnings.warn(
                f"the scheduler has no workers yet; start some with `dask worker {address}`", stacklevel=1
            )
        # A check trusts the workers' answers, so they must run this very checker.
        for worker, found in client.run(version, "exactnets", on_error="return").items():
            if found != version("exactnets"):
                raise ValueError(
                    f"the worker at {worker} needs exactnets {version('exactnets')}; install it there"
                )
        try:
            yield client.get_executor(pure=False)
        except KilledWorker:
            raise Undecided("one task outlived several workers; give them more memory") from None
        except ClosedClientError:
            raise Undecided(f"the scheduler at {address} went away; start it again") from None
