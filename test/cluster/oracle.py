"""Checks of a mart that trust nothing in the extension: plain SQL, and a replay of the audit.

Rows are compared as text. Not every type has an equality, and a run must write 1.50 where the query
gives 1.50. It may only leave alone a row that has 1.5 there, since that is the same figure.

A check that takes several statements needs REPEATABLE READ, unless nobody else is writing.
"""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta

from psycopg.types.json import Jsonb

import shortcuts
from cluster import Connection

# What the checks remember: a mart's rows just after a run, and the control totals stated for it.
TABLES = """
CREATE TABLE copies (mart text, run_id bigint, contents jsonb[]);
CREATE TABLE stated (mart text, day date, scope jsonb, measure text, figure numeric,
                     PRIMARY KEY (mart, day, scope));
"""


def difference(connection: Connection, expected: str, actual: str) -> list[tuple[str, str]]:
    """The rows that only one of two queries returns, under one snapshot."""
    return connection.execute(f"""
        WITH expected AS ({expected}), actual AS ({actual})
        SELECT 'missing', d::text FROM (TABLE expected EXCEPT ALL TABLE actual) d
        UNION ALL
        SELECT 'extra', d::text FROM (TABLE actual EXCEPT ALL TABLE expected) d""").fetchall()


def rows_of(connection: Connection, query: str) -> Counter[str]:
    return Counter(row for (row,) in connection.execute(f"SELECT ROW(q.*)::text FROM ({query}) q"))


def check_published(
    connection: Connection, mart: str, query: str, earlier: Counter[str] | None = None
) -> None:
    """Just after a run, the table differs from the query by exactly what is held.

    Given the table's rows before the run, those that it wrote must have the query's decimals too.
    """
    held = connection.execute(f"""
        SELECT CASE WHEN published IS NOT NULL
                    THEN jsonb_populate_record(NULL::{mart}, grain || published)::text END,
               CASE WHEN actual IS NOT NULL
                    THEN jsonb_populate_record(NULL::{mart}, grain || actual)::text END
        FROM late_arrival.held WHERE mart = '{mart}'::regclass""").fetchall()
    held_back = _by_value(old for old, _ in held if old is not None)
    waiting = _by_value(new for _, new in held if new is not None)

    published, actual = rows_of(connection, f"TABLE {mart}"), rows_of(connection, query)
    shown, due = _by_value(published.elements()), _by_value(actual.elements())
    stale, missing = shown - due, due - shown
    assert (stale, missing) == (held_back, waiting), (
        f"{mart} differs from its query: stale {_some(stale - held_back)}, missing"
        f" {_some(missing - waiting)}, wrongly held {_some(held_back - stale | waiting - missing)}"
    )
    if earlier is not None:
        wrong = published - earlier - actual
        assert not wrong, f"{mart} was given rows that its query does not have: {_some(wrong)}"


def check_live(connection: Connection, mart: str, query: str) -> shortcuts.Report:
    with shortcuts.listening(connection) as report:
        live = rows_of(connection, f"SELECT * FROM late_arrival.live(NULL::{mart})")
    actual = rows_of(connection, query)
    if live != actual:
        complaint = (
            f"live() differs from the query of {mart}:"
            f" stale {_some(live - actual)}, missing {_some(actual - live)}"
        )
        assert _by_value(live.elements()) == _by_value(actual.elements()), complaint
        # Only a row that comes from the table may have other decimals.
        assert live - actual <= rows_of(connection, f"TABLE {mart}"), complaint
    return report


