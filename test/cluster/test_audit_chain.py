"""verify_audit finds what a superuser has changed, and finds nothing where nobody has."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

import forger
import oracle
from cluster import Connection, Database
from test_turn_of_day import RECENT, SALES, PassDays, pass_days

__all__ = ["pass_days"]

# Each entry runs in its own transaction. The tests find a run by the reason that it is given here.
QUARTER = [
    """CREATE TABLE sales (id serial PRIMARY KEY, sold_on date, store text, amount numeric(12, 2));
       INSERT INTO sales (sold_on, store, amount) VALUES
         ('2024-03-01', 'Zürich', 100), ('2024-03-01', E'tab\\t\\\\N', 50),
         ('2024-03-02', NULL, 70);
       SELECT late_arrival.track('sales', 'sold_on')""",
    """SELECT late_arrival.create_mart('daily', 'SELECT sold_on, store, sum(amount) AS revenue,
         count(*) AS n FROM sales GROUP BY 1, 2', every => NULL)""",
    """SELECT late_arrival.create_mart('total', 'SELECT sum(amount) FROM sales', every => NULL)""",
    "UPDATE sales SET amount = amount + 1",
    "SELECT late_arrival.reconcile(reason => 'prices')",
    "SELECT late_arrival.close_period('daily', '2024-03-31', 'März')",
    """INSERT INTO sales (sold_on, store, amount) VALUES
         ('2024-03-01', 'Zürich', 25), ('2024-03-02', NULL, 7), ('2024-03-03', 'Genève', 9)""",
    "SELECT late_arrival.release('daily', '2024-03-01', '2024-03-01', 'released')",
    "SELECT late_arrival.waive('daily', '2024-03-02', '2024-03-02', 'waived')",
    "SELECT late_arrival.carry_forward('daily', '2024-03-03', NULL, '2024-04-01', 'carried')",
    "INSERT INTO sales (sold_on, store, amount) VALUES ('2024-04-02', 'Zürich', 30)",
    "SELECT late_arrival.reconcile(reason => 'April')",
    "SELECT late_arrival.close_period('daily', '2024-04-01', 'last')",
]


@pytest.fixture
def quarter(db_without_worker: Database) -> Iterator[Connection]:
    with db_without_worker.connect() as connection:
        for statement in QUARTER:
            connection.execute(statement)
        assert not problems(connection)
        yield connection


def problems(
    connection: Connection, mart: str = "daily", digest: str | None = None
) -> list[tuple[int | None, str]]:
    return connection.execute(
        "SELECT * FROM late_arrival.verify_audit(%s, %s)", [mart, digest]
    ).fetchall()


def head(connection: Connection, mart: str = "daily") -> str:
    [(digest,)] = connection.execute("SELECT late_arrival.audit_digest(%s)", [mart])
    return str(digest)


def runs(connection: Connection, mart: str = "daily") -> dict[str, int]:
    """The last run for each reason, and the first fill as "fill"."""
    found = connection.execute(
        "SELECT CASE action WHEN 'fill' THEN action ELSE reason END, run_id FROM late_arrival.runs"
        " WHERE mart = %s::regclass ORDER BY 2",
        [mart],
    )
    return dict(found.fetchall())


def id_of_daily(connection: Connection) -> int:
    [(mart_id,)] = connection.execute(
        "SELECT mart_id FROM late_arrival_internal.named_mart WHERE relation = 'daily'::regclass"
    )
    return int(mart_id)


def state_after(connection: Connection, mart: str, run: int) -> Counter[str]:
    return oracle.rows_of(connection, f"SELECT * FROM late_arrival.as_of_run(NULL::{mart}, {run})")


@contextmanager
def unguarded(connection: Connection) -> Iterator[None]:
    """Lets statements change the audit's tables and "daily", and then puts the guards back."""
    guards = connection.execute("""
        SELECT tgrelid::regclass::text, tgname, CASE tgenabled WHEN 'A' THEN 'ALWAYS' ELSE '' END
        FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid
        WHERE tgname = 'append_only' AND relkind = 'r'
           OR tgname = 'late_arrival_guard' AND relname = 'daily'""").fetchall()
    for table, trigger, _ in guards:
        connection.execute(f"ALTER TABLE {table} DISABLE TRIGGER {trigger}")
    connection.execute("SET search_path = public, late_arrival_internal")
    yield
    connection.execute("RESET search_path")
    for table, trigger, when in guards:
        connection.execute(f"ALTER TABLE {table} ENABLE {when} TRIGGER {trigger}")


