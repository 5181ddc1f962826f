"""Checks of a mart that trust nothing in the extension: plain SQL, and a replay of the audit."""

import json
from collections.abc import Iterable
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
