"""The actors of the randomised test. To add a kind, subclass `Actor` and list it in `CAST`.

A seed fixes what each actor tries to do. How their steps interleave is up to the machine.
"""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta
from random import Random

import psycopg
from psycopg import errors

import oracle
from cluster import Connection
from warehouse import DAYS, FIRST_DAY, PARTITIONS, STORES, Warehouse

ISOLATION_LEVELS = ("READ COMMITTED", "READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE")
IDS = 600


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
                if connection is None or connection.broken:
                    connection = self._connect()
                try:
                    connection.rollback()
                    self.step(connection)
                    completed[type(self).__name__] += 1
                except self.tolerated:
                    pass
                except psycopg.Error:
                    if not (connection.broken and self.round.may_lose_connections):
                        raise
        finally:
            if connection is not None:
                connection.close()
        return completed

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


class Writer(Actor):
    """A transaction of writes by every path, with savepoints, that ends in any way."""

    steps = 25
    pause = 0.03
    tolerated = (*Actor.tolerated, errors.UniqueViolation, errors.ForeignKeyViolation)

    def step(self, connection: Connection) -> None:
        self.begin(connection)
        zone = self.random.choice(("UTC", "Pacific/Kiritimati", "America/Los_Angeles"))
        connection.execute(f"SET LOCAL timezone = '{zone}'")
        if self.chance(0.1):
            connection.execute("SET LOCAL late_arrival.backfill = on")
        if self.chance(0.1):
            connection.execute("SET LOCAL session_replication_role = replica")
        self.write_some(connection, depth=0)

        # A hold sends a NOTIFY, after which PostgreSQL cannot prepare the transaction.
        may_notify = False
        if self.chance(0.1):
            mart = self.random.choice(self.warehouse.marts)
            may_notify = mart.is_signed
            connection.execute("SELECT late_arrival.reconcile(%s)", [mart.name])
            self.write_some(connection, depth=1)
        ending = "ROLLBACK" if self.chance(0.15) else "COMMIT"
        if self.chance(0.15) and not may_notify:
            name = f"{self.seed}/{self.random.getrandbits(32)}"
            connection.execute(f"PREPARE TRANSACTION '{name}'")
            ending += f" PREPARED '{name}'"
        connection.execute(ending)

    def write_some(self, connection: Connection, depth: int) -> None:
        cap = 2 if self.chance(0.1) else "DEFAULT"
        connection.execute(f"SET LOCAL late_arrival.max_late_rows TO {cap}")
        for _ in range(self.random.randint(1, 3)):
            if depth < 2 and self.chance(0.25):
                connection.execute("SAVEPOINT s")
                self.write_some(connection, depth + 1)
                connection.execute("ROLLBACK TO s; RELEASE s" if self.chance(0.5) else "RELEASE s")
            elif self.chance(0.1):
                with connection.cursor().copy("COPY sales FROM STDIN") as copy:
                    for _ in range(self.random.randint(1, 20)):
                        copy.write_row(self.sale(self.new_id()))
            else:
                psycopg.ClientCursor(connection).execute(*self.statement())

    def statement(self) -> tuple[str, tuple[object, ...]]:
        key = self.random.randrange(IDS)
        ticket = self.random.randrange(IDS // 20)
        sale = self.sale(self.new_id())
        row = "(%s, %s::date, %s::date, %s::int, %s::int)"
        return self.random.choice(
            (
                (f"INSERT INTO sales VALUES {row}", self.sale(key)),
                ("UPDATE sales SET amount = %s WHERE id = %s", (self.amount(), key)),
                ("UPDATE sales SET sold_on = %s WHERE id = %s", (self.day(), key)),
                ("UPDATE sales SET store_id = %s WHERE sold_on = %s", (self.store(), self.day())),
                ("DELETE FROM sales WHERE sold_on = %s", (self.day(),)),
                (f"DELETE FROM {self.random.choice(PARTITIONS)} WHERE id %% 97 = %s", (key % 97,)),
                (
                    f"""WITH gone AS (DELETE FROM sales WHERE id = %s)
                        INSERT INTO sales VALUES {row}""",
                    (key, *sale),
                ),
                (
                    f"""MERGE INTO sales s USING (VALUES {row}) v (id, day, arrived, store, amount)
                        ON s.id = v.id
                        WHEN MATCHED AND v.amount < 30 THEN DELETE
                        WHEN MATCHED THEN UPDATE SET amount = v.amount
                        WHEN NOT MATCHED THEN INSERT VALUES (id, day, arrived, store, amount)""",
                    self.sale(key),
                ),
                (
                    f"""DO $$ BEGIN
                          INSERT INTO sales SELECT id + i, day, arrived, store, 1 / i
                          FROM (VALUES {row}) v (id, day, arrived, store, amount),
                               generate_series(-2, 0) i;
                        EXCEPTION WHEN division_by_zero THEN
                          INSERT INTO sales VALUES {row};
                        END $$""",
                    (*sale, *self.sale(self.new_id())),
                ),
                (
                    """INSERT INTO tickets VALUES (%s) ON CONFLICT DO NOTHING;
                       INSERT INTO refunds VALUES (%s, %s, %s, %s, %s) ON CONFLICT (id)
                       DO UPDATE SET refunded_at = excluded.refunded_at""",
                    (ticket, key // 10, ticket, self.instant(), sale[2], self.amount()),
                ),
                (
                    "INSERT INTO refunds VALUES (%s, NULL, %s, %s, %s)",
                    (self.new_id(), self.instant(), sale[2], self.amount()),
                ),
                ("DELETE FROM tickets WHERE ticket_id = %s", (ticket,)),
            )
        )

    def new_id(self) -> int:
        return self.random.randrange(IDS, 2**31)

    def day(self) -> date | None:
        return None if self.chance(0.03) else FIRST_DAY + timedelta(self.random.randrange(DAYS))

    def instant(self) -> str | None:
        minutes = timedelta(minutes=self.random.randrange(DAYS * 24 * 60))
        start = datetime.combine(FIRST_DAY, datetime.min.time())
        return None if self.chance(0.03) else f"{start + minutes}+00"

    def store(self) -> int | None:
        return None if self.chance(0.1) else self.random.randint(1, STORES)

    def amount(self) -> int | None:
        return None if self.chance(0.1) else self.random.randrange(100)

    def sale(self, key: int) -> tuple[object, ...]:
        day = self.day()
        arrived_on = (day or FIRST_DAY) + timedelta(self.random.randrange(-1, 7))
        return key, day, arrived_on, self.store(), self.amount()


class Comparer(Writer):
    """Among others' writes and its own, a run does just what a rebuild would."""

    steps = 12
    pause = 0.08

    def step(self, connection: Connection) -> None:
        mart = self.random.choice(("daily", "prices", "signed", "signed", "by_region", "weekly"))
        connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; LOCK sales IN ACCESS SHARE MODE")
        self.write_some(connection, depth=0)
        self.warehouse.methods_compared += oracle.reconcile_both_ways(connection, mart)
        connection.execute("ROLLBACK" if self.chance(0.5) else "COMMIT")


class Reconciler(Actor):
    """Runs one mart or all of them, and sometimes rolls the run back."""

    steps = 12
    pause = 0.08

    def step(self, connection: Connection) -> None:
        self.begin(connection)
        mart = None if self.chance(0.1) else self.random.choice(self.warehouse.marts).name
        connection.execute("SELECT late_arrival.reconcile(%s)", [mart])
        connection.execute("ROLLBACK" if self.chance(0.2) else "COMMIT")


class Inspector(Actor):
    """While others write, a mart has no fault, and a run makes it exact for the run's snapshot."""

    steps = 12
    pause = 0.08

    def step(self, connection: Connection) -> None:
        mart = self.random.choice(self.warehouse.marts)
        faults = connection.execute("SELECT * FROM late_arrival.verify(%s)", [mart.name]).fetchall()
        assert not faults, f"verify finds faults in {mart.name}: {faults}"

        # The lock keeps out TRUNCATE, which no snapshot is safe from.
        connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; LOCK sales IN ACCESS SHARE MODE")
        connection.execute("SELECT late_arrival.reconcile(%s)", [mart.name])
        wrong = mart.differences(connection)
        assert not wrong, f"{mart.name} differs from its query after a run: {wrong}"
        connection.execute("ROLLBACK")


class Accountant(Actor):
    """Closes periods, and now and then reopens some."""

    steps = 6
    pause = 0.15

    def step(self, connection: Connection) -> None:
        self.begin(connection)
        self.decide(connection, FIRST_DAY + timedelta(self.random.randrange(DAYS)))
        connection.execute("ROLLBACK" if self.chance(0.1) else "COMMIT")

    def decide(self, connection: Connection, day: date) -> None:
        function = "reopen" if self.chance(0.3) else "close_period"
        connection.execute(f"SELECT late_arrival.{function}('signed', %s, 'decided')", [day])


class Approver(Accountant):
    """Releases what is held in some weeks."""

    def decide(self, connection: Connection, day: date) -> None:
        connection.execute(
            "SELECT late_arrival.release('signed', %s, %s, 'approved')",
            [day - timedelta(self.random.randrange(30)), day],
        )


class Historian(Actor):
    """Copies a mart, and reads it as of the runs of its earlier copies while it changes."""

    steps = 8
    pause = 0.12

    def step(self, connection: Connection) -> None:
        mart = self.random.choice(self.warehouse.marts).name
        self.begin(connection)
        oracle.check_copies(connection, mart)
        oracle.copy_mart(connection, mart)
        connection.execute("COMMIT")


class Administrator(Actor):
    """Makes changes that touch many dates. They could hide a lost mark, so most rounds lack it."""

    period = 3
    steps = 4
    pause = 0.3

    def step(self, connection: Connection) -> None:
        store = self.random.randint(1, STORES)
        connection.execute(
            self.random.choice(
                (
                    f"UPDATE stores SET region = 'region {self.random.randrange(3)}'"
                    f" WHERE store_id = {store}",
                    f"TRUNCATE {self.random.choice(PARTITIONS)}",
                    "SELECT late_arrival.touch('sales', '2024-02-10')",
                )
            )
        )


class BulkLoader(Actor):
    """Replaces a load that leaves enough marks for tidying to condense them."""

    period = 4
    steps = 3
    pause = 0.3

    def step(self, connection: Connection) -> None:
        connection.execute(f"""
            DELETE FROM sales WHERE id < 0;
            INSERT INTO sales
            SELECT -i, day, day + i / {DAYS}, 1, {self.random.randrange(100)}
            FROM generate_series(1, 2500) i,
                 LATERAL (SELECT date '{FIRST_DAY}' + i % {DAYS}) sold (day)""")


class Crasher(Actor):
    """Kills a backend, which ends every process and takes the server through crash recovery."""

    period = 2
    pause = 1.0

    def step(self, connection: Connection) -> None:
        self.round.may_lose_connections = True
        self.warehouse.cluster.crash()
        # Prepared transactions outlive their writers, and hold locks until someone ends them.
        for (name,) in self.warehouse.db.sql(
            "SELECT gid FROM pg_prepared_xacts"
            " WHERE prepared < (SELECT min(backend_start) FROM pg_stat_activity)"
        ):
            self.warehouse.db.sql(f"{self.random.choice(('COMMIT', 'ROLLBACK'))} PREPARED '{name}'")


CAST = (
    Writer,
    Writer,
    Writer,
    Reconciler,
    Reconciler,
    Inspector,
    Comparer,
    Accountant,
    Approver,
    Historian,
    Administrator,
    BulkLoader,
    Crasher,
)