def tamper(connection: Connection, statement: str) -> None:
    """In the statement, {prices} stands for the id of the run with that reason."""
    text = statement.format(**runs(connection))
    with unguarded(connection):
        cursor = connection.execute(text)
        assert cursor.rowcount > 0, f"this changed nothing: {text}"


# Tampering

# Each statement, and the run that verify_audit must blame.
EDITS = [
    ("DELETE FROM restatement WHERE run_id = {prices} AND business_date = '2024-03-02'", "prices"),
    ("DELETE FROM restatement WHERE run_id = {released}", "released"),
    ("INSERT INTO restatement SELECT * FROM restatement WHERE run_id = {April}", "April"),
    # A row that changes no figure, under a run that had none.
    (
        """INSERT INTO restatement SELECT 999, {waived}, recorded_at, mart_id, business_date,
           change, grain, after, after, impact FROM restatement WHERE run_id = {released}""",
        "waived",
    ),
    (
        """UPDATE restatement SET audit_id = (SELECT min(audit_id) + max(audit_id) FROM restatement
           WHERE run_id = {prices}) - audit_id WHERE run_id = {prices}""",
        "prices",
    ),
    (
        """UPDATE restatement SET run_id = {prices} + {April} - run_id
           WHERE run_id IN ({prices}, {April})""",
        "prices",
    ),
    ("DELETE FROM run WHERE run_id = {fill}", "fill"),
    ("DELETE FROM run WHERE run_id = {März}", "März"),
    ("DELETE FROM run WHERE run_id = {last}", "last"),
    ("DELETE FROM cause WHERE run_id = {released}", "released"),
    ("INSERT INTO cause SELECT * FROM cause WHERE run_id = {released}", "released"),
    ("DELETE FROM adjustment WHERE run_id = {waived}", "waived"),
    ("INSERT INTO adjustment SELECT * FROM adjustment WHERE run_id = {carried}", "carried"),
    ("DELETE FROM baseline WHERE run_id = {fill}", "fill"),
    ("DELETE FROM chain WHERE run_id = {März}", "März"),
    ("DELETE FROM chain WHERE run_id = {last}", "last"),
    # If a run is deleted together with its link in the chain, the next run's digest fails to match.
    # The last run has no next one, so there only the stored count of runs shows the loss.
    (
        "WITH r AS (DELETE FROM run WHERE run_id = {waived})"
        " DELETE FROM chain WHERE run_id = {waived}",
        "carried",
    ),
    (
        "WITH r AS (DELETE FROM run WHERE run_id = {last}) DELETE FROM chain WHERE run_id = {last}",
        None,
    ),
]


def test_rows_that_are_removed_added_or_reordered_are_found(quarter: Connection) -> None:
    ids = runs(quarter)
    for statement, blamed in EDITS:
        with quarter.transaction(force_rollback=True):
            tamper(quarter, statement)
            assert (blamed and ids[blamed]) in dict(problems(quarter)), statement
            assert not problems(quarter, "total"), statement
    assert not problems(quarter)


OTHER_VALUE = {
    "bigint": "{0} + 1000",
    "integer": "{0} + 1000",
    "boolean": "NOT {0}",
    "text": "coalesce({0}, '') || ' '",
    "date": "coalesce({0} + 1, '2024-01-01')",
    "timestamp with time zone": "{0} + interval '1 microsecond'",
    "jsonb": "coalesce({0}, '{{{{}}}}') || jsonb_build_object('revenue', 1)",
    "bytea": "sha256({0})",
}


def test_an_edit_to_any_column_of_the_audit_is_found(quarter: Connection) -> None:
    for table, run in [
        ("run", "März"),
        ("run", "last"),
        ("restatement", "released"),
        ("cause", "released"),
        ("adjustment", "waived"),
        ("adjustment", "carried"),
        ("baseline", "fill"),
        ("chain", "released"),
        ("chain", "last"),
    ]:
        # rows_to_baseline is not hashed. It only says when to store the next baseline.
        columns = quarter.execute(
            "SELECT attname, atttypid::regtype::text FROM pg_attribute"
            " WHERE attrelid = %s::regclass AND attnum > 0 AND attname <> 'rows_to_baseline'",
            [f"late_arrival_internal.{table}"],
        )
        for column, kind in columns.fetchall():
            value = OTHER_VALUE[kind].format(column)
            statement = f"UPDATE {table} SET {column} = {value} WHERE run_id = {{{run}}}"
            with quarter.transaction(force_rollback=True):
                tamper(quarter, statement)
                assert problems(quarter), statement


