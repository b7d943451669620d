"""Timing tools in turn, and printing a row of the table."""

import itertools
import statistics
import time

ROUNDS = 3
MIN_SECONDS = 20
"""Short workloads get more rounds."""
OUTCLASSED = 1.5
"""A peer this many times slower than the fastest is not timed again."""
LONG = 15
"""Nor is one that takes this many seconds."""


def seconds(work):
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, answer


def median(work, rounds=ROUNDS):
    return statistics.median(seconds(work)[0] for _ in range(rounds))


def warmed(work):
    """The work, after three untimed runs. Until then, Java's compiler takes much of the processor."""
    for _ in range(3):
        work()
    return work


def race(workload, ours, peers):
    """Every tool must give the same answer."""
    times, answers = {name: [] for name in ("dq_spark", *peers)}, {}
    start = time.perf_counter()
    for round in itertools.count():
        if round >= ROUNDS and time.perf_counter() - start > MIN_SECONDS:
            break
        fastest = min(min(times[name], default=0) for name in peers)
        for name, work in {"dq_spark": ours, **peers}.items():
            if not round or name == "dq_spark" or min(times[name]) < min(OUTCLASSED * fastest, LONG):
                taken, answers[name] = seconds(work)
                times[name].append(taken)
    assert all(answer == answers["dq_spark"] for answer in answers.values()), answers
    medians = {name: statistics.median(taken) for name, taken in times.items()}
    others = ", ".join(f"{name} {medians[name]:.2f} s{' *' * (len(times[name]) < ROUNDS)}" for name in peers)
    row(
        workload,
        f"{medians['dq_spark']:.2f} s",
        others,
        f"{min(medians[name] for name in peers) / medians['dq_spark']:.1f}×",
    )


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)
