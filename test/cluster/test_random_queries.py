"""Generated marts under random changes, against their queries recomputed in plain SQL.

LATE_ARRIVAL_SEED is the first round's seed, and each further round takes the next number.
LATE_ARRIVAL_ROUNDS says how many there are. A failure prints the values that repeat its round.
"""

import os
from collections.abc import Callable, Iterable

import pytest

import shortcuts
from cluster import Cluster
from random_aggregates import FEATURES, AggregateQueries
from random_queries import DateQueries
from random_rounds import Event, Queries, Round
from random_sources import Sources
from tally import Tally

# Fewer rounds than these need not cover everything.
USUAL_ROUNDS = 12
FIRST_SEED = int(os.environ.get("LATE_ARRIVAL_SEED", "1"))
ROUNDS = int(os.environ.get("LATE_ARRIVAL_ROUNDS", USUAL_ROUNDS))

EVENTS = [Round.vacuum_full, Round.crash, Round.condense, Round.condense_under_a_snapshot]
COVERAGE: dict[str, Iterable[str]] = {
    "methods": ["delta", "mixed", "rebuild"],
    "condensing": ["marks with copies"],
    "events": ["released dates"],
}
COVERAGE_OF_AGGREGATES: dict[str, Iterable[str]] = {
    "shortcuts of runs": shortcuts.ALL,
    "shortcuts of live": shortcuts.OF_LIVE,
    "failed shortcuts": ["division by zero"],
    "deltas": FEATURES,
}

Play = Callable[[Callable[[Sources], Queries], list[Event]], Tally]


@pytest.fixture
def play(make_cluster: Callable[..., Cluster], capsys: pytest.CaptureFixture[str]) -> Play:
    # Where clocks skip, dates do not sort like the moments that they equal. A merge join of the two
    # types can then lose rows, in plain SQL as in a run.
    cluster = make_cluster({"jit": "off", "enable_mergejoin": "off"}, preload=False)
    db = cluster.create_database("test")

    def play_rounds(queries: Callable[[Sources], Queries], events: list[Event]) -> Tally:
        tally = Tally()
        for seed in range(FIRST_SEED, FIRST_SEED + ROUNDS):
            try:
                Round(cluster, db, seed, tally).play(queries, [events[seed % len(events)]])
            except Exception as error:
                error.add_note(f"repeat with LATE_ARRIVAL_SEED={seed} LATE_ARRIVAL_ROUNDS=1")
                raise
        with capsys.disabled():
            print(f"\n{ROUNDS} rounds from seed {FIRST_SEED}{tally}")
        return tally

    return play_rounds


def test_generated_dates_equal_their_queries(play: Play) -> None:
    tally = play(DateQueries, EVENTS)

    # Recomputing every mart in full would pass the comparisons.
    assert tally["shortcuts of runs"]["posted to groups"] > 0
    if ROUNDS >= USUAL_ROUNDS:
        assert tally["strategies"]["whole"] < 0.4 * tally["strategies"].total()
        assert not tally.lacks(COVERAGE)


def test_generated_aggregates_equal_their_queries(play: Play) -> None:
    # The joins of the other test would multiply the rows of a bulk load.
    tally = play(AggregateQueries, [*EVENTS, Round.bulk_load])

    assert tally["shortcuts of runs"]["posted to groups"] > 0
    if ROUNDS >= USUAL_ROUNDS:
        assert not tally.lacks(COVERAGE | COVERAGE_OF_AGGREGATES)
