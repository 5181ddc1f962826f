"""The audit's hash chain, worked out again with nothing but hashlib, as a forger would."""

from collections import defaultdict
from collections.abc import Iterable
from hashlib import sha256

from cluster import Connection

NOTHING = bytes(32)

# What each link of the chain hashes, in order. An entry gives a table, its column that names the
# run, and the order of its rows (None sorts them by their text). Every column of a table is hashed,
# in the table's order.
PARTS = [
    ("run", "run_id", "run_id"),
    ("restatement", "run_id", "audit_id"),
    ("cause", "run_id", None),
    ("adjustment", "run_id", "audit_id"),
    ("baseline", "stored_by", "run_id, part"),
]

AS_TEXT = {
    "boolean": "{}::int::text",
    "date": "({} - date '2000-01-01')::text",
    "timestamp with time zone": (
        "(extract(epoch FROM {} - timestamptz '2000-01-01 00:00+00') * 1000000)::bigint::text"
    ),
}


def _packed(fields: Iterable[str | None]) -> bytes:
    escaped = (
        "\\N" if field is None else field.replace("\\", "\\\\").replace("\t", "\\t")
        for field in fields
    )
    return "".join(field + "\t" for field in escaped).encode()


def _digests(
    connection: Connection, mart_id: int, table: str, run: str, order: str | None
) -> dict[int, bytes]:
    columns = connection.execute(
        "SELECT attname, atttypid::regtype::text FROM pg_attribute"
        " WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum",
        [f"late_arrival_internal.{table}"],
    )
    fields = ", ".join(AS_TEXT.get(kind, "{}::text").format(name) for name, kind in columns)
    lines: dict[int, list[bytes]] = defaultdict(list)
    for run_id, row in connection.execute(
        f"SELECT {run} AS owner, ARRAY[{fields}] FROM late_arrival_internal.{table}"
        f" WHERE mart_id = {mart_id} ORDER BY {order or 1}"
    ):
        lines[run_id].append(_packed(row))
    return {
        run_id: sha256(b"".join(own if order else sorted(own))).digest()
        for run_id, own in lines.items()
    }


def links(connection: Connection, mart_id: int) -> dict[int, tuple[bytes, bytes, bytes]]:
    """For each run: its link's digest, and those of its audit rows and of its baseline."""
    parts = [_digests(connection, mart_id, *part) for part in PARTS]
    chain = {}
    digest = NOTHING
    for run_id in sorted(parts[0]):
        own = [part.get(run_id, NOTHING) for part in parts]
        digest = sha256(digest + b"".join(own)).digest()
        chain[run_id] = (digest, own[1], own[4])
    return chain


def rewrite_chain(connection: Connection, mart_id: int) -> None:
    """Store the recomputed digests. The caller must disable the trigger on `chain` first."""
    for run_id, digests in links(connection, mart_id).items():
        connection.execute(
            "UPDATE late_arrival_internal.chain SET digest = %s, rows_digest = %s,"
            " baseline_digest = %s WHERE mart_id = %s AND run_id = %s",
            [*digests, mart_id, run_id],
        )