def test_edits_to_the_mart_are_found_and_leave_the_close_as_signed(quarter: Connection) -> None:
    close = runs(quarter)["last"]
    signed = oracle.rows_of(quarter, "TABLE daily")
    for statement, dates in [
        ("UPDATE daily SET revenue = revenue + 0.01 WHERE store IS NULL", ["2024-03-02"]),
        ("UPDATE daily SET n = NULL WHERE store IS NULL", ["2024-03-02"]),
        ("UPDATE daily SET store = 'null' WHERE store IS NULL", ["2024-03-02"]),
        (
            "UPDATE daily SET sold_on = sold_on + 1 WHERE store IS NULL",
            ["2024-03-02", "2024-03-03"],
        ),
        # The date's total stays the same.
        ("UPDATE daily SET revenue = 177 - revenue WHERE sold_on = '2024-03-01'", ["2024-03-01"]),
        ("DELETE FROM daily WHERE sold_on = '2024-04-02'", ["2024-04-02"]),
        ("INSERT INTO daily VALUES ('2024-02-01', 'Bern', 0, 0)", ["2024-02-01"]),
    ]:
        with quarter.transaction(force_rollback=True):
            tamper(quarter, statement)
            assert [text for _, text in problems(quarter)] == [
                f"the table has other rows on {day} than the audit leads to" for day in dates
            ], statement
            assert state_after(quarter, "daily", close) == signed


@pytest.mark.parametrize("day", ["2024-03-01", "2024-04-02"], ids=["closed", "open"])
def test_an_edit_is_still_found_after_a_run_has_corrected_it(quarter: Connection, day: str) -> None:
    tamper(quarter, f"UPDATE daily SET revenue = 999 WHERE sold_on = '{day}' AND store = 'Zürich'")
    quarter.execute("INSERT INTO sales (sold_on, store, amount) VALUES (%s, 'Zürich', 1)", [day])
    quarter.execute("SELECT late_arrival.release('daily', %s, %s, 'corrected')", [day, day])
    assert not quarter.execute("SELECT FROM daily WHERE revenue = 999").fetchall()
    [(_, problem)] = problems(quarter)
    assert day in problem


def test_a_damaged_audit_cannot_be_archived_out_of_sight(quarter: Connection) -> None:
    tamper(quarter, "UPDATE restatement SET impact = '{{}}' WHERE run_id = {released}")
    with pytest.raises(psycopg.errors.DataCorrupted, match="cannot archive"):
        quarter.execute("SELECT late_arrival.archive_audit('daily', now(), 'old_audit')")


# Forging


def test_the_chain_can_be_worked_out_with_other_tools(quarter: Connection) -> None:
    links = forger.links(quarter, id_of_daily(quarter))
    assert links[max(links)][0].hex() == head(quarter)
    closes = quarter.execute("SELECT run_id, digest FROM late_arrival.closes").fetchall()
    assert len(closes) == 2
    assert closes == [(run, links[run][0].hex()) for run, _ in closes]


@pytest.mark.parametrize(
    "statements",
    [
        [
            """UPDATE restatement SET after = after || '{{"revenue": 926.00}}'
               WHERE run_id = {released}""",
            "UPDATE daily SET revenue = 926 WHERE revenue = 126",
        ],
        [
            "UPDATE baseline SET packed_rows = replace(packed_rows, '70.00', '60.00')",
            """UPDATE restatement SET before = before || '{{"revenue": 60.00}}'
               WHERE run_id = {prices} AND business_date = '2024-03-02'""",
        ],
        ["UPDATE run SET run_by = 'somebody else' WHERE run_id = {März}"],
        ["DELETE FROM adjustment WHERE run_id = {carried}"],
        [
            "DELETE FROM run WHERE run_id = {last}",
            "WITH c AS (DELETE FROM chain WHERE run_id = (SELECT max(run_id) FROM chain))"
            " UPDATE run_count SET runs = runs - 1",
        ],
    ],
    ids=["figure", "first fill", "signer", "adjustment", "last run"],
)
def test_only_a_digest_from_outside_finds_a_forged_chain(
    quarter: Connection, statements: list[str]
) -> None:
    kept_outside = head(quarter)
    for statement in statements:
        tamper(quarter, statement)
    with unguarded(quarter):
        forger.rewrite_chain(quarter, id_of_daily(quarter))
    quarter.execute("INSERT INTO sales (sold_on, amount) VALUES ('2024-04-03', 1)")
    quarter.execute("SELECT late_arrival.reconcile()")

    assert not problems(quarter)
    assert problems(quarter, digest=kept_outside) == [
        (None, "the chain does not pass through the given digest")
    ]


