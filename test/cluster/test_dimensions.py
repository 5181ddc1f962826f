"""Dimensions under concurrent loaders, changes in any order, and dump and restore.

For a long run: LATE_ARRIVAL_SEED=7 LATE_ARRIVAL_ROUNDS=200 scripts/test cluster -k any_order
"""

import os
import random
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import pytest

from cluster import Cluster, Connection, Database

SEED = int(os.environ.get("LATE_ARRIVAL_SEED", "1"))
ROUNDS = int(os.environ.get("LATE_ARRIVAL_ROUNDS", "24"))

SET_UP = """
    CREATE TABLE customers (
      customer_key int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id int, region text, email text,
      is_inferred boolean, since date NOT NULL, until date, is_current boolean,
      UNIQUE (id, since));
    CREATE UNIQUE INDEX ON customers (id) WHERE is_current;
    CREATE TABLE sales (day date, id int, amount int, customer_key int REFERENCES customers);
    SELECT late_arrival.track('sales', 'day');
    SELECT late_arrival.track_dimension('customers', '{id}', 'customer_key', valid_from => 'since',
      valid_to => 'until', is_current => 'is_current', overwrite => '{email}');
    SELECT late_arrival.link('sales', 'customers', '{id}', 'customer_key');
    SELECT late_arrival.create_mart('by_key', $$
      SELECT day, region, sum(amount) FROM sales JOIN customers USING (customer_key)
      GROUP BY 1, 2 $$, every => NULL);
    SELECT late_arrival.create_mart('by_range', $$
      SELECT day, region, sum(amount) FROM sales s JOIN customers c
      ON c.id = s.id AND day >= since AND (day < until OR until IS NULL)
      GROUP BY 1, 2 $$, every => NULL)"""

# The same, with "until" as a version's last day.
INCLUSIVE_SET_UP = (
    SET_UP.replace("until date", "until date NOT NULL DEFAULT '9999-12-31'")
    .replace("'{email}'", "'{email}', inclusive_end => true")
    .replace("day >= since AND (day < until OR until IS NULL)", "day BETWEEN since AND until")
)
EITHER_SET_UP = pytest.mark.parametrize(
    "set_up", [SET_UP, INCLUSIVE_SET_UP], ids=["exclusive", "inclusive"]
)


class Change(NamedTuple):
    id: int
    since: date
    region: str | None  # None deletes the member
    email: str


class Sale(NamedTuple):
    day: date
    id: int
    amount: int


class Version(NamedTuple):
    id: int
    since: date
    until: date | None
    region: str
    email: str


def march(day: int) -> date:
    return date(2024, 2, 29) + timedelta(day)


def merge(connection: Connection, changes: Sequence[Change]) -> tuple[int, ...]:
    connection.execute("""
        CREATE TEMP TABLE IF NOT EXISTS changes (
          id int, since date, region text, email text,
          gone boolean GENERATED ALWAYS AS (region IS NULL) STORED);
        DELETE FROM changes""")
    with connection.cursor().copy("COPY changes FROM STDIN") as copy:
        for change in changes:
            copy.write_row(change)
    [counts] = connection.execute(
        "SELECT * FROM late_arrival.merge_dimension('customers', 'changes', deleted => 'gone')"
    )
    return counts


def sell(connection: Connection, sales: Sequence[Sale]) -> None:
    with connection.cursor().copy("COPY sales (day, id, amount) FROM STDIN") as copy:
        for sale in sales:
            copy.write_row(sale)


def history_of(changes: Sequence[Change]) -> list[Version]:
    """Replay the changes in order of time."""
    in_order = sorted(changes)
    emails = {change.id: change.email for change in in_order if change.region}
    regions: dict[int, str | None] = {}
    history: list[Version] = []
    for member, since, region, _ in in_order:
        if region == regions.get(member):
            continue
        if regions.get(member):
            history[-1] = history[-1]._replace(until=since)
        if region:
            history.append(Version(member, since, None, region, emails[member]))
        regions[member] = region
    return history


def check(connection: Connection, changes: Sequence[Change], sales: Sequence[Sale]) -> None:
    history = history_of(changes)
    by_key: Counter[tuple[date, str]] = Counter()
    by_range: Counter[tuple[date, str]] = Counter()
    for day, member, amount in sales:
        versions = [version for version in history if version.id == member]
        versions = versions or [Version(member, date.min, None, "Unknown", "Unknown")]
        version = ([begun for begun in versions if begun.since <= day] or versions[:1])[-1]
        by_key[day, version.region] += amount
        if version.since <= day < (version.until or date.max):
            by_range[day, version.region] += amount

    connection.execute("SELECT late_arrival.reconcile()")
    stored = connection.execute("""
        SELECT id, since, ended, region, email
        FROM customers, late_arrival.dimensions d,
             LATERAL (SELECT nullif(until, '9999-12-31') + d.inclusive_end::int) e (ended)
        WHERE NOT is_inferred AND customers.is_current = (ended IS NULL) ORDER BY 1, 2""")
    assert stored.fetchall() == history
    for mart, expected in (("by_key", by_key), ("by_range", by_range)):
        rows = connection.execute(f"TABLE {mart}")
        assert {(day, region): total for day, region, total in rows} == expected, mart
    waiting = connection.execute("""
        SELECT (natural_key -> 'id')::int FROM late_arrival.inferred_members
        WHERE resolved_at IS NULL ORDER BY 1""")
    unknown = {sale.id for sale in sales} - {version.id for version in history}
    assert [member for (member,) in waiting] == sorted(unknown)


