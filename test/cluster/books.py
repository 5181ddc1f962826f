"""A model of three marts under closes and decisions, and random steps that play it on a server.

The model knows which dates are final, what their rows were, and what was waived or carried forward.
It takes the queries' figures from plain SQL, and from those says what every view must show.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from random import Random
from typing import Any, TypeVar

import psycopg
import pytest
from psycopg.rows import TupleRow
from psycopg.types.json import Jsonb

from cluster import Connection
from tally import Tally

K = TypeVar("K")
# A mart's date, and its other key.
Grain = tuple[date, Any]
Rows = dict[Grain, TupleRow]
# A revenue and a count.
Figures = tuple[Decimal, Decimal]

# There are few days, so that steps often hit the same one. They straddle ends of weeks and months.
DAYS = [date(2024, 1, 27) + timedelta(n) for n in (0, 1, 2, 4, 5, 8, 9, 33, 34, 36)]
NEVER_CLOSED = date(2024, 4, 10)
STORES = [1, 2, 3, None]
REGIONS = ["north", "south", None]

SOURCES = """
CREATE TABLE stores (store_id int PRIMARY KEY, region text);
INSERT INTO stores VALUES (1, 'north'), (2, 'north'), (3, 'south');
CREATE TABLE sales (id serial PRIMARY KEY, sold_on date NOT NULL, store_id int,
                    amount numeric(12, 2) NOT NULL, note text);
SELECT late_arrival.track('sales', 'sold_on');
"""


def added_up(entries: Iterable[tuple[K, Figures]]) -> dict[K, Figures]:
    """The total for each key, unless it is zero."""
    totals: dict[K, Figures] = {}
    for key, (revenue, count) in entries:
        so_far = totals.get(key, (Decimal(0), Decimal(0)))
        totals[key] = (so_far[0] + revenue, so_far[1] + count)
    return {key: figures for key, figures in totals.items() if any(figures)}


def figures_of(rows: Rows, sign: int = 1) -> Iterator[tuple[Grain, Figures]]:
    return ((grain, (sign * row[2], sign * row[3])) for grain, row in rows.items())


def difference(new: Rows, old: Rows) -> dict[Grain, Figures]:
    return added_up([*figures_of(new), *figures_of(old, -1)])


def on_dates(rows: Mapping[Grain, K], dates: set[date]) -> dict[Grain, K]:
    return {grain: row for grain, row in rows.items() if grain[0] in dates}


@dataclass
class Mart:
    name: str
    # The query. {0}, {1} and so on stand for the names of its own columns, and {daily[0]} and so on
    # for those of the mart "daily".
    template: str
    # The date, the other key, the revenue, the count, and perhaps an average.
    columns: list[str]
    keys: list[Any]
    date_of: Callable[[date], date]

    final: set[date] = field(default_factory=set)
    # The dates that have been final since the last check, and the rows that they must have.
    protected: set[date] = field(default_factory=set)
    table: Rows = field(default_factory=dict)
    # The differences that were waived or carried forward. A key is the row's grain, and the date
    # that the difference was carried to, or None if it was waived.
    booked: dict[tuple[Grain, date | None], Figures] = field(default_factory=dict)
    signed: dict[int, Rows] = field(default_factory=dict)
    archived_through: int = 0
    digests: list[str] = field(default_factory=list)

    def dates(self, first: date | None = None, last: date | None = None) -> set[date]:
        """The mart's dates for the days from `first` to `last`. None leaves an end open."""
        days = (DAYS[0] + timedelta(n) for n in range((NEVER_CLOSED - DAYS[0]).days + 1))
        return {self.date_of(day) for day in days if (first or day) <= day <= (last or day)}

    def undecided(self, actual: Rows) -> dict[Grain, Figures]:
        decided = [(grain, (-revenue, -n)) for (grain, _), (revenue, n) in self.booked.items()]
        return on_dates(added_up([*difference(actual, self.table).items(), *decided]), self.final)

    def reverse(self, is_chosen: Callable[[Grain], bool]) -> int:
        count = len(self.booked)
        self.booked = {key: it for key, it in self.booked.items() if not is_chosen(key[0])}
        return count - len(self.booked)


