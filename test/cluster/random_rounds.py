"""A round of the test of generated marts: one seed's sources, marts and events, in one order."""

from collections.abc import Callable
from random import Random
from typing import Protocol

import oracle
from cluster import Cluster, Connection, Database
from random_marts import Definition, Mart
from random_sources import ZONES, Sources
from tally import Tally

MARTS = 10
STEPS = 15
# Enough marks for a run to tidy, and for tidying to condense them.
ENOUGH_TO_CONDENSE = 900


class Queries(Protocol):
    def marts(self, name: str) -> list[Definition]: ...


class Round:
    def __init__(self, cluster: Cluster, db: Database, seed: int, tally: Tally) -> None:
        self.cluster = cluster
        self.db = db
        self.schema = f"round_{seed}"
        self.tally = tally
        self.sources = Sources(Random(seed))
        self.pick, self.chance = self.sources.pick, self.sources.chance
        self.marts: list[Mart] = []
        self.history: list[str] = []
        self.connection = self._connect()

    def play(self, queries: Callable[[Sources], Queries], events: list["Event"]) -> None:
        """Each of the events comes once, with small changes before and after it."""
        try:
            self._set_up(queries(self.sources))
            steps = self.sources.random.sample(range(STEPS), len(events))
            schedule = dict(zip(steps, events, strict=True))
            for step in range(STEPS):
                if step == 2:
                    self._state_totals()
                if step == STEPS // 3:
                    self._close_some()
                self._change()
                if event := schedule.get(step):
                    self.history.append(event.__name__)
                    event(self)
                    self.tally.add("events", event.__name__)
                    self._change()
                self._run_some()
            self._finish()
        except Exception as error:
            error.add_note("after:\n" + "\n".join(line[:300] for line in self.history[-8:]))
            raise
        finally:
            self.connection.close()

    def bulk_load(self) -> None:
        source = self.sources.all[0]
        [(last,)] = self.connection.execute(f"SELECT max(id) FROM {source.table}")
        self._write(self.sources.bulk_load(source))
        self._run_some()
        self._write(f"UPDATE {source.table} SET v = v + 1 WHERE id > {last} AND id % 50 = 0")
        self._change()
        self._run_some()
        self._write(f"DELETE FROM {source.table} WHERE id > {last} + 20")

    def vacuum_full(self) -> None:
        """Moves every row of the sources, the marts and the extension."""
        tables = self.connection.execute(f"""
            SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r'
            AND relnamespace::regnamespace::text IN ('{self.schema}', 'late_arrival_internal')""")
        self.connection.execute(f"VACUUM FULL {', '.join(name for (name,) in tables)}")

    def crash(self) -> None:
        """Crash with changes pending, in a run that has written all but has not committed."""
        self.connection.execute("BEGIN; SELECT late_arrival.reconcile()")
        self.cluster.crash(self.connection.info.backend_pid)
        self.tally.add("operations", "crashes")
        self.connection.close()
        self.connection = self._connect()

    def condense(self) -> None:
        """Every mart but one lags behind many small transactions."""
        self._trickle(ENOUGH_TO_CONDENSE)
        self._await_condensing()

    def condense_under_a_snapshot(self) -> None:
        """Run the marts on an older snapshot, which still sees marks that have been condensed."""
        self._trickle(self.pick([20, 200]))
        with self._connect() as earlier:
            earlier.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            self._trickle(ENOUGH_TO_CONDENSE)
            if self.chance(0.3):
                # The oldest marks then lose their copies.
                self.connection.execute("SET late_arrival.max_copy_size = '16kB'")
            self._await_condensing()
            for mart in self.marts:
                mart.check_live(earlier)
                if self.chance(0.7):
                    mart.run(earlier)
            earlier.execute("COMMIT")

    def _connect(self) -> Connection:
        connection = self.db.connect()
        connection.execute(f"SET search_path = {self.schema}; SET client_min_messages = debug1")
        return connection

    def _set_up(self, queries: Queries) -> None:
        self.connection.execute(f"CREATE SCHEMA {self.schema}; {oracle.TABLES}")
        self.connection.execute(self.sources.creation())
        query = f"SELECT count(*) AS n, sum(v) AS total FROM {self.sources.all[0].table}"
        self.pacer = Mart(self.connection, Definition("pacer", query), self.tally)
        for number in range(MARTS):
            for definition in queries.marts(f"mart_{number}"):
                self.marts.append(Mart(self.connection, definition, self.tally))
            # Marks that were written for fewer marts may lack columns that a new one reads.
            if self.chance(0.2):
                self._change()

    def _write(self, statement: str) -> None:
        self.history.append(statement)
        self.tally.add("operations", "rows", self.connection.execute(statement).rowcount)
        self.tally.add("operations", "statements")

    def _change(self) -> None:
        cap = self.pick([0, 1, *["DEFAULT"] * 10])
        settings = f"""SET TimeZone = '{self.pick(ZONES)}';
            SET late_arrival.max_late_rows TO {self.pick([4, *["DEFAULT"] * 3])};
            SET late_arrival.max_copy_size TO {cap};
            SET late_arrival.backfill = {self.chance(0.1)};
            SET work_mem = '{self.pick(["64kB", "4MB"])}'"""
        self.history.append(" ".join(settings.split()))
        self.connection.execute(settings)
        for _ in range(self.pick([1, 1, 2, 5])):
            with self.connection.transaction():
                for statement in self.sources.change():
                    self._write(statement)

    def _trickle(self, transactions: int) -> None:
        self.connection.execute("RESET late_arrival.max_copy_size")
        self.connection.execute(self.sources.trickle(self.sources.all[0], transactions))
        self.tally.add("operations", "rows", transactions)
        self.tally.add("operations", "statements", transactions)

    def _await_condensing(self) -> None:
        """Get the marks condensed, and count the results.

        A run that reads many marks tidies afterwards, so this runs the mart "pacer". A tidying
        process that a writer started may be doing the work instead, so this also waits for that.
        """
        self.pacer.run(self.connection)
        self.db.wait_for(
            "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'late_arrival tidy'", 0
        )
        marks = oracle.count_condensed_marks(self.connection)
        self.tally.add("condensing", "marks with copies", marks)

    def _run_some(self) -> None:
        """Every third mart is seldom run, so it still needs marks that the others have applied."""
        self.history.append("runs")
        for position, mart in enumerate([*self.marts, self.pacer]):
            if self.chance(0.4):
                mart.check_live(self.connection)
            if self.chance(0.2 if position % 3 == 2 else 0.85):
                mart.run(self.connection, both_ways=self.chance(0.3))

    def _state_totals(self) -> None:
        for mart in self.marts:
            if not (mart.definition.takes_totals and self.chance(0.5)):
                continue
            mart.has_totals = True
            for day, k, total in mart.figures(self.connection):
                if self.chance(0.7):
                    scope = {} if k is None else {"k": k}
                    figure = total + self.pick([0, 0, 0, 1])
                    oracle.state_total(self.connection, mart.name, day, scope, "total", figure)

    def _close_some(self) -> None:
        for mart in self.marts:
            if mart.is_dated and self.chance(0.35):
                self.history.append(f"close {mart.name}")
                mart.close(self.connection, self.sources.day)

    def _finish(self) -> None:
        for mart in [*self.marts, self.pacer]:
            mart.run(self.connection)
            if mart.closed_through:
                mart.release(self.connection)
                mart.run(self.connection)
        for mart in [self.pacer, *reversed(self.marts)]:
            mart.check_audit(self.connection)
            self.connection.execute("SELECT late_arrival.drop_mart(%s)", [mart.name])
        self.connection.execute(f"DROP SCHEMA {self.schema} CASCADE")


Event = Callable[[Round], None]
