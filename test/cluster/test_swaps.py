"""Views and tables that are rebuilt and swapped in under their marts, as dbt does on every run."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from random import Random

from cluster import Cluster, Connection, Database
from random_joins import TABLES, JoinedTables, JoinQueries
from random_marts import Mart
from tally import Tally

FIRST_SEED = int(os.environ.get("LATE_ARRIVAL_SEED", "1"))
ROUNDS = int(os.environ.get("LATE_ARRIVAL_ROUNDS", "2"))


def rebuild(connection: Connection, kind: str, name: str, query: str, *steps: str) -> None:
    """The steps come after the swap, in its transaction."""
    bare = name.rpartition(".")[2]
    with connection.transaction():
        connection.execute(f"""
            CREATE {kind} {name}_new AS {query};
            ALTER TABLE IF EXISTS {name} RENAME TO {bare}_old;
            ALTER TABLE {name}_new RENAME TO {bare}""")
        for step in steps:
            connection.execute(step)
    connection.execute(f"DROP {kind} IF EXISTS {name}_old CASCADE")


def play_round(connection: Connection, seed: int, tally: Tally) -> None:
    random = Random(seed)
    tables = JoinedTables(random)
    raw, models = f"raw_{seed}", f"models_{seed}"
    connection.execute(f"CREATE SCHEMA {raw}; CREATE SCHEMA {models}; SET search_path = {raw}")
    connection.execute(tables.creation())
    connection.execute(f"SET search_path = {models}")
    definitions = [JoinQueries(random).mart(f"mart_{number}")[0] for number in range(8)]
    views = {table: f"SELECT * FROM {raw}.{table}" for table in TABLES}
    views |= {f"{it.name}_rows": it.query for it in definitions}

    def rebuild_views() -> None:
        for name, query in views.items():
            rebuild(connection, "VIEW", name, query)

    def changes_to(table: str) -> list[str]:
        changes = [tables.change(table, 0, 1) for _ in range(random.randint(0, 3))]
        return [f"SET LOCAL search_path = {raw}; {change}" for change in changes]

    rebuild_views()
    marts = [
        Mart(connection, replace(it, query=f"SELECT * FROM {it.name}_rows"), tally)
        for it in definitions
    ]
    for step in range(5):
        for table in random.sample(list(TABLES), 2) if step > 0 else []:
            for change in changes_to(table):
                connection.execute(change)
            # These changes go to the new table before it has triggers. The extension finds them
            # only when it compares the two tables, at the call of track or when the old one is
            # dropped.
            steps = changes_to(table)
            if table == "orders" and random.random() < 0.5:
                steps += [f"SELECT late_arrival.track('{raw}.orders', 'd')", *changes_to(table)]
            rebuild(connection, "TABLE", f"{raw}.{table}", f"TABLE {raw}.{table}", *steps)
        rebuild_views()
        for mart in marts:
            method = mart.run(connection)
            assert step > 0 or method == "none", mart.definition.name
            tally.add("after rebuilt tables", method, step > 0)
        rebuild_views()
        assert not connection.execute("SELECT FROM late_arrival.pending").fetchall()
    assert not connection.execute("SELECT message FROM late_arrival.alerts").fetchall()


def test_generated_marts_follow_rebuilds(make_cluster: Callable[..., Cluster]) -> None:
    db = make_cluster({"jit": "off"}, preload=False).create_database("test")
    tally = Tally()
    for seed in range(FIRST_SEED, FIRST_SEED + ROUNDS):
        with db.connect() as connection:
            connection.execute("SET client_min_messages = debug1")
            try:
                play_round(connection, seed, tally)
            except Exception as error:
                error.add_note(f"repeat with LATE_ARRIVAL_SEED={seed} LATE_ARRIVAL_ROUNDS=1")
                raise
    # Many of these runs must rebuild. Each table starts with a dropped column, so its first
    # replacement has its columns in other positions, and cannot be compared with it.
    methods = tally["after rebuilt tables"]
    assert methods["delta"] + methods["mixed"] > 0.1 * methods.total(), tally


MODELS = {
    "stg_sales": ("VIEW", "SELECT * FROM sales"),
    "stg_rates": ("VIEW", "SELECT * FROM rates"),
    "stores": ("TABLE", "SELECT 1 AS store, 'north' AS region"),
    "regions": ("TABLE", "SELECT 'north' AS region, 'here' AS country"),
}
PRICED = "SELECT day, store, amount * rate AS amount FROM stg_sales, stg_rates"
QUERY = """SELECT day, country, sum(amount) AS total
           FROM priced JOIN stores USING (store) JOIN regions USING (region) GROUP BY 1, 2"""


def set_up(db: Database, every: str | None) -> None:
    db.sql("""
        CREATE TABLE sales AS SELECT date '2024-03-12' AS day, 1 AS store, 1 AS amount;
        CREATE TABLE rates AS SELECT 2 AS rate;
        SELECT late_arrival.track('sales', 'day')""")
    for name, (kind, query) in MODELS.items():
        db.sql(f"CREATE {kind} {name} AS {query}")
    db.sql(f"CREATE VIEW priced AS {PRICED}")
    for name in ("daily", "again"):
        db.sql("SELECT late_arrival.create_mart(%s, %s, every => %s)", [name, QUERY, every])


def test_swaps_at_once_beside_the_worker(cluster: Cluster, db: Database) -> None:
    set_up(db, every="0")

    def build(name: str) -> None:
        with db.connect() as connection:
            connection.execute("INSERT INTO sales VALUES ('2024-03-12', 1, 1)")
            kind, query = MODELS[name]
            rebuild(connection, kind, name, query)

    with ThreadPoolExecutor(len(MODELS)) as pool, db.connect() as connection:
        for _ in range(10):
            list(pool.map(build, MODELS))
            rebuild(connection, "VIEW", "priced", PRICED)
    for mart in ("daily", "again"):
        db.wait_for(f"SELECT total FROM {mart}", 2 * 41)
    assert db.sql("SELECT message FROM late_arrival.alerts") == []
    assert db.sql("SELECT run_id FROM late_arrival.runs WHERE method = 'rebuild' OFFSET 2") == []
    assert "deadlock detected" not in cluster.log()


def test_a_dump_made_while_a_view_is_away(cluster: Cluster, db: Database) -> None:
    set_up(db, every=None)
    with db.connect() as connection:
        rebuild(connection, "VIEW", "stg_sales", "SELECT * FROM sales")
    copy = cluster.create_database("copy", extension=False)
    copy.psql(db.run("pg_dump"))

    copy.sql("INSERT INTO sales VALUES ('2024-03-12', 1, 10); SELECT late_arrival.reconcile()")
    assert copy.value("SELECT total FROM daily") == 22
    with copy.connect() as connection:
        rebuild(connection, "VIEW", "stg_rates", "SELECT * FROM rates")
        assert copy.sql("SELECT FROM late_arrival.pending") == []
        rebuild(connection, "VIEW", "priced", PRICED.replace("* rate", "* rate * 10"))
    copy.sql("SELECT late_arrival.reconcile()")
    assert copy.value("SELECT total FROM daily") == 220
    assert copy.sql("SELECT message FROM late_arrival.alerts") == []
