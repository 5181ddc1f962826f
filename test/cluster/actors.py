"""The cast of the randomised test. To add a kind, subclass `Actor` and list it in `CAST`."""

from datetime import date, timedelta

import oracle
from acting import Actor
from cluster import Connection
from warehouse import PARTITIONS, SKUS, STORES
from warehouse_marts import SIGNED
from writers import BulkLoader, Trickler, Writer

# The extension's tables for Vacuumer to rewrite. The first three are listed three times, because
# runs and tidying find their rows by ctid, which VACUUM FULL changes.
OWN_TABLES = (
    *("journal", "change_log", "group_bucket") * 3,
    *("held_row", "checked_total", "date_state", "restatement", "consumer", "late_batch"),
)


class Comparer(Writer):
    """Writes, then checks that live() and a run agree with plain SQL and with a rebuild."""

    steps = 15
    pause = 0.05

    def step(self, connection: Connection) -> None:
        mart = SIGNED if self.chance(0.3) else self.any_mart()
        self.begin_comparing(connection)
        self.write_some(connection, depth=0)
        self.warehouse.check_live(connection, mart)
        self.warehouse.run_and_check(connection, mart, both_ways=True)
        connection.execute("ROLLBACK" if self.chance(0.5) else "COMMIT")


class Reconciler(Actor):
    """Runs one mart or all of them, and sometimes rolls the run back."""

    steps = 12
    pause = 0.08

    def step(self, connection: Connection) -> None:
        self.begin(connection)
        mart = None if self.chance(0.02) else self.any_mart().name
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

        self.begin_comparing(connection)
        self.warehouse.check_live(connection, mart)
        self.warehouse.run_and_check(connection, mart)
        connection.execute("ROLLBACK")


class Accountant(Actor):
    """Closes periods, and now and then reopens some."""

    steps = 6
    pause = 0.15

    def step(self, connection: Connection) -> None:
        self.begin(connection)
        self.decide(connection, self.any_day())
        connection.execute("ROLLBACK" if self.chance(0.1) else "COMMIT")

    def decide(self, connection: Connection, day: date) -> None:
        if self.chance(0.3):
            connection.execute("SELECT late_arrival.reopen('signed', %s, 'recount')", [day])
        else:
            # Without force, a control total that does not match would stop the close.
            connection.execute(
                "SELECT late_arrival.close_period('signed', %s, 'done', force => true)", [day]
            )


class Approver(Accountant):
    """Releases what is held in some weeks."""

    def decide(self, connection: Connection, day: date) -> None:
        connection.execute(
            "SELECT late_arrival.release('signed', %s, %s, 'approved')",
            [day - timedelta(self.random.randrange(30)), day],
        )


class Controller(Accountant):
    """States a date's control totals, most of which are right until the next write."""

    def decide(self, connection: Connection, day: date) -> None:
        by_store = self.chance(0.5)
        for store, revenue in connection.execute(
            f"""SELECT {"store_id" if by_store else "NULL::int"}, coalesce(sum(amount), 0)
                FROM sales WHERE sold_on = %s GROUP BY 1""",
            [day],
        ).fetchall():
            scope = {} if store is None else {"store_id": store}
            figure = revenue + self.chance(0.1)
            oracle.state_total(connection, SIGNED.name, day, scope, "revenue", figure)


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
    """Makes changes that touch many dates.

    Recomputing those dates would also repair one whose mark was lost, and so hide the fault. Most
    rounds therefore leave this actor out.
    """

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
                    f"INSERT INTO products VALUES ({self.random.randint(1, SKUS)}, 'new {store}')"
                    " ON CONFLICT (sku) DO UPDATE SET family = excluded.family",
                    f"TRUNCATE {self.random.choice(PARTITIONS)}",
                    "SELECT late_arrival.touch('sales', '2024-02-10')",
                )
            )
        )


class Attacher(Actor):
    """Loads a table with a day's sales, and makes it a partition."""

    steps = 3
    pause = 0.5

    def step(self, connection: Connection) -> None:
        # Later than any other writer's dates.
        [(day,)] = connection.execute("SELECT date '2025-01-01' + nextval('attached')::int")
        self.begin(connection)
        connection.execute(f"""
            CREATE TABLE "sales_{day}" (LIKE sales);
            INSERT INTO "sales_{day}"
            SELECT -i, '{day}', '{day}', 1 + i % {STORES}, i, 1 + i % 4, 'web', NULL, i * 0.5, i
            FROM generate_series(1, {self.random.randint(1, 50)}) i;
            ALTER TABLE sales ATTACH PARTITION "sales_{day}"
            FOR VALUES FROM ('{day}') TO ('{day + timedelta(1)}');
            COMMIT""")


class Vacuumer(Actor):
    """Moves every row of a source, of a mart, and of some of the extension's tables."""

    steps = 3
    pause = 0.4

    def step(self, connection: Connection) -> None:
        for kind, table in (
            ("sources", self.random.choice((*PARTITIONS, "refunds", "clicks", "products"))),
            ("marts", self.random.choice(self.warehouse.marts).name),
            ("own tables", f"late_arrival_internal.{self.random.choice(OWN_TABLES)}"),
        ):
            connection.execute(f"VACUUM FULL {table}")
            self.warehouse.tally.add("VACUUM FULL", kind)


class Crasher(Actor):
    """Kills a backend, which ends every process and takes the server through crash recovery."""

    period = 2
    steps = 5
    pause = 1.0

    def step(self, connection: Connection) -> None:
        self.round.may_lose_connections = True
        self.warehouse.cluster.crash()
        self.warehouse.tally.add("operations", "crashes")
        # Prepared transactions outlive their writers, and hold locks until someone ends them.
        for (name,) in self.warehouse.db.sql(
            "SELECT gid FROM pg_prepared_xacts"
            " WHERE prepared < (SELECT min(backend_start) FROM pg_stat_activity)"
        ):
            self.warehouse.db.sql(f"{self.random.choice(('COMMIT', 'ROLLBACK'))} PREPARED '{name}'")


class Terminator(Actor):
    """Ends a worker in the middle of a run, or a scheduler, which leaves the server running."""

    steps = 40
    pause = 0.05

    def step(self, connection: Connection) -> None:
        running = connection.execute("""
            SELECT pid FROM pg_stat_activity
            WHERE backend_type = 'late_arrival worker' AND state = 'active'
              AND query LIKE 'reconcile mart%'""").fetchall()
        if len(running) > 1:
            self.warehouse.tally.add("workers", "seen running at once")
        if running and self.chance(0.15):
            connection.execute("SELECT pg_terminate_backend(%s)", self.random.choice(running))
            self.warehouse.tally.add("workers", "terminated")
        elif self.chance(0.02):
            connection.execute("""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                                  WHERE backend_type = 'late_arrival scheduler'""")
            self.warehouse.tally.add("workers", "left without a scheduler")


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
    Controller,
    Historian,
    Administrator,
    BulkLoader,
    Trickler,
    Attacher,
    Vacuumer,
    Crasher,
    Terminator,
)
