"""Generated marts of joins and keys under random changes, against their queries in plain SQL.

Several tables change in one transaction, and other writers' transactions stay open across runs.
LATE_ARRIVAL_SEED and LATE_ARRIVAL_ROUNDS are as for test_random_queries.py.
"""

import os
from collections.abc import Callable
from contextlib import ExitStack
from datetime import date
from random import Random

import pytest

import shortcuts
from cluster import Cluster, Connection, Database
from random_joins import FEATURES, TABLES, JoinedTables, JoinQueries
from random_marts import Mart
from tally import Tally

USUAL_ROUNDS = 8
FIRST_SEED = int(os.environ.get("LATE_ARRIVAL_SEED", "1"))
ROUNDS = int(os.environ.get("LATE_ARRIVAL_ROUNDS", USUAL_ROUNDS))
MARTS = 14
STEPS = 12
WRITERS = 3


class Round:
    def __init__(self, db: Database, seed: int, tally: Tally, stack: ExitStack) -> None:
        self.random = Random(seed)
        self.tables = JoinedTables(self.random)
        self.tally = tally
        self.writers = [stack.enter_context(db.connect()) for _ in range(WRITERS)]
        self.connection = stack.enter_context(db.connect())
        self.connection.execute(f"CREATE SCHEMA round_{seed}")
        for connection in [*self.writers, self.connection]:
            connection.execute(f"SET search_path = round_{seed}; SET statement_timeout = '1min'")
        self.connection.execute(f"{self.tables.creation()}; SET client_min_messages = debug1")
        # Whether each writer has a transaction open, and whether that has rows without copies.
        self.open: dict[Connection, bool] = {}
        # `by_key` has the marts for which explain_mart promises a cost of "rows" or "keys".
        # `may_rebuild` has those with a pending change whose rows were not copied.
        self.by_key: set[Mart] = set()
        self.may_rebuild: set[Mart] = set()
        self.marts = [self._create(f"mart_{number}") for number in range(MARTS)]

    def play(self) -> None:
        for step in range(STEPS):
            for writer in range(WRITERS):
                self._write(writer)
            if step == STEPS // 2:
                self._close_some()
            for mart in self.marts:
                if self.random.random() < 0.3:
                    mart.check_live(self.connection)
                if self.random.random() < 0.8:
                    self._run(mart)
        for writer in list(self.open):
            self._end(writer, "COMMIT")
        for mart in self.marts:
            self._run(mart)
            mart.check_audit(self.connection)
            self.connection.execute("SELECT late_arrival.drop_mart(%s)", [mart.name])

    def _create(self, name: str) -> Mart:
        definition, follows_key = JoinQueries(self.random).mart(name)
        mart = Mart(self.connection, definition, self.tally)
        costs = self.connection.execute("SELECT cost FROM late_arrival.explain_mart(%s)", [name])
        if {cost for (cost,) in costs} <= {"rows", "keys"}:
            self.by_key.add(mart)
        if follows_key:
            self.tally.add(
                "marts that follow a key", "by key" if mart in self.by_key else "rebuilt"
            )
        return mart

    def _write(self, number: int) -> None:
        writer = self.writers[number]
        if writer not in self.open:
            if self.random.random() < 0.3:
                return
            writer.execute("BEGIN")
            self.open[writer] = self.random.random() < 0.05
            if self.open[writer]:
                writer.execute("SET LOCAL late_arrival.max_copy_size = 0")
        # Writers of one dimension wait for each other, so only the first writes to "members".
        tables = [table for table in TABLES if number == 0 or table != "members"]
        for table in self.random.sample(tables, self.random.choice([1, 1, 2, 4])):
            writer.execute(self.tables.change(table, number, WRITERS))
        if ending := self.random.choice(["COMMIT"] * 5 + ["ROLLBACK", None, None]):
            self._end(writer, ending)

    def _end(self, writer: Connection, ending: str) -> None:
        writer.execute(ending)
        if self.open.pop(writer) and ending == "COMMIT":
            self.may_rebuild.update(self.marts)

    def _close_some(self) -> None:
        for mart in self.marts:
            if mart.is_dated and self.random.random() < 0.3:
                mart.close(self.connection, date(2024, 2, 29))
                # From here on a run may rebuild the dates that are held, so allow it to.
                self.by_key.discard(mart)

    def _run(self, mart: Mart) -> None:
        with shortcuts.listening(self.connection) as report:
            method = mart.run(self.connection, both_ways=self.random.random() < 0.25)
        if mart in self.by_key - self.may_rebuild and not report.chose_rebuild:
            assert method != "rebuild", f"{mart.name} was rebuilt: {mart.query}"
            self.tally.add("runs", "without a rebuild")
        self.tally.add("runs", "rebuilt by estimate", report.chose_rebuild)
        self.may_rebuild.discard(mart)


def test_generated_joins_equal_their_queries(
    make_cluster: Callable[..., Cluster], capsys: pytest.CaptureFixture[str]
) -> None:
    db = make_cluster({"jit": "off"}, preload=False).create_database("test")
    tally = Tally()
    for seed in range(FIRST_SEED, FIRST_SEED + ROUNDS):
        try:
            with ExitStack() as stack:
                Round(db, seed, tally, stack).play()
        except Exception as error:
            error.add_note(f"repeat with LATE_ARRIVAL_SEED={seed} LATE_ARRIVAL_ROUNDS=1")
            raise
    with capsys.disabled():
        print(f"\n{ROUNDS} rounds from seed {FIRST_SEED}{tally}")

    # Rebuilding every mart would pass the comparisons.
    assert tally["runs"]["rebuilt by estimate"] < 0.1 * tally["runs"]["without a rebuild"]
    if ROUNDS >= USUAL_ROUNDS:
        marts = tally["marts that follow a key"]
        assert marts["rebuilt"] < 0.1 * marts.total()
        assert not tally.lacks(
            {
                "deltas": FEATURES,
                "shortcuts of runs": shortcuts.OF_JOINS,
                "shortcuts of live": shortcuts.OF_JOINS,
            }
        )
