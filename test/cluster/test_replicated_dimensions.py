"""Dimensions that logical replication writes to: the initial copy, and the changes after it."""

from collections.abc import Callable

import pytest

import oracle
from cluster import Cluster, Database, subscribe

BY_REGION = (
    "SELECT day, region, sum(amount) AS revenue"
    " FROM sales LEFT JOIN customers USING (customer_key) GROUP BY 1, 2"
)
REGIONS = "SELECT region FROM sales s LEFT JOIN customers USING (customer_key) ORDER BY s.id, day"
WAITING = "SELECT natural_key -> 'id' FROM late_arrival.inferred_members WHERE resolved_at IS NULL"


@pytest.fixture
def cluster(make_cluster: Callable[..., Cluster]) -> Cluster:
    return make_cluster({"wal_level": "logical", "wal_retrieve_retry_interval": "100ms"})


@pytest.fixture
def publisher(cluster: Cluster) -> Database:
    return cluster.create_database("publisher", extension=False)


def publish(publisher: Database, columns: str, rows: str) -> None:
    publisher.sql(f"""
        CREATE TABLE customers ({columns});
        INSERT INTO customers {rows};
        CREATE TABLE beats (beat serial PRIMARY KEY);
        CREATE PUBLICATION feed FOR TABLE customers, beats""")


def set_up(db: Database, columns: str, options: str = "") -> None:
    db.sql(f"""
        CREATE TABLE customers ({columns});
        CREATE TABLE beats (beat int PRIMARY KEY);
        CREATE TABLE sales (day date, id int, amount int, customer_key int);
        SELECT late_arrival.track('sales', 'day');
        SELECT late_arrival.track_dimension('customers', '{{id}}', 'customer_key' {options});
        SELECT late_arrival.link('sales', 'customers', '{{id}}', 'customer_key');
        INSERT INTO sales VALUES ('2024-03-01', 1, 1), ('2024-03-20', 1, 2), ('2024-03-05', 2, 4);
        SELECT late_arrival.create_mart('by_region', $${BY_REGION}$$, every => NULL)""")


def replicate(publisher: Database, db: Database, statements: str) -> None:
    beat = publisher.value(f"{statements}; INSERT INTO beats DEFAULT VALUES RETURNING beat")
    db.wait_for("SELECT max(beat) FROM beats", beat)


def regions(db: Database) -> list[str | None]:
    """The region of each sale, once the mart is known to have followed."""
    db.sql("SELECT late_arrival.reconcile()")
    with db.connect() as connection:
        assert oracle.difference(connection, BY_REGION, "TABLE by_region") == []
    return [region for (region,) in db.sql(REGIONS)]


def test_facts_follow_the_versions_of_a_dimension_that_is_only_looked_up(
    publisher: Database, db: Database
) -> None:
    columns = "customer_key int PRIMARY KEY, id int, region text, since date"
    publish(publisher, columns, "VALUES (1, 1, 'north', '2024-01-01')")
    set_up(db, columns, ", inferred => NULL, valid_from => 'since'")
    subscribe(db, publisher)
    assert regions(db) == ["north", "north", None]

    for change, expected in [
        ("INSERT INTO customers VALUES (2, 2, 'east', '2024-01-01')", ["north", "north", "east"]),
        ("INSERT INTO customers VALUES (3, 1, 'south', '2024-03-10')", ["north", "south", "east"]),
        ("UPDATE customers SET region = 'west' WHERE id = 2", ["north", "south", "west"]),
        ("UPDATE customers SET since = since - 30", ["south", "south", "west"]),
        ("DELETE FROM customers WHERE region = 'south'", ["north", "north", "west"]),
        ("TRUNCATE customers", [None, None, None]),
    ]:
        replicate(publisher, db, change)
        assert regions(db) == expected, change
    assert db.value("SELECT sum(row_count) FROM late_arrival.arrival_stats") == 3


def test_a_surrogate_key_that_only_the_subscriber_has_is_kept(
    publisher: Database, db: Database
) -> None:
    columns = "id int PRIMARY KEY, region text"
    publish(publisher, columns, "VALUES (1, 'north')")
    set_up(db, f"customer_key int GENERATED ALWAYS AS IDENTITY, {columns}, is_inferred boolean")
    keys = db.sql("SELECT id, customer_key FROM customers ORDER BY 1")
    subscribe(db, publisher)
    assert regions(db) == ["north", "north", "Unknown"]
    assert db.sql(WAITING) == [(2,)]

    replicate(publisher, db, "INSERT INTO customers VALUES (2, 'east')")
    replicate(publisher, db, "UPDATE customers SET region = upper(region)")
    assert regions(db) == ["NORTH", "NORTH", "EAST"]
    assert db.sql("SELECT id, customer_key FROM customers ORDER BY 1") == keys
    assert db.sql(WAITING) == []

    replicate(publisher, db, "DELETE FROM customers WHERE id = 1")
    assert regions(db) == ["Unknown", "Unknown", "EAST"]
    assert db.sql(WAITING) == [(1,)]

    replicate(publisher, db, "UPDATE customers SET id = 1")
    assert regions(db) == ["EAST", "EAST", "Unknown"]
    assert db.sql(WAITING) == [(2,)]