def test_a_forged_chain_must_still_lead_to_the_table(quarter: Connection) -> None:
    tamper(quarter, "DELETE FROM restatement WHERE run_id = {released}")
    with unguarded(quarter):
        forger.rewrite_chain(quarter, id_of_daily(quarter))
    assert problems(quarter) == [
        (None, "the table has other rows on 2024-03-01 than the audit leads to")
    ]


def test_a_digest_belongs_to_one_mart(quarter: Connection) -> None:
    assert not problems(quarter, digest=f" {head(quarter).upper()}\n")
    assert problems(quarter, digest=head(quarter, "total"))
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="invalid digest"):
        problems(quarter, digest=head(quarter)[:-1])


# What the chain survives


def restored(db: Database, directory: Path, encoding: str = "UTF8") -> Connection:
    """A connection to a copy of the database, whose settings write values in other ways."""
    db.sql(f"CREATE DATABASE copy ENCODING '{encoding}' TEMPLATE template0")
    db.sql("""ALTER DATABASE copy SET timezone = 'Asia/Kathmandu';
              ALTER DATABASE copy SET datestyle = 'ISO, DMY';
              ALTER DATABASE copy SET intervalstyle = 'sql_standard';
              ALTER DATABASE copy SET bytea_output = 'escape';
              ALTER DATABASE copy SET extra_float_digits = -3""")
    copy = Database(db.host, "copy")
    db.run("pg_dump", "--format=custom", f"--file={directory / 'dump'}")
    copy.run("pg_restore", "--exit-on-error", "--dbname=copy", directory / "dump")
    return copy.connect()


@pytest.mark.parametrize("encoding", ["UTF8", "LATIN1"])
def test_the_chain_survives_a_dump(
    db_without_worker: Database, quarter: Connection, tmp_path: Path, encoding: str
) -> None:
    digest, close = head(quarter), runs(quarter)["März"]
    reported = "SELECT * FROM late_arrival.reported(NULL::daily)"
    with restored(db_without_worker, tmp_path, encoding) as copy:
        assert head(copy) == digest
        assert not problems(copy, digest=digest)
        assert state_after(copy, "daily", close) == state_after(quarter, "daily", close)

        # What was decided stays so, and the chain goes on.
        copy.execute("SELECT late_arrival.reconcile()")
        assert not copy.execute("TABLE late_arrival.held").fetchall()
        assert oracle.rows_of(copy, reported) == oracle.rows_of(quarter, reported)
        copy.execute("SELECT late_arrival.release('daily', NULL, NULL, 'après tout')")
        assert head(copy) != digest
        assert not problems(copy, digest=digest)
        assert oracle.rows_of(copy, reported) == oracle.rows_of(copy, "TABLE daily")


def archive_before(connection: Connection, mart: str, run: int, table: str = "old_audit") -> int:
    [(count,)] = connection.execute(
        "SELECT late_arrival.archive_audit(%s, started_at, %s) FROM late_arrival.runs"
        " WHERE run_id = %s",
        [mart, table, run],
    )
    return int(count)


def test_the_chain_survives_archiving_twice(
    db_without_worker: Database, quarter: Connection, tmp_path: Path
) -> None:
    digest, ids = head(quarter), runs(quarter)
    audit = "SELECT * FROM late_arrival.audit WHERE mart = 'daily'::regclass"
    whole = oracle.rows_of(quarter, audit)
    states = {run: state_after(quarter, "daily", run) for run in ids.values()}

    for boundary, count in [("März", 3), ("März", 0), ("prices", 0), ("April", 1)]:
        assert archive_before(quarter, "daily", ids[boundary]) == count
        assert not problems(quarter, digest=digest)
        assert oracle.rows_of(quarter, f"{audit} UNION ALL TABLE old_audit") == whole
        if count == 0:
            continue
        for run, state in states.items():
            if run >= ids[boundary]:
                assert state_after(quarter, "daily", run) == state
                continue
            with pytest.raises(psycopg.errors.InvalidParameterValue, match="has been archived"):
                state_after(quarter, "daily", run)

    with restored(db_without_worker, tmp_path) as copy:
        assert not problems(copy, digest=digest)
    for statement in [
        "UPDATE baseline SET packed_rows = replace(packed_rows, '126.00', '926.00')",
        "DELETE FROM baseline",
        "UPDATE run SET reason = 'other' WHERE run_id = {prices}",
        "DELETE FROM restatement WHERE run_id = {April}",
        "UPDATE daily SET revenue = 926 WHERE revenue = 126",
    ]:
        with quarter.transaction(force_rollback=True):
            tamper(quarter, statement)
            assert problems(quarter), statement


