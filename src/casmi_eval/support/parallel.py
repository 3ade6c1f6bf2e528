"""Ordered parallel maps with progress. Results never depend on the number of workers."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from multiprocessing import get_context, parent_process
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")
# Without it, a Python that starts takes the working folder's files, such as statistics.py, for libraries.
SAFE_PATH = "PYTHONSAFEPATH"
_may_fork = False
_is_a_fork = False


def _note_fork() -> None:
    global _is_a_fork
    _is_a_fork = True


os.register_at_fork(after_in_child=_note_fork)


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Show progress once a step has taken some seconds; in a log, a line every half minute."""
    if (total if total is not None else _total(items)) == 1:
        yield from items
        return
    interval_s = 0.5 if sys.stderr.isatty() else 30
    yield from tqdm(items, desc=label, total=total, delay=max(5, interval_s), mininterval=interval_s, leave=False)


def chunks(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _total(items: Iterable[Item]) -> int | None:
    return len(items) if isinstance(items, Sized) else None


def _in_order(pool: Executor, work: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """Reads only a little ahead, so a stream stays a stream."""
    with pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def map_threads(work: Callable[[Item], Result], items: Iterable[Item], threads: int, label: str) -> Iterator[Result]:
    """For work that releases the GIL."""
    results = map(work, items) if threads == 1 else _in_order(ThreadPoolExecutor(threads), work, items, threads)
    return progress(results, label, _total(items))


def in_new_thread(work: Callable[[], Result]) -> Result:
    """For work that uses OpenMP, whose team of threads belongs to the thread that started it.

    A forked child inherits the team without its threads, and would wait for them for ever. A new thread starts its own
    team, and leaves none behind.
    """
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work).result()


def allow_forking() -> None:
    """For a job's own process. A fork spares each worker its imports, but is not safe in a user's program."""
    global _may_fork
    _may_fork = sys.platform == "linux"


def workers_start_at_once() -> bool:
    return _may_fork


def end_after(wait: Callable[[], object]) -> None:
    """End this process as soon as `wait` has returned."""

    def watch() -> None:
        try:
            wait()
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def end_with_parent(parent: int) -> None:
    """End this process soon after that one, which cannot end it if it is killed outright."""

    def wait() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)

    end_after(wait)


@contextmanager
def _safe_path() -> Iterator[None]:
    was_set = SAFE_PATH in os.environ
    os.environ.setdefault(SAFE_PATH, "1")
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop(SAFE_PATH, None)


def map_processes(work: Callable[[Item], Result], items: Iterable[Item], workers: int, label: str) -> Iterator[Result]:
    """For work that holds the GIL, as RDKit's does. A few items are not worth starting processes for."""
    stream = iter(items)
    first = list(islice(stream, 3))
    # In a fork of a user's program, joblib would wait for ever on its parent's workers.
    is_users_worker = (_is_a_fork or parent_process() is not None) and not _may_fork
    if workers == 1 or len(first) < 3 or is_users_worker:
        return progress(map(work, chain(first, stream)), label, _total(items))
    if _may_fork:
        forks = ProcessPoolExecutor(workers, get_context("fork"), end_with_parent, (os.getpid(),))
        return progress(_in_order(forks, work, chain(first, stream), workers), label, _total(items))
    from joblib import Parallel, delayed

    jobs = (delayed(work)(item) for item in chain(first, stream))
    pool = Parallel(
        workers,
        return_as="generator",
        batch_size=1,
        max_nbytes=None,
        initializer=end_with_parent,
        initargs=(os.getpid(),),
    )
    with _safe_path():
        results = pool(jobs)
    return progress(results, label, _total(items))