def check_audit(connection: Connection, mart: str, first_fill: Counter[str]) -> None:
    """Apply a mart's audit to its first fill. Each change must start from the row as it stood."""
    rows = first_fill.copy()
    for audit_id, change, before, after in connection.execute(
        f"""SELECT audit_id, change, jsonb_populate_record(NULL::{mart}, grain || before)::text,
                   jsonb_populate_record(NULL::{mart}, grain || after)::text
            FROM late_arrival.audit WHERE mart = '{mart}'::regclass
            ORDER BY recorded_at, audit_id"""
    ):
        if change == "update":
            assert _by_value([before]) != _by_value([after]), f"audit row {audit_id} is no change"
        if change != "insert":
            assert rows.pop(before, 0), f"audit row {audit_id} changes {before}, not in {mart}"
        if change != "delete":
            assert after not in rows, f"audit row {audit_id} adds {after}, which {mart} had already"
            rows[after] = 1
    assert rows == rows_of(connection, f"TABLE {mart}"), f"the audit does not reproduce {mart}"


def reconcile(connection: Connection, mart: str) -> tuple[list[str], shortcuts.Report]:
    """Give the methods of the runs, of the mart and of those under it, and their shortcuts."""
    with shortcuts.listening(connection) as report:
        runs = connection.execute("SELECT method FROM late_arrival.reconcile(%s)", [mart])
    return [method for (method,) in runs], report


def reconcile_both_ways(connection: Connection, mart: str) -> tuple[list[str], shortcuts.Report]:
    """Like `reconcile`, in an open transaction. Checks that it writes what a rebuild would."""
    connection.execute("SAVEPOINT rebuilding; SET LOCAL late_arrival.force_rebuild = on")
    with shortcuts.listening(connection) as reference:
        forced, expected = _run_and_read(connection, mart)
    assert set(forced) <= {"rebuild", "none"}
    assert not reference.failures, f"a rebuild of {mart} did without its groups"
    connection.execute("ROLLBACK TO rebuilding")
    with shortcuts.listening(connection) as report:
        methods, written = _run_and_read(connection, mart)
    assert written == expected, (
        f"{methods} of {mart} differs from a rebuild:"
        f" wrote {_some(written - expected)}, left out {_some(expected - written)}"
    )
    return methods, report


def _run_and_read(connection: Connection, mart: str) -> tuple[list[str], Counter[str]]:
    """Reconcile. Give the runs' methods, and all else that they wrote."""
    runs = connection.execute("SELECT * FROM late_arrival.reconcile(%s)", [mart]).fetchall()
    written: Counter[str] = Counter()
    # The method and the count of dates may differ between a delta and a rebuild.
    for name, run_id, _method, _dates, *counts in runs:
        if run_id is None:
            continue
        written[f"{name}: counts {counts}"] += 1
        rows = connection.execute(f"""
            SELECT ROW(m.*)::text FROM {name} m
            UNION ALL
            SELECT ('audit', row_number() OVER (ORDER BY audit_id), business_date, grain, change,
                    before, after, impact)::text
            FROM late_arrival.audit WHERE run_id = {run_id}
            UNION ALL
            SELECT ('held', h.*)::text FROM late_arrival.held h WHERE mart = '{name}'::regclass""")
        written.update(f"{name}: {row}" for (row,) in rows)
    return [method for _, _, method, *_ in runs], written


def state_total(
    connection: Connection,
    mart: str,
    day: date,
    scope: dict[str, int],
    measure: str,
    figure: int,
) -> None:
    connection.execute(
        "SELECT late_arrival.expect(%s, %s, %s, %s)",
        [mart, day, Jsonb({measure: figure}), Jsonb(scope)],
    )
    connection.execute(
        """INSERT INTO stated VALUES (%s, %s, %s, %s, %s) ON CONFLICT (mart, day, scope)
           DO UPDATE SET measure = excluded.measure, figure = excluded.figure""",
        [mart, day, Jsonb(scope), measure, figure],
    )