def test_an_archive_that_exists_keeps_its_rows_and_must_fit(quarter: Connection) -> None:
    last = runs(quarter)["last"]
    quarter.execute("""
        CREATE TABLE narrow (audit_id bigint);
        CREATE TABLE "Kept" (note text DEFAULT 'moved', LIKE late_arrival.audit);
        INSERT INTO "Kept" VALUES ('older')""")
    with pytest.raises(psycopg.errors.InvalidTableDefinition, match="has no column"):
        archive_before(quarter, "daily", last, "narrow")
    assert archive_before(quarter, "daily", last, '"Kept"') == 5
    notes = quarter.execute('SELECT note, count(*) FROM "Kept" GROUP BY 1 ORDER BY 1')
    assert notes.fetchall() == [("moved", 5), ("older", 1)]
    assert not problems(quarter)


def test_a_long_history_has_further_baselines(db_without_worker: Database) -> None:
    with db_without_worker.connect() as connection:
        connection.execute("""
            CREATE TABLE sales AS
            SELECT date '2024-03-01' + i % 10 AS sold_on, i AS item, 0 AS amount
            FROM generate_series(1, 3500) i;
            SELECT late_arrival.track('sales', 'sold_on');
            SELECT late_arrival.create_mart('daily',
              'SELECT sold_on, item, sum(amount) FROM sales GROUP BY 1, 2', every => NULL)""")
        for price in range(1, 8):
            connection.execute(f"UPDATE sales SET amount = {price}")
            connection.execute(f"SELECT late_arrival.reconcile('daily', 'price{price}')")
        ids, digest = runs(connection), head(connection)
        baselines = "SELECT DISTINCT run_id FROM late_arrival_internal.baseline ORDER BY 1"
        assert connection.execute(baselines).fetchall() == [(ids["fill"],), (ids["price6"],)]

        def assert_sound(prices: range) -> None:
            assert not problems(connection, digest=digest)
            for price in prices:
                assert connection.execute(
                    "SELECT count(*), min(sum), max(sum)"
                    " FROM late_arrival.as_of_run(NULL::daily, %s)",
                    [ids[f"price{price}"]],
                ).fetchall() == [(3500, price, price)]

        assert_sound(range(5, 8))
        with connection.transaction(force_rollback=True):
            tamper(connection, "DELETE FROM baseline WHERE run_id = {price6}")
            assert ids["price6"] in dict(problems(connection))
        # The second time, the boundary is a run that has a baseline of its own.
        for price, count in [(5, 14000), (7, 7000)]:
            assert archive_before(connection, "daily", ids[f"price{price}"]) == count
            assert_sound(range(price, 8))


READINGS = """
CREATE EXTENSION citext;
CREATE TYPE mood AS ENUM ('calm', 'busy');
CREATE TYPE pair AS (n int, at timestamptz);
CREATE DOMAIN cents AS numeric(12, 2);
CREATE TABLE readings (day date, n int);
INSERT INTO readings SELECT date '2024-03-01' + i % 3, i FROM generate_series(0, 8) i;
SELECT late_arrival.track('readings', 'day');
"""
# A key, and a figure.
AWKWARD = {
    "floats": ("n % 2 * 0.1::float8", "(max(n) / 3.0)::real AS a, max(n) * 1e300::float8 / 7"),
    "not_numbers": (
        "(ARRAY['NaN', 'Infinity'])[n % 2 + 1]::numeric",
        "(ARRAY['NaN', '-Infinity', '1e308', '1e-310'])[sum(n) % 4 + 1]::float8",
    ),
    "times": (
        "to_timestamp(n % 2 * 86399.5)",
        "to_timestamp(sum(n) * 43200) AS a, max(n) * interval '1 mon -1.5 sec' AS b,"
        " time '10:00' + max(n) * interval '1 min' AS c, 'infinity'::timestamp",
    ),
    "enums": ("CASE n % 2 WHEN 0 THEN 'calm'::mood ELSE 'busy' END", "sum(n)"),
    "arrays": (
        "ARRAY[n % 2, NULL]",
        "array_agg(n / 7.0::float8 ORDER BY n) AS a, array_agg(to_timestamp(n) ORDER BY n) AS b,"
        " ROW(max(n), to_timestamp(max(n)))::pair",
    ),
    "any_case": ("(ARRAY['Bern', 'Chur'])[n % 2 + 1]::citext", "sum(n)"),
    "domains": ("(n % 2)::cents", "(sum(n) / 3.0)::cents"),
    "texts": (
        "(ARRAY[E'\\\\N\\t\\n', ''])[n % 2 + 1]::char(5)",
        "int8send(sum(n)) AS a, jsonb_build_object('n', sum(n) * 1.50) AS b, sum(n)::money AS c,"
        " int8range(0, sum(n)) AS d, md5(sum(n)::text)::uuid AS e, max(n) > 9",
    ),
}


