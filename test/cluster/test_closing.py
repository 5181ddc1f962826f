"""Random writes, closes, decisions and reopenings, against the model in books.py.

LATE_ARRIVAL_SEED is the first round's seed, and each further round takes the next number.
LATE_ARRIVAL_ROUNDS says how many there are. A failure prints the statements of its round.
"""

import os

import pytest

from cluster import Database
from tally import Tally

pytest.register_assert_rewrite("books")
from books import Books  # noqa: E402

# Fewer rounds than these need not cover everything.
USUAL_ROUNDS = 4
FIRST_SEED = int(os.environ.get("LATE_ARRIVAL_SEED", "1"))
ROUNDS = int(os.environ.get("LATE_ARRIVAL_ROUNDS", USUAL_ROUNDS))
STEPS = 40

COVERAGE = [
    *(f"update of {column}" for column in ("amount", "sold_on", "store_id", "note")),
    "delete",
    "change to a joined table",
    "close_period",
    "close_all",
    *(
        decision + way
        for decision in ("release", "waive", "carry_forward")
        for way in ("", " with a scope", " with expected_impact", " with a wrong expected_impact")
    ),
    *(f"decision in {mart}" for mart in ("daily", "monthly", "weekly")),
    "scope of NULL",
    "second decision on a row",
    "carry_forward to a final date",
    "cascade",
    "cascade to a held row",
    "reopen",
    "reopen of a range",
    "reversal by release",
    "reversal by reopen",
    "rename by ALTER TABLE",
    "rename by create_mart",
    "archive_audit",
    "archived close",
    "close read back after a change",
    "evidence of a decision",
]


def test_the_books_always_balance(
    db_without_worker: Database, capsys: pytest.CaptureFixture[str]
) -> None:
    db_without_worker.sql("CREATE ROLE accounts LOGIN; GRANT CREATE ON DATABASE test TO accounts")
    tally = Tally()
    for seed in range(FIRST_SEED, FIRST_SEED + ROUNDS):
        with db_without_worker.as_user("accounts").connect() as connection:
            connection.execute("SET jit = off")
            try:
                Books(connection, seed, tally).play(STEPS)
            except Exception as error:
                error.add_note(f"repeat with LATE_ARRIVAL_SEED={seed} LATE_ARRIVAL_ROUNDS=1")
                raise
        capsys.readouterr()
    with capsys.disabled():
        print(f"\n{ROUNDS} rounds from seed {FIRST_SEED}{tally}")
    if ROUNDS >= USUAL_ROUNDS:
        assert not tally.lacks({"steps": COVERAGE})
