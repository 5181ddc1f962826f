"""A generated mart, and its checks against plain SQL."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date

import oracle
import shortcuts
from cluster import Connection
from tally import Tally


@dataclass(frozen=True)
class Definition:
    name: str
    query: str
    # None leaves these two to be inferred.
    date_column: str | None = None
    grain: list[str] | None = None
    # The statements that create the views that it reads.
    views: Sequence[str] = ()
    # The ways of spelling a query that it is an example of.
    features: frozenset[str] = frozenset()
    # Whether it has a column "d" of type date and a whole number "total", to state totals for.
    takes_totals: bool = False
    # Whether it divides by zero on a row that was written and then corrected.
    is_fragile: bool = False


class Mart:
    """A mart on the server, which the constructor creates.

    A shortcut that a run took is counted in the tally only once the run's result has been checked.
    """

    def __init__(self, connection: Connection, definition: Definition, tally: Tally) -> None:
        self.definition = definition
        self.name = definition.name
        self.query = definition.query
        self.tally = tally
        self.has_totals = False
        self.closed_through: date | None = None
        self.zone = "UTC"
        with self._checking(connection), shortcuts.listening(connection) as report:
            for view in definition.views:
                connection.execute(view)
            connection.execute(
                "SELECT late_arrival.create_mart(%s, %s, %s, %s, every => NULL)",
                [self.name, self.query, definition.date_column, definition.grain],
            )
            assert not report.failures
        [(self.zone, strategy, self.is_dated)] = connection.execute(
            "SELECT time_zone, strategy, date_column IS NOT NULL FROM late_arrival.marts"
            " WHERE mart = %s::regclass",
            [self.name],
        )
        tally.add("strategies", strategy)
        with self._checking(connection):
            self._first_fill = oracle.rows_of(connection, f"TABLE {self.name}")
            oracle.check_published(connection, self.name, self.query, earlier=Counter())

    def run(self, connection: Connection, *, both_ways: bool = False) -> str:
        """Reconcile the mart, check its rows, and return the run's method."""
        reconcile = oracle.reconcile_both_ways if both_ways else oracle.reconcile
        with connection.transaction():
            # A run must not depend on its caller's zone.
            zone = connection.info.parameter_status("TimeZone")
            with self._checking(connection):
                earlier = oracle.rows_of(connection, f"TABLE {self.name}")
                connection.execute(f"SET TimeZone = '{zone}'")
                methods, report = reconcile(connection, self.name)
            with self._checking(connection):
                oracle.check_published(connection, self.name, self.query, earlier)
                self._check_finality(connection)
                if self.has_totals:
                    oracle.check_totals(connection, self.name, self.query, "d")
                self._count("shortcuts of runs", report)
        self.tally.add_each("methods", methods)
        # The last run is its own, and the others are of the marts under it.
        if methods[-1] in ("delta", "mixed") and shortcuts.DELTAS & set(report.taken):
            self.tally.add_each("deltas", self.definition.features)
        return str(methods[-1])

    def check_live(self, connection: Connection) -> None:
        with self._checking(connection):
            self._count("shortcuts of live", oracle.check_live(connection, self.name, self.query))

    def figures(self, connection: Connection) -> list[tuple[date, int | None, int]]:
        """What the query gives for "total", by day and by "k" if that is in the grain."""
        k = "k" if "k" in (self.definition.grain or []) else "NULL::int"
        with self._checking(connection):
            return connection.execute(f"""
                SELECT d, {k}, coalesce(sum(total), 0)::bigint
                FROM ({self.query}) q WHERE isfinite(d) GROUP BY 1, 2 ORDER BY 1, 2""").fetchall()

    def close(self, connection: Connection, through: date) -> None:
        connection.execute(
            "SELECT late_arrival.close_period(%s, %s, 'signed', force => true)",
            [self.name, through],
        )
        self.closed_through = through

    def release(self, connection: Connection) -> None:
        [(dates,)] = connection.execute(
            "SELECT coalesce(sum(dates), 0) FROM late_arrival.release(%s, NULL, NULL, 'approved')",
            [self.name],
        )
        self.tally.add("events", "released dates", dates)
        self.closed_through = None

    def check_audit(self, connection: Connection) -> None:
        with self._checking(connection):
            oracle.check_audit(connection, self.name, self._first_fill)

    def _check_finality(self, connection: Connection) -> None:
        """Only closed dates are held, and none that is final has changed since the close."""
        mart = f"mart = '{self.name}'::regclass"
        [(last_held,)] = connection.execute(
            f"SELECT max(business_date) FROM late_arrival.held WHERE {mart}"
        )
        if self.closed_through is None:
            assert last_held is None
            return
        assert last_held is None or last_held <= self.closed_through
        assert not connection.execute(f"""
            SELECT business_date FROM late_arrival.audit WHERE {mart} AND run_id > (
              SELECT run_id FROM late_arrival.runs WHERE {mart} AND action = 'close')
            INTERSECT
            SELECT business_date FROM late_arrival.date_status WHERE {mart} AND status = 'final'
        """).fetchall()

    def _count(self, topic: str, report: shortcuts.Report) -> None:
        for error in report.failures:
            is_due = self.definition.is_fragile and "division by zero" in error
            assert is_due, f"a shortcut failed: {error}"
        self.tally.add_each("failed shortcuts", report.failures)
        self.tally.add_each(topic, report.taken)

    @contextmanager
    def _checking(self, connection: Connection) -> Iterator[None]:
        """Set the mart's time zone, so that plain SQL agrees with it. Errors get its query."""
        connection.execute(f"SET TimeZone = '{self.zone}'")
        try:
            yield
        except Exception as error:
            error.add_note(f"{self.name}, in {self.zone}: {self.query}")
            raise
