"""Summarize checkouts in other processes, which keeps memory flat and outlasts a crash."""

import signal
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context

from whyload.fleet.summary import Question, Repository, Summary, summary_of

_CHECKOUTS_FOR_EACH_PROCESS = 20  # after which its caches go with it; a new one costs half a second
_KILLED = "the process that read it was killed, perhaps for lack of memory; try --jobs 1"


class _Worker:
    """One process, in a pool of its own, since a process that dies breaks its whole pool."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._tasks = 0

    def start(self, folder: str, shown: str, question: Question) -> Future[Summary]:
        if self._pool is None or self._tasks >= _CHECKOUTS_FOR_EACH_PROCESS:
            self.stop()
            self._pool = ProcessPoolExecutor(1, get_context("spawn"), _end_quietly_on_interrupt)
        self._tasks += 1
        return self._pool.submit(summary_of, folder, shown, question)

    def stop(self) -> None:
        if self._pool:
            self._pool.shutdown()
        self._pool, self._tasks = None, 0


def summaries(checkouts: Mapping[str, str], question: Question, jobs: int) -> Iterator[Summary]:
    """Yield each as it is ready. `checkouts` maps a folder to the path to show for it."""
    waiting = deque(checkouts.items())
    workers = [_Worker() for _ in range(min(jobs, len(waiting)))]
    idle, running = list(workers), dict[Future[Summary], tuple[_Worker, str]]()
    try:
        while waiting or running:
            while waiting and idle:
                (folder, shown), worker = waiting.popleft(), idle.pop()
                running[worker.start(folder, shown, question)] = worker, shown
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                worker, shown = running.pop(future)
                idle.append(worker)
                yield _outcome(future, worker, shown)
    finally:
        for worker in workers:
            worker.stop()


def _outcome(future: Future[Summary], worker: _Worker, shown: str) -> Summary:
    try:
        return future.result()
    except BrokenProcessPool:
        worker.stop()
        return Repository(path=shown, error=_KILLED), []


def _end_quietly_on_interrupt() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
