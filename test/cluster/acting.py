"""Runs the actors of the randomised test at once. To add a kind, see `CAST` in actors.py.

A seed fixes what each actor tries to do. How their steps interleave is up to the machine.
"""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from random import Random

import psycopg
from psycopg import errors

from cluster import Connection
from warehouse import DAYS, FIRST_DAY, Warehouse
from warehouse_marts import Mart

ISOLATION_LEVELS = ("READ COMMITTED", "READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE")
BUSY_DAYS = (3, 40, 100, 149)


class Round:
    """Actors running at once, each on its own thread and connection."""

    def __init__(self, warehouse: Warehouse, seed: int, number: int) -> None:
        self.warehouse = warehouse
        self.seed = seed
        self.number = number
        self.may_lose_connections = False

    def play(self, cast: tuple[type["Actor"], ...]) -> Counter[str]:
        """Run the cast to its end, and count the steps that each kind completed."""
        actors = [
            kind(self, f"{self.seed}/{self.number}/{position}")
            for position, kind in enumerate(cast)
            if self.number % kind.period == kind.period - 1
        ]
        with ThreadPoolExecutor(len(actors)) as threads:
            return sum(threads.map(Actor.run, actors), Counter())


class Actor:
    # It plays one round in every `period`, and takes `steps` steps in it.
    period = 1
    steps = 1
    # The longest pause before a step, in seconds.
    pause = 0.0
    # The errors that a correct server may answer with.
    tolerated: tuple[type[psycopg.Error], ...] = (
        errors.SerializationFailure,
        errors.DeadlockDetected,
    )

    def __init__(self, round_: Round, seed: str) -> None:
        self.round = round_
        self.warehouse = round_.warehouse
        self.seed = seed
        self.random = Random(seed)

    def step(self, connection: Connection) -> None:
        raise NotImplementedError

    def run(self) -> Counter[str]:
        completed: Counter[str] = Counter()
        connection = None
        try:
            for step in range(self.steps):
                # A step that is cut short must not change the choices of the next.
                self.random.seed(f"{self.seed}/{step}")
                time.sleep(self.random.uniform(0, self.pause))
                if connection is None or connection.closed:
                    connection = self._connect()
                try:
                    connection.rollback()
                    self.step(connection)
                    completed[type(self).__name__] += 1
                except self.tolerated:
                    pass
                except psycopg.Error as error:
                    if not (self.round.may_lose_connections and _is_loss(error, connection)):
                        raise
                    connection.close()
        finally:
            if connection is not None:
                connection.close()
        return completed

    def begin_comparing(self, connection: Connection) -> None:
        # The lock keeps out TRUNCATE, which no snapshot is safe from.
        connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; LOCK sales IN ACCESS SHARE MODE")

    def count_statements(self, count: int = 1) -> None:
        self.warehouse.tally.add("operations", "statements", count)

    def any_mart(self) -> Mart:
        """A random mart, other than those that are meant to lag behind."""
        return self.random.choice([mart for mart in self.warehouse.marts if not mart.lags])

    def any_day(self) -> date:
        """Often one of BUSY_DAYS, so that writes, holds and control totals fall on one date."""
        days = BUSY_DAYS if self.chance(0.5) else range(DAYS)
        return FIRST_DAY + timedelta(self.random.choice(days))

    def begin(self, connection: Connection) -> None:
        connection.execute(f"BEGIN ISOLATION LEVEL {self.random.choice(ISOLATION_LEVELS)}")

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def _connect(self) -> Connection:
        deadline = time.monotonic() + 60
        while True:
            try:
                return self.warehouse.connect()
            except psycopg.OperationalError:
                if not self.round.may_lose_connections or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)


def _is_loss(error: psycopg.Error, connection: Connection) -> bool:
    """An actor with two connections may hear of a crash on one while the other still answers."""
    is_from_server = error.sqlstate is not None
    return connection.broken or (isinstance(error, psycopg.OperationalError) and not is_from_server)