class Books:
    """One round, in a schema of its own."""

    def __init__(self, connection: Connection, seed: int, tally: Tally) -> None:
        self.connection = connection
        self.random = Random(seed)
        # The kinds of step that had an effect.
        self.seen = tally["steps"]
        self.daily = Mart(
            "daily",
            "SELECT sold_on AS {0}, store_id AS {1}, sum(amount) AS {2}, count(*) AS {3},"
            " round(avg(amount), 4) AS {4} FROM sales GROUP BY 1, 2",
            ["sold_on", "store_id", "revenue", "n", "mean"],
            STORES,
            lambda day: day,
        )
        self.monthly = Mart(
            "monthly",
            "SELECT date_trunc('month', sold_on::timestamp)::date AS {0}, region AS {1},"
            " sum(amount) AS {2}, count(*) AS {3}"
            " FROM sales LEFT JOIN stores USING (store_id) GROUP BY 1, 2",
            ["first_day", "region", "revenue", "n"],
            REGIONS,
            lambda day: day.replace(day=1),
        )
        self.weekly = Mart(
            "weekly",
            "SELECT date_trunc('week', {daily[0]}::timestamp)::date AS {0},"
            " mod({daily[1]}, 2) AS {1}, sum({daily[2]}) AS {2}, sum({daily[3]}) AS {3}"
            " FROM daily GROUP BY 1, 2",
            ["monday", "parity", "revenue", "n"],
            [0, 1, None],
            lambda day: day - timedelta(day.weekday()),
        )
        self.marts = [self.daily, self.monthly, self.weekly]
        # What a cascade has added to final rows of "weekly" since the last check.
        self.cascaded: dict[Grain, Figures] = {}
        # For "daily": its query's last rows, and how far they have moved while they were final.
        self.actual: Rows = {}
        self.moved: dict[Grain, Figures] = {}
        self.decided_in_part: set[date] = set()

        connection.execute(f"CREATE SCHEMA round_{seed}; SET search_path = round_{seed}")
        connection.execute(SOURCES)
        for _ in range(15):
            self.insert()
        for mart in self.marts:
            self.create(mart)
        self.check()
        self.close()
        self.check()

    def play(self, steps: int) -> None:
        actions = [self.close, self.release, self.settle, self.reopen, self.rename, self.archive]
        for _ in range(steps):
            for _ in range(self.random.randrange(5)):
                self.random.choice([self.insert, self.update, self.update, self.delete])()
            if self.random.random() < 0.15:
                self.move_store()
            # A check reconciles. When it is skipped, the next action meets pending writes.
            if self.random.random() < 0.4:
                self.check()
            self.random.choices(actions, [3, 6, 6, 1.5, 1, 0.7])[0]()
            self.check()
        for mart in self.marts:
            for digest in set(mart.digests):
                self.check_chain(mart, digest)
        for mart in reversed(self.marts):
            self.do("SELECT late_arrival.drop_mart(%s)", mart.name)

    def ask(self, query: str, *params: object) -> list[TupleRow]:
        cursor = self.connection.execute(query, params or None)
        return cursor.fetchall() if cursor.description is not None else []

    def do(self, query: str, *params: object) -> list[TupleRow]:
        """Like `ask`, but a failed test shows the statement."""
        print(psycopg.ClientCursor(self.connection).mogrify(query, params or None) + ";")
        return self.ask(query, *params)

    def rows(self, query: str) -> Rows:
        rows = self.ask(query)
        by_grain = {(row[0], row[1]): row for row in rows}
        assert len(by_grain) == len(rows), f"a grain is repeated in {query}"
        return by_grain

    def query(self, mart: Mart) -> str:
        return mart.template.format(*mart.columns, daily=self.daily.columns)

    def create(self, mart: Mart, renames: Mapping[str, str] | None = None) -> None:
        self.do(
            "SELECT late_arrival.create_mart(%s, %s, every => NULL, renames => %s)",
            *(mart.name, self.query(mart), Jsonb(renames or {})),
        )

    # Writes

    def amount(self) -> Decimal:
        # Round amounts often cancel out.
        return Decimal(self.random.choice([1000, -1000, 0, self.random.randrange(9999)])) / 100

    def some_sale(self) -> int:
        return self.random.choice(
            [id for (id,) in self.ask("SELECT id FROM sales ORDER BY 1")] or [0]
        )

    def insert(self) -> None:
        self.do(
            "INSERT INTO sales (sold_on, store_id, amount) VALUES (%s, %s, %s)",
            *(self.random.choice(DAYS), self.random.choice(STORES), self.amount()),
        )

    def update(self) -> None:
        values = {
            "amount": self.amount(),
            "sold_on": self.random.choice(DAYS),
            "store_id": self.random.choice(STORES),
            "note": "read by no mart",
        }
        column = self.random.choice(list(values))
        self.do(f"UPDATE sales SET {column} = %s WHERE id = %s", values[column], self.some_sale())
        self.seen[f"update of {column}"] += 1

    def delete(self) -> None:
        self.do("DELETE FROM sales WHERE id = %s", self.some_sale())
        self.seen["delete"] += 1

    def move_store(self) -> None:
        self.do(
            "UPDATE stores SET region = %s WHERE store_id = %s",
            *(self.random.choice(REGIONS), self.random.randint(1, 3)),
        )
        self.seen["change to a joined table"] += 1

    # Actions

    def close(self) -> None:
        through = max(self.random.choices(DAYS, k=2))
        marts = self.random.sample(self.marts, self.random.choice([1, 1, 2, 3]))
        if len(marts) == 1:
            self.do("SELECT late_arrival.close_period(%s, %s, 'signed')", marts[0].name, through)
        else:
            names = [mart.name for mart in marts]
            self.do("SELECT late_arrival.close_all(%s::regclass[], %s, 'signed')", names, through)
        for mart in marts:
            newly_final = mart.dates() - mart.dates(through + timedelta(1)) - mart.final
            mart.final |= newly_final
            closes = self.ask(
                "SELECT run_id, through, digest FROM late_arrival.closes WHERE mart = %s::regclass"
                " AND run_id > %s",
                *(mart.name, max(mart.signed, default=0)),
            )
            assert closes or not newly_final, "the close was not recorded"
            for run, recorded, digest in closes:
                assert recorded == through
                mart.signed[run] = self.rows(f"TABLE {mart.name}")
                mart.digests.append(digest)
                self.seen["close_period" if len(marts) == 1 else "close_all"] += 1

    def some_range(self) -> tuple[date, date]:
        first, last = sorted(self.random.choices(DAYS, k=2))
        return (DAYS[0], last) if self.random.random() < 0.4 else (first, last)

    def shown_as_held(self, mart: Mart, is_chosen: Callable[[Grain], bool]) -> set[Grain]:
        """The chosen rows of the view `held`, including those whose sum and count are equal."""
        self.do("SELECT late_arrival.reconcile(%s)", mart.name)
        rows = self.do(
            "SELECT business_date, grain -> %s::text FROM late_arrival.held"
            " WHERE mart = %s::regclass",
            mart.columns[1],
            mart.name,
        )
        return {(day, key) for day, key in rows if is_chosen((day, key))}

    def decide(
        self, mart: Mart, function: str, **more: object
    ) -> tuple[Callable[[Grain], bool], Rows, list[TupleRow]] | None:
        """Make a random call of release, waive or carry_forward.

        Gives a predicate for the rows that the call covered, the query's rows, and the result.
        Gives None if the call was meant to fail, and did.
        """
        if mart is self.weekly:
            self.do("SELECT late_arrival.reconcile('daily')")
        actual = self.rows(self.query(mart))
        first, last = self.some_range()
        key = self.random.choice(mart.keys)
        # Most decisions are about at least one row.
        if (waiting := sorted(mart.undecided(actual), key=str)) and self.random.random() < 0.85:
            day, key = self.random.choice(waiting)
            first, last = min(first, day), max(last, day)
        keys = [key] if self.random.random() < 0.45 else []
        from_date = None if self.random.random() < 0.2 else first
        dates = mart.dates(from_date, last) & mart.final

        # A release with expected_impact takes only these rows, if there are any.
        reviewed: set[Grain] = set()

        def is_chosen(grain: Grain) -> bool:
            in_scope = grain[0] in dates and grain[1] in (keys or mart.keys)
            return grain in reviewed if reviewed else in_scope

        held = {grain: it for grain, it in mart.undecided(actual).items() if is_chosen(grain)}
        if from_date is None:
            # A call without from_date passes over the dates that have only waived differences.
            dates &= {day for day, _ in held} | {day for (day, _), on in mart.booked if on}
        arguments = {"from_date": from_date, "to_date": last, "reason": "reviewed", **more}
        if keys:
            arguments["scope"] = Jsonb({mart.columns[1]: keys[0]})
        error = self.random.choice([None, None, None, 0, 0, 0, 1])
        if error is not None:
            revenue = sum(it[0] for it in held.values()) + Decimal(error) / 100
            count = sum(it[1] for it in held.values())
            pinned = f'{{"{mart.columns[2]}": {revenue}, "{mart.columns[3]}": {count}}}'
            arguments["expected_impact"] = pinned
            if function == "release":
                reviewed |= self.shown_as_held(mart, is_chosen)
                assert reviewed >= held.keys()
        named = ", ".join(f"{name} => %s" for name in arguments)
        call = (
            f"SELECT * FROM late_arrival.{function}(%s, {named})",
            mart.name,
            *arguments.values(),
        )
        if error:
            with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="reviewed"):
                self.do(*call)
            self.seen[f"{function} with a wrong expected_impact"] += 1
            return None
        result = self.do(*call)
        if keys and mart is self.daily:
            self.decided_in_part |= dates
        if held:
            self.seen.update([function, f"decision in {mart.name}"])
            self.seen[f"{function} with a scope"] += bool(keys)
            self.seen[f"{function} with expected_impact"] += error is not None
            self.seen["scope of NULL"] += keys == [None]
        return is_chosen, actual, result

    def release(self) -> None:
        mart = self.random.choice([self.daily, self.daily, *self.marts])
        cascade = self.random.random() < 0.6
        if not (decision := self.decide(mart, "release", cascade=cascade)):
            return
        is_chosen, actual, _ = decision
        before = mart.table
        mart.table = {grain: row for grain, row in before.items() if not is_chosen(grain)}
        mart.table |= {grain: row for grain, row in actual.items() if is_chosen(grain)}
        self.seen["reversal by release"] += mart.reverse(is_chosen)
        if cascade and mart is self.daily:
            shares = added_up(
                ((self.weekly.date_of(day), store and store % 2), figures)
                for (day, store), figures in difference(mart.table, before).items()
            )
            self.cascaded = on_dates(shares, self.weekly.final)

    def settle(self) -> None:
        mart = self.random.choice(self.marts)
        day = self.random.choice([None, None, NEVER_CLOSED, DAYS[-1], self.random.choice(DAYS)])
        post_on = day and mart.date_of(day)
        if post_on in mart.final:
            with pytest.raises(psycopg.errors.InvalidParameterValue, match="cannot book"):
                self.do(
                    "SELECT late_arrival.carry_forward(%s, NULL, NULL, %s, 'why')", mart.name, day
                )
            self.seen["carry_forward to a final date"] += 1
            return
        decision = (
            self.decide(mart, "carry_forward", post_on=day) if day else self.decide(mart, "waive")
        )
        if not decision:
            return
        is_chosen, actual, [(count,)] = decision
        held = {grain: it for grain, it in mart.undecided(actual).items() if is_chosen(grain)}
        assert count >= len(held)
        self.seen["second decision on a row"] += any(grain in held for grain, _ in mart.booked)
        new = [((grain, post_on), figures) for grain, figures in held.items()]
        mart.booked = added_up([*mart.booked.items(), *new])

    def reopen(self) -> None:
        mart = self.random.choice(self.marts)
        first, last = self.some_range()
        to_date = self.random.choice([last, last, None])
        # It is unspecified whether a write that is pending at a reopening counts as a write to
        # a final date, so none is left pending.
        self.check()
        self.do("SELECT late_arrival.reopen(%s, %s, 'recount', %s)", mart.name, first, to_date)
        dates = mart.dates(first, to_date)
        self.seen["reopen of a range" if to_date else "reopen"] += bool(mart.final & dates)
        mart.final -= dates
        mart.protected -= dates
        self.seen["reversal by reopen"] += mart.reverse(lambda grain: grain[0] in dates)
        if self.random.random() < 0.3:
            self.close()

    def rename(self) -> None:
        mart = self.random.choice(self.marts)
        at = self.random.randrange(len(mart.columns))
        old = mart.columns[at]
        # A name may come back, also for another column.
        free = [name for name in ("a", "b", "c", "d", "revenue", "n") if name not in mart.columns]
        new = mart.columns[at] = self.random.choice(free)
        if self.random.random() < 0.5:
            self.do(f"ALTER TABLE {mart.name} RENAME {old} TO {new}")
            self.seen["rename by ALTER TABLE"] += 1
        else:
            self.create(mart, {old: new})
            self.seen["rename by create_mart"] += 1

    def archive(self) -> None:
        mart = self.random.choice(self.marts)
        runs = self.ask(
            "SELECT run_id, started_at FROM late_arrival.runs WHERE mart = %s::regclass ORDER BY 1",
            mart.name,
        )
        _, before = self.random.choice(runs)
        through = max((run for run, started_at in runs if started_at < before), default=0)
        audit = "SELECT audit_id FROM late_arrival.audit WHERE mart = %s::regclass AND run_id <= %s"
        due = self.ask(audit, mart.name, through)
        [(count,)] = self.do(
            "SELECT late_arrival.archive_audit(%s, %s, %s)", mart.name, before, f"old_{mart.name}"
        )
        assert count == len(due)
        assert not self.ask(audit, mart.name, through)
        mart.archived_through = max(mart.archived_through, through)
        self.seen["archive_audit"] += count > 0

    # Checks

    def check(self) -> None:
        self.do("SELECT late_arrival.reconcile()")
        for mart in self.marts:
            actual = self.rows(self.query(mart))
            self.check_table(mart, actual)
            self.check_decisions(mart, actual)
            self.check_closes(mart)
            if mart is self.daily:
                self.check_evidence(actual)
            assert not self.ask("SELECT * FROM late_arrival.verify(%s)", mart.name)
            [(digest,)] = self.ask("SELECT late_arrival.audit_digest(%s)", mart.name)
            mart.digests.append(digest)
            self.check_chain(mart, mart.digests[len(mart.digests) // 2])
            mart.protected = set(mart.final)

    def check_table(self, mart: Mart, actual: Rows) -> None:
        """Final rows change only by a release, and the others are the query's."""
        table = self.rows(f"TABLE {mart.name}")
        following = mart.dates() - mart.protected
        assert on_dates(table, following) == on_dates(actual, following), mart.name
        now, before = on_dates(table, mart.protected), on_dates(mart.table, mart.protected)
        if mart is self.weekly:
            # A row that the release has brought back to its published figures is left as it is.
            self.cascaded = {
                grain: share
                for grain, share in self.cascaded.items()
                if actual.get(grain) != before.get(grain)
            }
            assert difference(now, before) == self.cascaded
            self.seen["cascade"] += bool(self.cascaded)
            mart.table = table
            held = mart.undecided(actual)
            self.seen["cascade to a held row"] += any(grain in held for grain in self.cascaded)
            self.cascaded = {}
        else:
            assert now == before, mart.name
            mart.table = table
        for day, status in self.ask(
            "SELECT business_date, status FROM late_arrival.date_status WHERE mart = %s::regclass",
            mart.name,
        ):
            assert (status == "final") == (day in mart.final), (mart.name, day)

    def impacts(self, mart: Mart, view: str, post_on: str) -> list[tuple[Grain, Any, Figures]]:
        _, key, revenue, count, *_ = mart.columns
        rows = self.ask(
            f"""SELECT business_date, grain -> '{key}', {post_on},
                       coalesce((impact -> '{revenue}')::numeric, 0),
                       coalesce((impact -> '{count}')::numeric, 0)
                FROM late_arrival.{view} WHERE mart = %s::regclass""",
            mart.name,
        )
        return [((row[0], row[1]), row[2], (row[3], row[4])) for row in rows]

    def check_decisions(self, mart: Mart, actual: Rows) -> None:
        held = [(grain, figures) for grain, _, figures in self.impacts(mart, "held", "NULL")]
        adjustments = self.impacts(mart, "adjustments", "post_on")
        reported = self.rows(f"SELECT * FROM late_arrival.reported(NULL::{mart.name})")

        # For each store or region: the query is what is reported, plus what is held or waived.
        waived = [(grain, figures) for grain, post_on, figures in adjustments if post_on is None]
        accounted_for = [*figures_of(reported), *held, *waived]
        assert added_up((key, it) for (_, key), it in accounted_for) == added_up(
            (key, it) for (_, key), it in figures_of(actual)
        ), mart.name

        assert len(dict(held)) == len(held), f"{mart.name} holds a row twice"
        assert added_up(held) == mart.undecided(actual), mart.name
        assert added_up(((grain, on), it) for grain, on, it in adjustments) == mart.booked
        carried = [((on, key), it) for ((_, key), on), it in mart.booked.items() if on]
        assert difference(reported, mart.table) == added_up(carried), mart.name
        adjusted = dict(carried)
        for grain in reported.keys() | mart.table.keys():
            if grain in adjusted:
                assert all(average is None for average in reported[grain][4:])
            else:
                assert reported.get(grain) == mart.table.get(grain), mart.name

    def check_closes(self, mart: Mart) -> None:
        for run, rows in mart.signed.items():
            query = f"SELECT * FROM late_arrival.as_of_run(NULL::{mart.name}, {run})"
            if run > mart.archived_through:
                assert self.rows(query) == rows, query
                self.seen["close read back after a change"] += rows != mart.table
                continue
            with pytest.raises(psycopg.errors.InvalidParameterValue, match="archived"):
                self.ask(query)
            self.seen["archived close"] += 1

    def check_chain(self, mart: Mart, digest: str) -> None:
        assert not self.ask("SELECT * FROM late_arrival.verify_audit(%s, %s)", mart.name, digest)

    def check_evidence(self, actual: Rows) -> None:
        """The source rows that are listed add up to how far final dates have moved."""
        mart = self.daily
        since = on_dates(difference(actual, self.actual), mart.protected)
        self.moved = added_up([*self.moved.items(), *since.items()])
        self.actual = actual

        listed = "SELECT * FROM late_arrival.changed_rows('daily', NULL, NULL)"
        if self.ask("SELECT FROM to_regclass('old_daily_changed_rows') t WHERE t IS NOT NULL"):
            listed += " UNION ALL TABLE old_daily_changed_rows"
        rows = self.ask(f"""
            SELECT business_date, r.store_id, sign * r.amount, sign, run_id
            FROM ({listed}) c, LATERAL (VALUES (-1, old_row), (1, new_row)) side (sign, image),
                 jsonb_populate_record(NULL::sales, image) r
            WHERE r.sold_on = business_date AND r.id IS NOT NULL""")
        entries = [((row[0], row[1]), (row[2], row[3]), row[4]) for row in rows]
        assert added_up((grain, it) for grain, it, _ in entries) == self.moved
        self.seen["evidence of a decision"] += any(run for _, _, run in entries)

        # A sale that moves between two stores is listed as one row, but a decision with a scope may
        # cover only one of the stores. So dates with such decisions are left out here.
        whole = mart.final - self.decided_in_part
        waiting = added_up((grain, it) for grain, it, run in entries if run is None)
        assert on_dates(waiting, whole) == on_dates(mart.undecided(actual), whole)
