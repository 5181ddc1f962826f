"""Times the runs of a mart, and keeps the method that each reports."""

import time
from collections import Counter

from bench.marts import AnyMart
from cluster import Connection


class Runs:
    """The runs of one mart, one in each round of a race."""

    def __init__(self, connection: Connection, mart: AnyMart) -> None:
        self._connection = connection
        self._statement = f"SELECT method FROM late_arrival.reconcile('{mart.name}')"
        self._methods: list[str] = []

    def timed(self) -> float:
        start = time.perf_counter()
        [(method,)] = self._connection.execute(self._statement)
        seconds = time.perf_counter() - start
        self._methods.append(method)
        return seconds

    @property
    def methods(self) -> str:
        """Such as "delta in 6 runs, rebuild in 1", without the round of warming up."""
        (method, count), *others = Counter(self._methods[1:]).most_common()
        return ", ".join([f"{method} in {count} runs", *(f"{m} in {n}" for m, n in others)])