def deliver(db: Database, batches: Sequence[Sequence[Change | Sale]]) -> None:
    with db.connect() as connection:
        for batch in batches:
            if changes := [event for event in batch if isinstance(event, Change)]:
                assert sum(merge(connection, changes)[:4]) == len(changes)
            sell(connection, [event for event in batch if isinstance(event, Sale)])
            connection.execute("SELECT late_arrival.reconcile()")


@EITHER_SET_UP
def test_any_order_and_batching_gives_the_same_history_and_marts(db: Database, set_up: str) -> None:
    db.sql(set_up)
    for number in range(ROUNDS):
        print(f"seed {SEED}, round {number}")
        chance = random.Random(f"{SEED} {number}")
        changes = [
            Change(member, march(day), chance.choice(["A", "A", "B", "C", None]), f"m{day % 3}")
            for member in range(6)
            for day in chance.sample(range(1, 13), chance.randrange(7))
        ]
        sales = [
            Sale(march(chance.randrange(14)), chance.randrange(7), chance.randrange(1, 1000))
            for _ in range(40)
        ]
        events: list[Change | Sale] = [*changes, *changes[::4], *sales]
        chance.shuffle(events)
        batches: list[list[Change | Sale]] = [[] for _ in range(chance.randint(1, 24))]
        for event in events:
            chance.choice(batches).append(event)

        sessions = 1 + number % 3
        with ThreadPoolExecutor(sessions) as pool:
            for done in [pool.submit(deliver, db, batches[i::sessions]) for i in range(sessions)]:
                done.result()
        with db.connect() as connection:
            check(connection, changes, sales)
            assert merge(connection, changes) == (0, 0, 0, len(changes), 0)
        db.sql("TRUNCATE sales, customers")


@pytest.mark.parametrize("dimensions", [["shops"], ["shops", "items"]], ids=["one", "two"])
def test_loaders_that_miss_the_same_members_in_opposite_orders_both_commit(
    db: Database, dimensions: list[str]
) -> None:
    db.sql("CREATE TABLE sales (day date, shops int, items int, shops_key int, items_key int)")
    db.sql("SELECT late_arrival.track('sales', 'day')")
    for name in dimensions:
        db.sql(f"""
            CREATE TABLE {name} (key serial, id int, is_inferred boolean);
            SELECT late_arrival.track_dimension('{name}', '{{id}}', 'key');
            SELECT late_arrival.link('sales', '{name}', '{{{name}}}', '{name}_key')""")
    inserts = [
        f"INSERT INTO sales (day, {name}) VALUES ('2024-03-01', {member})"
        for name in dimensions
        for member in (1, 2)
    ]

    with (
        ThreadPoolExecutor(1) as pool,
        db.connect(autocommit=False) as second,
        db.connect(autocommit=False) as first,
    ):
        first.execute(inserts[0])
        loading = pool.submit(second.execute, ";".join(reversed(inserts)))
        db.wait_for(f"SELECT pg_blocking_pids({second.info.backend_pid}) <> '{{}}'")
        first.execute(";".join(inserts[1:]))
        first.commit()
        loading.result()
        second.commit()

    for name in dimensions:
        assert db.sql(f"""
            SELECT id, count(day) FROM {name} LEFT JOIN sales ON (key, id) = ({name}_key, {name})
            GROUP BY key, id ORDER BY id""") == [(1, 2), (2, 2)]
    assert db.value("SELECT count(*) FROM late_arrival.inferred_members") == 2 * len(dimensions)


@EITHER_SET_UP
@pytest.mark.parametrize("jobs", [1, 4])
def test_dump_and_restore_keep_links_placeholders_and_repeats(
    cluster: Cluster, db: Database, jobs: int, tmp_path: Path, set_up: str
) -> None:
    db.sql(set_up)
    changes = [Change(1, march(1), "A", "m"), Change(1, march(9), "A", "m")]
    sales = [Sale(march(6), 1, 1), Sale(march(10), 1, 2), Sale(march(10), 2, 4)]
    deliver(db, [changes, sales])
    # This change is still pending in the dump.
    db.sql("UPDATE customers SET region = 'Z' WHERE id = 1")
    changes = [change._replace(region="Z") for change in changes]

    restored = cluster.create_database("restored", extension=False)
    db.run("pg_dump", "--format=custom", f"--file={tmp_path / 'dump'}")
    restored.run(
        "pg_restore", "--exit-on-error", f"--jobs={jobs}", "--dbname=restored", tmp_path / "dump"
    )
    for view in ("dimensions", "links", "inferred_members"):
        query = f"SELECT v::text FROM late_arrival.{view} v"
        assert len(db.sql(query)) == 1
        assert restored.sql(query) == db.sql(query)

    with restored.connect() as connection:
        sales.append(Sale(march(3), 3, 8))
        sell(connection, sales[-1:])
        check(connection, changes, sales)
        late = [Change(1, march(5), "B", "m"), Change(2, march(1), "C", "m")]
        assert merge(connection, late) == (1, 1, 0, 0, 2)
        check(connection, changes + late, sales)
