"""What tracking costs a writer: the same write to a tracked and a plain table, with no index."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import sales
from bench.measure import Bench, Result, Workload, timed
from bench.peers import Ivm, Timescale
from cluster import Database

COPY_ROWS = 1_000_000
TRANSACTIONS_PER_CLIENT = 20_000


def lag_of_rows(late_percent: int) -> str:
    """An expression over the row number i, by which late rows are evenly spread over 30 dates."""
    return (
        f"CASE WHEN i * {late_percent} % 100 < {late_percent}"
        f" THEN {sales.LATE_AFTER + 1} + i / 100 % 30 ELSE 0 END"
    )


def timed_copy(db: Database, table: str, *, file: Path) -> float:
    with db.connect() as connection:
        connection.execute("SET work_mem = '4MB'")
        return timed(connection, f"COPY {table} FROM '{file}'")


def copy(bench: Bench, *, late_percent: int, target: float) -> Result:
    count, lag = bench.scaled(COPY_ROWS), lag_of_rows(late_percent)
    file = bench.db.host / "sales.copy"
    bench.db.sql(f"COPY ({sales.rows(1, count, days_ago=lag, lag=lag)}) TO '{file}'")
    write = partial(timed_copy, file=file)
    return _against_plain(bench, f"COPY of {count:,} rows, {late_percent}% late", write, target)


def one_row(bench: Bench, *, lag: int, clients: int, target: float) -> Result:
    """Transactions of one prepared INSERT each, sent by pgbench."""
    each = bench.scaled(TRANSACTIONS_PER_CLIENT)

    def write(db: Database, table: str) -> float:
        # pg_ivm gets a tenth as many, since it slows down as the versions of its rows pile up.
        is_ivm = any(isinstance(peer, Ivm) and peer.db == db for peer in bench.peers)
        sent = max(each // 10, 1) if is_ivm else each
        output = db.run(
            "pgbench",
            "--no-vacuum",
            "--protocol=prepared",
            f"--client={clients}",
            f"--jobs={clients}",
            f"--transactions={sent}",
            "--file=-",
            stdin=f"\\set id random(1, 1000000000)\n\\set store random(1, {sales.STORES})\n"
            f"INSERT INTO {table}"
            f" VALUES (:id, {sales.TODAY} - {lag}, :store, 19.99, {sales.TODAY});\n",
        )
        [per_second] = re.findall(r"^tps = ([\d.]+)", output, re.MULTILINE)
        return clients * each / float(per_second)

    description = f"{clients} x {each:,} one-row transactions, with a lag of {lag} days"
    return _against_plain(bench, description, write, target, to_beat=Timescale.extension)


def _against_plain(
    bench: Bench,
    description: str,
    write: Callable[[Database, str], float],
    target: float,
    to_beat: str | None = None,
) -> Result:
    """`to_beat` names a peer that late_arrival should be no slower than."""
    db, mart = bench.db, sales.Mart("tracked")
    # Autovacuum would otherwise work on one contender's rows during another's turn.
    create = f"CREATE TABLE {{}} ({sales.COLUMNS}) WITH (autovacuum_enabled = off)"
    db.sql(f"{create.format('tracked')}; {create.format('plain')}")
    sales.track(db, "tracked")
    mart.create(db)

    def sample(on: Database, table: str, refresh: list[str]) -> float:
        # A continuous aggregate notices only the writes that fall before a row that it has seen.
        seed = f"INSERT INTO {table} {sales.rows(0, 1, '0', '0')}"
        for statement in (f"TRUNCATE {table}", seed, *refresh, "CHECKPOINT"):
            on.sql(statement)
        return write(on, table)

    contenders = {
        "late_arrival": partial(sample, db, "tracked", [mart.reconcile]),
        "plain": partial(sample, db, "plain", []),
    }
    for peer in bench.keyless_peers:
        peer.db.sql(create.format("tracked"))
        peer.adopt("tracked", "sold_on")
        peer.create(mart)
        contenders[peer.extension] = partial(sample, peer.db, "tracked", peer.refresh(mart))
    seconds = bench.race(contenders)

    for peer in bench.keyless_peers:
        peer.drop(mart)
        peer.db.sql("DROP TABLE tracked")
    db.sql(mart.reconcile)
    mart.verify(db)
    mart.drop(db)
    sales.untrack(db, "tracked")
    db.sql("DROP TABLE tracked, plain")
    figures = [seconds.ratio("late_arrival", "plain", target)]
    figures += [seconds.ratio(peer.extension, "plain") for peer in bench.keyless_peers]
    if to_beat and to_beat in seconds:
        figures.append(seconds.ratio("late_arrival", to_beat, 1.0))
    return Result(description, seconds, figures)


WORKLOADS: dict[str, Workload] = {
    "copy-on-time": partial(copy, late_percent=0, target=1.10),
    "copy-late": partial(copy, late_percent=2, target=1.15),
    "row-on-time-1": partial(one_row, lag=0, clients=1, target=1.5),
    "row-on-time-2": partial(one_row, lag=0, clients=2, target=2.0),
    "row-late-1": partial(one_row, lag=7, clients=1, target=1.5),
    "row-late-2": partial(one_row, lag=7, clients=2, target=2.0),
}
