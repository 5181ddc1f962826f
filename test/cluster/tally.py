"""Counts of what a randomised test did, so that it can show that it was not idle."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from threading import Lock


class Tally:
    """Counters by topic, which several threads may add to."""

    def __init__(self) -> None:
        self._topics: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._lock = Lock()

    def __getitem__(self, topic: str) -> Counter[str]:
        return self._topics[topic]

    def __str__(self) -> str:
        return "".join(
            f"\n{topic}: " + ", ".join(f"{name} {n:,}" for name, n in sorted(counts.items()))
            for topic, counts in sorted(self._topics.items())
            if counts
        )

    def add(self, topic: str, name: str, count: int = 1) -> None:
        with self._lock:
            self._topics[topic][name] += count

    def add_each(self, topic: str, names: Iterable[str]) -> None:
        with self._lock:
            self._topics[topic].update(names)

    def lacks(self, wanted: Mapping[str, Iterable[str]]) -> list[str]:
        """Those of the names, by topic, that were never counted."""
        return sorted(
            f"{topic}: {name}"
            for topic, names in wanted.items()
            for name in names
            if self[topic][name] == 0
        )
