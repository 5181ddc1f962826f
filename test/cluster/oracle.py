"""Checks of a mart that trust nothing in the extension: plain SQL, and a replay of the audit."""

import json
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any

from cluster import Connection

Row = dict[str, Any]


def rows_of(connection: Connection, query: str) -> list[Row]:
    return [row for (row,) in connection.execute(f"SELECT to_jsonb(q) FROM ({query}) q")]


def difference(connection: Connection, expected: str, actual: str) -> list[tuple[str, str]]:
    """The rows that only one of two queries returns, under one snapshot."""
    return connection.execute(f"""
        WITH expected AS ({expected}), actual AS ({actual})
        SELECT 'missing', d::text FROM (TABLE expected EXCEPT ALL TABLE actual) d
        UNION ALL
        SELECT 'extra', d::text FROM (TABLE actual EXCEPT ALL TABLE expected) d""").fetchall()


def canonical(rows: Iterable[Row]) -> set[str]:
    return {json.dumps(row, sort_keys=True) for row in rows}


def replay_audit(connection: Connection, mart: str, first_fill: list[Row]) -> set[str]:
    """Apply a mart's audit to its first fill. Each change must start from the row as it stood."""
    rows = canonical(first_fill)
    for audit_id, grain, before, after in connection.execute(
        "SELECT audit_id, grain, before, after FROM late_arrival.audit"
        " WHERE mart = %s::regclass ORDER BY recorded_at, audit_id",
        [mart],
    ):
        assert before != after, f"audit row {audit_id} changes nothing"
        if before is not None:
            old = canonical([grain | before])
            assert old <= rows, f"audit row {audit_id} changes {old}, which {mart} did not have"
            rows -= old
        if after is not None:
            new = canonical([grain | after])
            assert not new <= rows, f"audit row {audit_id} adds {new}, which {mart} had already"
            rows |= new
    return rows


def run_and_read(connection: Connection, mart: str | None) -> tuple[list[str], list[object]]:
    """Reconcile. Give the runs' methods, and all else that they wrote, as text."""
    runs = connection.execute("SELECT * FROM late_arrival.reconcile(%s)", [mart]).fetchall()
    written: list[object] = []
    for name, run_id, _, *counts in runs:
        if run_id is None:
            continue
        written += connection.execute(
            f"""SELECT %(name)s, %(counts)s, ARRAY(SELECT m::text FROM {name} m ORDER BY 1),
                  ARRAY(SELECT (business_date, grain, change, before, after, impact)::text
                        FROM late_arrival.audit WHERE run_id = %(run)s ORDER BY audit_id),
                  ARRAY(SELECT h::text FROM late_arrival.held h
                        WHERE mart = %(name)s::text::regclass ORDER BY 1)""",
            {"name": name, "counts": counts, "run": run_id},
        )
    return [method for _, _, method, *_ in runs], written


def reconcile_both_ways(connection: Connection, mart: str | None = None) -> list[str]:
    """In an open transaction, check that a run writes what a rebuild would. Give its methods."""
    connection.execute("SAVEPOINT rebuilding; SET LOCAL late_arrival.force_rebuild = on")
    forced, expected = run_and_read(connection, mart)
    assert set(forced) <= {"rebuild", "none"}
    connection.execute("ROLLBACK TO rebuilding")
    methods, written = run_and_read(connection, mart)
    assert written == expected, f"{methods} differs from a rebuild"
    return methods


def with_held(mart: str) -> str:
    """A query for what a mart would hold if everything were released."""
    held = f"late_arrival.held WHERE mart = '{mart}'::regclass"
    return f"""
        SELECT * FROM {mart} m
        WHERE NOT EXISTS (SELECT FROM {held} AND grain || published = to_jsonb(m))
        UNION ALL
        SELECT (jsonb_populate_record(NULL::{mart}, grain || actual)).*
        FROM {held} AND actual IS NOT NULL"""


def check_closes(connection: Connection, mart: str) -> None:
    """Only a release changes a closed date, and only closed dates are held."""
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