def check_totals(connection: Connection, mart: str, query: str, date_column: str) -> None:
    """Just after a run, control totals have the query's sums, and decide what is complete."""
    found = f"""
        WITH result AS MATERIALIZED (SELECT {date_column} AS day, to_jsonb(q) FROM ({query}) q),
        own AS (SELECT * FROM stated WHERE mart = '{mart}'),
        found AS (
          SELECT own.*, (SELECT coalesce(sum((to_jsonb ->> measure)::numeric), 0) FROM result
                         WHERE result.day = own.day AND to_jsonb @> scope) AS actual
          FROM own)"""
    wrong = difference(
        connection,
        f"""{found} SELECT day, scope, jsonb_build_object(measure, figure),
                           jsonb_build_object(measure, actual), actual = figure FROM found""",
        f"""SELECT business_date, scope, expected, actual, matches
            FROM late_arrival.control_totals WHERE mart = '{mart}'::regclass""",
    )
    assert not wrong, f"the control totals of {mart} differ from its query: {wrong}"

    statuses = f"late_arrival.date_status WHERE mart = '{mart}'::regclass"
    wrong = difference(
        connection,
        f"""{found} SELECT day FROM found GROUP BY day
            HAVING bool_and(actual = figure) AND NOT EXISTS (
              SELECT FROM result WHERE result.day = found.day AND NOT EXISTS (
                SELECT FROM own WHERE own.day = result.day AND to_jsonb @> own.scope))
            EXCEPT SELECT business_date FROM {statuses} AND status = 'final'""",
        f"SELECT business_date FROM {statuses} AND status = 'complete'",
    )
    assert not wrong, f"the wrong dates of {mart} are complete: {wrong}"


def check_closes(connection: Connection, mart: str) -> None:
    """For a mart of days: only a release changes a closed date, and only closed dates are held."""
    closed = date.min
    for run_id, action, first, last, changed in connection.execute(
        """SELECT run_id, action, from_date, to_date,
                  ARRAY(SELECT DISTINCT business_date FROM late_arrival.audit a
                        WHERE (a.mart, a.run_id) = (r.mart, r.run_id) AND business_date IS NOT NULL)
           FROM late_arrival.runs r WHERE mart = %s::regclass ORDER BY started_at""",
        [mart],
    ):
        if action == "close":
            closed = max(closed, last)
        elif action == "reopen":
            closed = min(closed, first - timedelta(1))
        for day in changed:
            is_released = action == "release" and first <= day <= last
            assert day > closed or is_released, f"run {run_id} changed closed {day} of {mart}"
    still_open = connection.execute(
        "SELECT * FROM late_arrival.held WHERE mart = %s::regclass AND business_date > %s",
        [mart, closed],
    ).fetchall()
    assert not still_open, f"open dates of {mart} are held: {still_open}"


def copy_mart(connection: Connection, mart: str) -> None:
    connection.execute(f"""
        INSERT INTO copies
        SELECT '{mart}', max(run_id), ARRAY(SELECT to_jsonb(m) FROM {mart} m ORDER BY 1)
        FROM late_arrival.runs WHERE mart = '{mart}'::regclass""")


def check_copies(connection: Connection, mart: str) -> None:
    wrong = connection.execute(f"""
        SELECT run_id FROM copies
        WHERE mart = '{mart}' AND contents <> ARRAY(
          SELECT to_jsonb(m) FROM late_arrival.as_of_run(NULL::{mart}, run_id) m ORDER BY 1)
    """).fetchall()
    assert not wrong, f"as_of_run differs from the copies of {mart} after runs {wrong}"


def count_condensed_marks(connection: Connection) -> int:
    """How many marks tidying has made from several others, and that still have their copies."""
    [(marks,)] = connection.execute(
        "SELECT count(*) FROM late_arrival_internal.change_log"
        " WHERE cardinality(originals) > 1 AND length(changes) > 0"
    )
    return marks


def _by_value(rows: Iterable[str]) -> Counter[str]:
    """Without the zeroes that end a number's decimals."""
    return Counter(re.sub(r"(?:(\.\d*[1-9])|\.)0+(?=[,)])", r"\1", row) for row in rows)


def _some(rows: Counter[str]) -> list[str]:
    return [row[:300] for row in sorted(rows)[:10]]
