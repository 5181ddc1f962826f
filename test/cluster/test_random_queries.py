"""Generated marts under random changes, against their queries recomputed in plain SQL.

LATE_ARRIVAL_SEED is the first round's seed, and each further round takes the next number.
LATE_ARRIVAL_ROUNDS says how many there are. A failure prints the values that repeat its round.
"""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

import oracle
from cluster import Cluster, Connection
from random_queries import ZONES, Generator, quoted

FIRST_SEED = int(os.environ.get("LATE_ARRIVAL_SEED", "1"))
ROUNDS = int(os.environ.get("LATE_ARRIVAL_ROUNDS", "12"))
MARTS_PER_ROUND = 10
CHANGES_PER_ROUND = 15


@dataclass(frozen=True)
class Mart:
    name: str
    query: str
    zone: str
    strategy: str
    first_fill: Counter[str]


def rows_of(connection: Connection, query: str, zone: str) -> Counter[str]:
    """The rows as text, because not every type has an equality."""
    cursor = connection.execute(f"SET TimeZone = '{zone}'; SELECT ROW(r.*)::text FROM ({query}) r")
    cursor.nextset()
    return Counter(row for (row,) in cursor)


def create_sources(connection: Connection, generator: Generator) -> None:
    connection.execute(
        "CREATE TABLE weights AS SELECT k, k * 2 AS weight FROM generate_series(1, 3) k"
    )
    for source in generator.sources:
        columns = f"id serial, k integer, {quoted(source.column)} {source.type}, v integer"
        connection.execute(f"CREATE TABLE {source.table} ({columns})")
        connection.execute(generator.rows(source, 25))
        connection.execute(f"ANALYZE {source.table}")
        connection.execute(
            "SELECT late_arrival.track(%s, %s, time_zone => %s)",
            [source.table, source.column, source.zone],
        )


def create_mart(connection: Connection, name: str, query: str, date_column: str | None) -> Mart:
    try:
        connection.execute(
            "SELECT late_arrival.create_mart(%s, %s, %s, every => NULL)", [name, query, date_column]
        )
    except Exception as error:
        error.add_note(query)
        raise
    [(zone, strategy)] = connection.execute(
        "SELECT time_zone, strategy FROM late_arrival.marts WHERE mart = %s::regclass", [name]
    )
    return Mart(name, query, zone, strategy, rows_of(connection, f"TABLE {name}", zone))


def create_marts(connection: Connection, generator: Generator) -> list[Mart]:
    marts = []
    for number in range(MARTS_PER_ROUND):
        views_before = len(generator.views)
        query, date_column, reader = generator.mart()
        for view in generator.views[views_before:]:
            connection.execute(view)
        name = f"mart_{number}"
        marts.append(create_mart(connection, name, query, generator.pick([date_column, None])))
        if generator.chance(0.15):
            upper = generator.mart_over(reader).replace("{}", name)
            marts.append(create_mart(connection, f"over_{name}", upper, None))
    return marts


def check_equals_query(connection: Connection, mart: Mart, when: str) -> None:
    published = rows_of(connection, f"TABLE {mart.name}", mart.zone)
    actual = rows_of(connection, mart.query, mart.zone)
    stale, missing = list(published - actual), list(actual - published)
    assert (stale, missing) == ([], []), f"{mart.query}\nin {mart.zone}, {when}"


def check_audit_reproduces(connection: Connection, mart: Mart) -> None:
    rows = mart.first_fill.copy()
    published = rows_of(connection, f"TABLE {mart.name}", mart.zone)
    for change, before, after in connection.execute(
        f"""SELECT change, jsonb_populate_record(NULL::{mart.name}, grain || before)::text,
                   jsonb_populate_record(NULL::{mart.name}, grain || after)::text
            FROM late_arrival.audit WHERE mart = '{mart.name}'::regclass ORDER BY audit_id"""
    ):
        assert before != after, mart.query
        if change != "insert":
            assert rows[before] == 1, f"the audit changes an absent row {before} of {mart.query}"
            del rows[before]
        if change != "delete":
            rows[after] += 1
    assert rows == published, mart.query


def close_some(connection: Connection, marts: list[Mart], generator: Generator) -> set[str]:
    dated = {
        name
        for (name,) in connection.execute(
            "SELECT mart::text FROM late_arrival.marts WHERE date_column IS NOT NULL"
        )
    }
    closed = {mart.name for mart in marts if mart.name in dated and generator.chance(0.3)}
    for name in sorted(closed):
        connection.execute("SELECT late_arrival.close_period(%s, %s)", [name, generator.day])
    return closed


def change_and_reconcile(connection: Connection, generator: Generator, seen: Counter[str]) -> str:
    change = "; ".join(generator.change() for _ in range(generator.pick([1, 1, 1, 3])))
    connection.execute(f"SET TimeZone = '{generator.pick(ZONES)}'")
    connection.execute(f"SET late_arrival.max_late_rows TO {generator.pick([4, *['DEFAULT'] * 3])}")
    connection.execute(change)
    with connection.transaction():
        seen.update(oracle.reconcile_both_ways(connection))
    return change


def play_round(connection: Connection, seed: int, seen: Counter[str]) -> None:
    """Counts the marts' strategies, the runs' methods and the releases in `seen`."""
    generator = Generator(Random(seed))
    connection.execute(f"CREATE SCHEMA round_{seed}; SET search_path = round_{seed}")
    create_sources(connection, generator)
    marts = create_marts(connection, generator)
    seen.update(f"strategy {mart.strategy}" for mart in marts)
    for mart in marts:
        check_equals_query(connection, mart, "after the first fill")

    closed: set[str] = set()
    for number in range(CHANGES_PER_ROUND):
        if number == CHANGES_PER_ROUND // 2:
            closed = close_some(connection, marts, generator)
        change = change_and_reconcile(connection, generator, seen)
        for mart in marts:
            if mart.name not in closed:
                check_equals_query(connection, mart, f"after {change}")

    for mart in marts:
        if mart.name in closed:
            [(dates,)] = connection.execute(
                "SELECT sum(dates) FROM late_arrival.release(%s, NULL, NULL, 'done')", [mart.name]
            )
            seen["released"] += dates
            check_equals_query(connection, mart, "after a release")
    for mart in reversed(marts):
        check_audit_reproduces(connection, mart)
        connection.execute("SELECT late_arrival.drop_mart(%s)", [mart.name])
    connection.execute(f"DROP SCHEMA round_{seed} CASCADE")


def test_generated_marts_equal_their_queries(make_cluster: Callable[..., Cluster]) -> None:
    # Where clocks skip, dates do not sort like the moments that they equal. A merge join of the two
    # types can then lose rows, in plain SQL as in a run.
    settings = {"jit": "off", "enable_mergejoin": "off"}
    db = make_cluster(settings, preload=False).create_database("test")
    seen: Counter[str] = Counter()
    for seed in range(FIRST_SEED, FIRST_SEED + ROUNDS):
        try:
            with db.connect() as connection:
                play_round(connection, seed, seen)
        except Exception as error:
            error.add_note(f"repeat with LATE_ARRIVAL_SEED={seed} LATE_ARRIVAL_ROUNDS=1")
            raise

    # Recomputing every mart in full would pass the checks above.
    print(dict(seen))
    marts = sum(count for name, count in seen.items() if name.startswith("strategy"))
    assert seen["strategy whole"] < 0.6 * marts, seen
    assert seen["delta"] > 0, seen
    assert ROUNDS < 12 or (seen["mixed"] > 0 and seen["released"] > 0), seen
