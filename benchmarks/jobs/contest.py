"""One job: knnx against the fastest of the peers that offer it."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController
from timing import THREADS, best_time, wait_for_spinning_workers

BUDGET = 0.03  # seconds of repeats in one turn
SLOW = 0.4  # seconds; a run this long evens out the noise by itself
FAR_BEHIND = 2  # A peer that takes this many times the leader's best gets no more runs.
TRIAL_SHARE = 24


class Outcome(NamedTuple):
    rival: str
    ours: float
    theirs: float
    unit: str = "s"


class Job(NamedTuple):
    name: str
    target: float  # for the rival's figure over ours
    run: Callable[[], Outcome]


class Entry(NamedTuple):
    """`work(items)` is what is timed. It must also take a slice of the items."""

    name: str
    work: Callable[[Any], object]
    items: Any
    threads: int = THREADS
    whole: Callable[[], object] | None = None  # a quicker way to do all the items, if there is one

    def run(self) -> object:
        return self.whole() if self.whole else self.work(self.items)


def contest(ours: Entry, peers: Sequence[Entry], n_calls: int = 1) -> Outcome:
    """The best times of knnx and of the fastest peer, divided by `n_calls`."""
    rival, theirs = _fastest(peers)
    # One turn on each side of the rival's last, so that a busy spell slows neither alone.
    before = _best(ours)
    again = _best(rival) if theirs < SLOW else theirs
    after = _best(ours) if before < SLOW else before
    return Outcome(rival.name, min(before, after) / n_calls, min(theirs, again) / n_calls)


def duel(
    ours: Callable[[], object], rival: str, theirs: Callable[[], object], n_calls: int = 1
) -> Outcome:
    """A contest with one peer."""
    peer = Entry(rival, id, None, whole=theirs)
    return contest(Entry("knnx", id, None, whole=ours), [peer], n_calls)


def same_program(
    program: Callable[[Any], object], ours: Any, rival: str, theirs: Any, n_calls: int = 1
) -> Outcome:
    """A duel in which `program` is handed our module, class or object, and then the peer's."""
    return duel(partial(program, ours), rival, partial(program, theirs), n_calls)


def _fastest(peers: Sequence[Entry]) -> tuple[Entry, float]:
    forecasts = [_forecast(peer) for peer in peers] if len(peers) > 1 else [0.0]
    rival, theirs = peers[0], float("inf")
    for forecast, peer in sorted(zip(forecasts, peers, strict=True), key=lambda pair: pair[0]):
        # Forecasts are rough, so they only ever spare a long run.
        if forecast > max(SLOW, 2 * FAR_BEHIND * theirs):
            break
        with _quiet_machine(peer):
            took = _once(peer.run)
            if took < min(FAR_BEHIND * theirs, SLOW):
                took = min(took, best_time(peer.run, BUDGET, at_least=2))
        if took < theirs:
            rival, theirs = peer, took
    return rival, theirs


def _forecast(peer: Entry) -> float:
    """The time for all the items, extrapolated from that for one and for a share of them."""
    with _quiet_machine(peer):
        one = _once(lambda: peer.work(peer.items[:1]))
        share = _once(lambda: peer.work(peer.items[: len(peer.items) // TRIAL_SHARE + 1]))
    return share + max(share - one, 0) * (TRIAL_SHARE - 1)


def _best(entry: Entry) -> float:
    with _quiet_machine(entry):
        took = _once(entry.run)
        return took if took > SLOW else min(took, best_time(entry.run, BUDGET, at_least=1))


def _once(work: Callable[[], object]) -> float:
    return best_time(work, budget=0, at_least=1)


@contextmanager
def _quiet_machine(entry: Entry) -> Iterator[None]:
    with _thread_pools(len(sys.modules)).limit(limits=entry.threads):
        wait_for_spinning_workers()
        yield


@lru_cache(1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """The search for them is slow, and only an import can bring a new one."""
    return ThreadpoolController()
