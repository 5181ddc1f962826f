"""Measures how much a step writes to the write-ahead log."""

import statistics
from collections.abc import Iterator
from contextlib import contextmanager

from cluster import Connection


class WalMeter:
    """Measures the WAL of a step in each round of a race. It counts that of the whole server."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._bytes: list[int] = []

    @contextmanager
    def step(self) -> Iterator[None]:
        before = self._position()
        yield
        self._bytes.append(self._position() - before)

    @property
    def kilobytes(self) -> float:
        """The median, without the round of warming up."""
        return statistics.median(self._bytes[1:]) / 1000

    def _position(self) -> int:
        [(position,)] = self._connection.execute("SELECT pg_current_wal_insert_lsn() - '0/0'")
        return int(position)
