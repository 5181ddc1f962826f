"""A small source and its marts, for tests that are about the server and not about the query."""

from collections.abc import Iterator
from contextlib import contextmanager

from cluster import Database, wait_until

DAILY = "SELECT sold_on, sum(amount) AS revenue FROM sales GROUP BY 1"


def track_sales(db: Database, table: str = "sales") -> None:
    db.sql(f"CREATE TABLE {table} (sold_on date, amount integer)")
    db.sql("SELECT late_arrival.track(%s, 'sold_on')", [table])


def create_mart(
    db: Database, name: str = "daily", query: str = DAILY, *, every: str | None = "0"
) -> None:
    db.sql("SELECT late_arrival.create_mart(%s, %s, every => %s)", [name, query, every])


def sell(db: Database, amount: int, sold_on: str = "2024-03-01") -> None:
    db.sql("INSERT INTO sales VALUES (%s, %s)", [sold_on, amount])


def wait_for_revenue(db: Database, revenue: int, mart: str = "daily") -> None:
    db.wait_for(f"SELECT sum(revenue) FROM {mart}", revenue)


def pending(db: Database, mart: str = "daily") -> list[str]:
    query = "SELECT business_date::text FROM late_arrival.pending WHERE mart = %s::regclass"
    return sorted(day for (day,) in db.sql(query, [mart]))


def alerts(db: Database, kind: str) -> list[tuple[str, str]]:
    """The table and the message of each alert of that kind."""
    query = "SELECT relation::text, message FROM late_arrival.alerts WHERE kind = %s ORDER BY 1, 2"
    return db.sql(query, [kind])


def create_slow_mart(db: Database, name: str = "slow", *, timeout: str | None = None) -> None:
    """Create a mart over a new table `name`_sales. A run sleeps each row's amount in seconds."""
    track_sales(db, f"{name}_sales")
    db.sql(f"""CREATE FUNCTION {name}_nap(seconds int) RETURNS int IMMUTABLE LANGUAGE plpgsql
               AS 'BEGIN PERFORM pg_sleep(seconds); RETURN seconds; END'""")
    db.sql(
        "SELECT late_arrival.create_mart(%s, %s, every => '0', timeout => %s)",
        [name, slow_query(name), timeout],
    )


def slow_query(name: str = "slow") -> str:
    return f"SELECT sold_on, sum({name}_nap(amount)) AS revenue FROM {name}_sales GROUP BY 1"


def begin_slow_run(db: Database, name: str = "slow") -> int:
    """Give a slow mart an hour's work, and return the process that takes it up."""
    db.sql(f"INSERT INTO {name}_sales VALUES ('2024-03-01', 3600)")
    return wait_until(lambda: sleepers(db, name), f"a run of {name}")[0]


def sleepers(db: Database, name: str = "slow") -> list[int]:
    """The processes that are in a slow run of the mart."""
    query = """SELECT pid FROM pg_stat_activity
               WHERE datname = current_database() AND wait_event = 'PgSleep' AND query = %s"""
    return [pid for (pid,) in db.sql(query, [f'reconcile mart "{name}"'])]


@contextmanager
def runs_paused(db: Database) -> Iterator[None]:
    """Within the block, a run that has written to the mart "daily" waits before it can commit."""
    db.sql("""
        CREATE OR REPLACE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql
        SET lock_timeout = 0 AS $$
        BEGIN
          PERFORM pg_advisory_xact_lock(1);
          RETURN NULL;
        END $$;
        CREATE OR REPLACE TRIGGER pause AFTER INSERT OR UPDATE OR DELETE ON daily
        FOR EACH ROW EXECUTE FUNCTION pause()""")
    with db.connect() as holder:
        holder.execute("SELECT pg_advisory_lock(1)")
        yield


def paused_run(db: Database) -> int:
    """Wait until a run has paused, and return its process id."""
    query = """SELECT pid FROM pg_locks JOIN pg_database d ON d.oid = database
               WHERE locktype = 'advisory' AND NOT granted AND datname = current_database()"""
    [(pid,)] = wait_until(lambda: db.sql(query), "a run to pause")
    return pid