@pytest.mark.parametrize("identity", ["key", "whole row"])
def test_a_row_that_is_known_by_the_publishers_surrogate_key_replaces_its_placeholder(
    publisher: Database, db: Database, identity: str
) -> None:
    key = "PRIMARY KEY" if identity == "key" else ""
    publish(publisher, f"customer_key int {key}, id int, region text", "VALUES (11, 1, 'north')")
    if not key:
        publisher.sql("ALTER TABLE customers REPLICA IDENTITY FULL")
    set_up(
        db,
        f"customer_key int {key} GENERATED ALWAYS AS IDENTITY (INCREMENT -1), id int, region text,"
        " is_inferred boolean",
    )
    if key:
        db.sql("ALTER TABLE sales ADD FOREIGN KEY (customer_key) REFERENCES customers")
    subscribe(db, publisher)
    assert regions(db) == ["north", "north", "Unknown"]

    replicate(publisher, db, "INSERT INTO customers VALUES (12, 2, 'east')")
    assert regions(db) == ["north", "north", "east"]
    replicate(publisher, db, "UPDATE customers SET region = upper(region)")
    assert regions(db) == ["NORTH", "NORTH", "EAST"]
    assert db.sql("SELECT DISTINCT customer_key FROM sales ORDER BY 1") == [(11,), (12,)]
    assert db.value("SELECT count(resolved_at) FROM late_arrival.inferred_members") == 2

    db.sql("ALTER TABLE sales DROP CONSTRAINT IF EXISTS sales_customer_key_fkey")
    replicate(publisher, db, "TRUNCATE customers; INSERT INTO customers VALUES (13, 1, 'south')")
    assert regions(db) == ["south", "south", "Unknown"]
    assert db.sql(WAITING) == [(2,)]


def test_the_publishers_placeholder_replaces_the_subscribers(
    publisher: Database, db: Database
) -> None:
    columns = "id int PRIMARY KEY, region text, is_inferred boolean"
    publish(publisher, columns, "VALUES (1, 'to come', true)")
    set_up(db, f"customer_key serial, {columns}")
    subscribe(db, publisher)
    assert regions(db) == ["to come", "to come", "Unknown"]
    assert sorted(db.sql(WAITING)) == [(1,), (2,)]

    replicate(publisher, db, "UPDATE customers SET region = 'north', is_inferred = false")
    assert regions(db) == ["north", "north", "Unknown"]
    assert db.sql(WAITING) == [(2,)]


def test_facts_and_members_may_both_be_replicated(publisher: Database, db: Database) -> None:
    columns = "id int PRIMARY KEY, region text"
    publish(publisher, columns, "VALUES (1, 'north')")
    publisher.sql("""
        CREATE TABLE sales (day date, id int, amount int, PRIMARY KEY (id, day));
        INSERT INTO sales VALUES ('2024-03-01', 1, 1), ('2024-03-01', 3, 2);
        ALTER PUBLICATION feed ADD TABLE sales""")
    set_up(db, f"customer_key serial, {columns}, is_inferred boolean")
    db.sql("TRUNCATE sales, customers; ALTER TABLE sales ADD PRIMARY KEY (id, day)")
    subscribe(db, publisher)
    assert regions(db) == ["north", "Unknown"]
    assert db.sql(WAITING) == [(3,)]

    replicate(
        publisher,
        db,
        """INSERT INTO sales VALUES ('2024-03-02', 4, 4), ('2024-03-02', 5, 8);
           INSERT INTO customers VALUES (3, 'east'), (4, 'west')""",
    )
    assert regions(db) == ["north", "east", "west", "Unknown"]
    assert db.sql(WAITING) == [(5,)]


def test_the_initial_copy_is_followed_as_one_statement(publisher: Database, db: Database) -> None:
    columns = "customer_key int PRIMARY KEY, id int, region text"
    publish(publisher, columns, "SELECT n, n, 'north' FROM generate_series(1, 500) n")
    set_up(db, columns, ", inferred => NULL")
    subscribe(db, publisher)
    assert db.sql("""
        SELECT row_count FROM late_arrival_internal.journal
        JOIN late_arrival_internal.dimension ON dimension_id = source_id WHERE row_count > 0
    """) == [(500,)]
    assert regions(db) == ["north"] * 3