def test_the_chain_survives_awkward_marts(db_without_worker: Database, tmp_path: Path) -> None:
    plain = "SELECT day, sum(n) FROM readings GROUP BY 1"
    marts = {
        name: (f"SELECT day, {key} AS key, {figures} AS figure FROM readings GROUP BY 1, 2", None)
        for name, (key, figures) in AWKWARD.items()
    } | {"in_parts": (plain, None), "stamped": (plain, "refreshed_at")}

    with db_without_worker.connect() as connection:
        connection.execute(READINGS)
        connection.execute("""
            CREATE TABLE in_parts (day date, sum bigint) PARTITION BY RANGE (day);
            CREATE TABLE first_part PARTITION OF in_parts
              FOR VALUES FROM (MINVALUE) TO ('2024-03-02');
            CREATE TABLE other_part PARTITION OF in_parts DEFAULT""")
        for name, (query, refreshed) in marts.items():
            connection.execute(
                "SELECT late_arrival.create_mart(%s, %s, every => NULL, refreshed_column => %s)",
                [name, query, refreshed],
            )
        connection.execute("UPDATE readings SET n = n + 2 WHERE n > 4")
        connection.execute(
            "SELECT late_arrival.close_all(%s::regclass[], '2024-03-02', 'signed')", [list(marts)]
        )
        signed = {name: oracle.rows_of(connection, f"TABLE {name}") for name in marts}
        digests = {name: head(connection, name) for name in marts}
        connection.execute("UPDATE readings SET n = n * 3 + 1; DELETE FROM readings WHERE n = 4")

        def assert_sound(where: Connection) -> None:
            for name in marts:
                assert not problems(where, name, digests[name]), name
                assert state_after(where, name, runs(where, name)["signed"]) == signed[name], name

        for name in marts:
            connection.execute("SELECT late_arrival.waive(%s, NULL, '2024-03-01', 'small')", [name])
            connection.execute("SELECT late_arrival.release(%s, NULL, NULL, 'large')", [name])
            assert oracle.rows_of(connection, f"TABLE {name}") != signed[name]
        assert_sound(connection)
        for name in marts:
            assert archive_before(connection, name, runs(connection, name)["signed"]) > 0
        assert_sound(connection)

    with restored(db_without_worker, tmp_path) as copy:
        for name in marts:
            assert not problems(copy, name, digests[name]), name
        copy.execute("""SET timezone = 'UTC'; SET intervalstyle = postgres; SET bytea_output = hex;
                        SET extra_float_digits = 1""")
        assert_sound(copy)


def test_the_chain_survives_rows_that_age_out(db: Database, pass_days: PassDays) -> None:
    db.sql(SALES)
    db.sql("SELECT late_arrival.create_mart('recent', %s, every => NULL)", [RECENT])
    db.sql("UPDATE sales SET amount = 2 WHERE sold_on IN (current_date - 29, current_date - 20)")
    db.sql("SELECT late_arrival.close_period('recent', current_date - 10, 'signed')")
    with db.connect() as connection:
        digest = head(connection, "recent")
        states = {runs(connection, "recent")["signed"]: oracle.rows_of(connection, "TABLE recent")}

    for days in (3, 12):
        pass_days(days)
        with db.connect() as connection:
            [(run, deleted)] = connection.execute(
                "SELECT run_id, deleted FROM late_arrival.reconcile('recent')"
            )
            assert deleted > 0
            states[run] = oracle.rows_of(connection, "TABLE recent")
            assert not problems(connection, "recent", digest)
            assert {run: state_after(connection, "recent", run) for run in states} == states

    with db.connect() as connection:
        assert archive_before(connection, "recent", run) == 2
        assert not problems(connection, "recent", digest)
        assert state_after(connection, "recent", run) == states[run]
