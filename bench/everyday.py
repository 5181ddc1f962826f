"""What a small write costs on each everyday mart, beside its full query and beside the peers.

The time is that of the write and of bringing the mart up to date. Only the mart under test exists,
and each contender keeps one connection for all of that mart's cases.
"""

from contextlib import ExitStack
from functools import partial

from bench import shop, shop_marts
from bench.measure import Bench, Contender, Result, Workload, timed, timed_query
from bench.peers import CannotExpressError, Ivm, Peer
from bench.runs import Runs
from bench.shop_changes import LATE, MOVE, ORDERS, TODAY, Change, Writer
from bench.shop_marts import ShopMart
from cluster import Connection, Database

FULL_QUERY = "full query"
TARGETS = {FULL_QUERY: 0.03, Ivm.extension: 1.5}
AHEAD_OF_IVM = 10

CASES = {mart: [LATE, TODAY] for mart in shop_marts.OF_SALES} | {
    shop_marts.REGION: [LATE, TODAY, MOVE],
    shop_marts.LINES: [ORDERS],
}


def of_mart(bench: Bench, *, mart: ShopMart) -> list[Result]:
    with shop.tracked(bench) as db, ExitStack() as stack:

        def writer(on: Database) -> Writer:
            return Writer(stack.enter_context(on.connect()), shop.rows(bench))

        mart.create(db)
        db.sql(f"VACUUM ANALYZE {mart.name}")
        ours, reader = writer(db), stack.enter_context(db.connect())
        peers, refusals = {}, []
        for peer in (shop.of_peer(bench, each) for each in bench.peers):
            try:
                peer.create(mart)
            except CannotExpressError as error:
                refusals.append(f"{peer.extension} cannot express this mart: {error}")
            else:
                peer.db.sql(f"VACUUM ANALYZE {mart.name}")
                peers[peer] = writer(peer.db)

        results = []
        for change in CASES[mart]:
            result = _case(bench, mart, change, ours, reader, peers)
            result.notes.extend(refusals)
            results.append(result)

        mart.verify(db)
        mart.drop(db)
        for peer in peers:
            peer.drop(mart)
    return results


def _case(
    bench: Bench,
    mart: ShopMart,
    change: Change,
    ours: Writer,
    reader: Connection,
    peers: dict[Peer, Writer],
) -> Result:
    runs = Runs(ours.connection, mart)
    contenders: dict[str, Contender] = {
        FULL_QUERY: partial(timed_query, reader, mart.query()),
        "late_arrival": ours.contender(change, runs.timed),
    }
    taking_part = [peer for peer in peers if change.writes_a_source or peer.follows_joined_tables]
    for peer in taking_part:
        refresh = partial(timed, peers[peer].connection, *peer.refresh(mart))
        contenders[peer.extension] = peers[peer].contender(change, refresh)
    seconds = bench.race(contenders)
    for peer in taking_part:
        mart.compare_with_query(peer.db)

    others = [name for name in seconds if name != "late_arrival"]
    figures = [seconds.ratio("late_arrival", name, TARGETS.get(name)) for name in others]
    notes = [f"method: {runs.methods}"] + [
        f"{peer.extension} does not follow changes to a joined table"
        for peer in peers
        if peer not in taking_part
    ]
    return Result(change.description, seconds, figures, notes)


def summary(bench: Bench, results: list[Result]) -> list[str]:
    """For each peer, how many of the cases that it took part in were quicker with late_arrival."""
    figures = [figure for result in results for figure in result.figures]
    lines = []
    for peer in bench.peers:
        if ratios := [f.value for f in figures if f.label == f"late_arrival / {peer.extension}"]:
            ahead = sum(ratio < 1 for ratio in ratios)
            line = f"ahead of {peer.extension} in {ahead} of {len(ratios)} everyday cases"
            if isinstance(peer, Ivm) and len(ratios) == sum(map(len, CASES.values())):
                verdict = "met" if ahead >= AHEAD_OF_IVM else "MISSED"
                line += f"    target at least {AHEAD_OF_IVM}: {verdict}"
            lines.append(line)
    return lines


WORKLOADS: dict[str, Workload] = {
    f"everyday-{mart.label}": partial(of_mart, mart=mart) for mart in CASES
}
