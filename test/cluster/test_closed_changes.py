"""Changes to a mart that has closes and adjustments neither unsign a figure nor count it twice."""

from datetime import date

import psycopg
import pytest

from cluster import Database

DAILY = "SELECT sold_on, store, sum(amount) AS revenue FROM sales GROUP BY 1, 2"
REPORTED = "SELECT * FROM late_arrival.reported(NULL::daily) ORDER BY 1, 2"
CARRY = "SELECT late_arrival.carry_forward('daily', NULL, NULL, '2024-04-02', 'late')"


def create(db: Database, query: str, date_column: str = "sold_on") -> None:
    db.sql("SELECT late_arrival.create_mart('daily', %s, %s, every => NULL)", [query, date_column])


@pytest.fixture
def books(db_without_worker: Database) -> Database:
    """March is closed, and a further 25 for store 1 has arrived since."""
    db = db_without_worker
    db.sql("""
        CREATE TABLE sales (sold_on date, store int, amount int);
        INSERT INTO sales
        VALUES ('2024-03-01', 1, 100), ('2024-03-01', 2, 50), ('2024-04-02', 1, 10);
        SELECT late_arrival.track('sales', 'sold_on')""")
    create(db, DAILY)
    db.sql("SELECT late_arrival.close_period('daily', '2024-03-31')")
    db.sql("INSERT INTO sales VALUES ('2024-03-01', 1, 25)")
    return db


def test_another_date_column_needs_a_reopening(books: Database) -> None:
    query = DAILY.replace(" FROM", ", sold_on + 100 AS due_on FROM")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="date column"):
        create(books, query, "due_on")
    books.sql("SELECT late_arrival.reopen('daily', '2024-03-01', 'by due date from now on')")
    create(books, query, "due_on")
    assert books.value("SELECT sum(revenue) FROM daily") == 185


def test_a_retype_cannot_make_final_rows_trade_keys(books: Database) -> None:
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="key of a row"):
        books.sql("ALTER TABLE daily ALTER store TYPE bigint USING 3 - store")
    books.sql("ALTER TABLE daily ALTER store TYPE bigint, DROP revenue")


def test_a_refill_reverses_what_was_carried_from_a_retired_date(books: Database) -> None:
    books.sql(CARRY)
    books.sql("SELECT late_arrival.retire('sales', '2024-04-01')")
    books.sql("SELECT late_arrival.drop_mart('daily')")
    create(books, DAILY)
    assert [revenue for _, _, revenue in books.sql(REPORTED)] == [125, 50, 10]


def test_an_adjustment_goes_to_its_month_when_days_become_months(books: Database) -> None:
    books.sql(CARRY)
    create(books, DAILY.replace("sold_on", "date_trunc('month', sold_on::timestamp)::date sold_on"))
    assert books.sql(REPORTED)[2:] == [(date(2024, 4, 1), 1, 35)]


def test_the_rows_behind_a_scoped_release_outlast_the_rest_of_the_hold(books: Database) -> None:
    # No column of a sale shows whether it is in this scope.
    books.sql("""SELECT late_arrival.create_mart('by_side',
                   'SELECT sold_on, store = 1 AS is_north, sum(amount) FROM sales GROUP BY 1, 2',
                   every => NULL, closed_through => '2024-03-31')""")
    books.sql("INSERT INTO sales VALUES ('2024-03-01', 1, 7), ('2024-03-01', 2, 3)")
    books.sql(
        """SELECT late_arrival.release('by_side', NULL, NULL, 'late', '{"is_north": true}')"""
    )
    books.sql("DELETE FROM sales WHERE amount = 3")
    books.sql("SELECT late_arrival.reconcile('by_side')")
    assert books.sql("""
        SELECT sum((new_row -> 'amount')::int) - sum((old_row -> 'amount')::int), every(run_id > 0)
        FROM late_arrival.changed_rows('by_side', NULL, NULL)""") == [(7, True)]


def test_a_row_that_a_cascade_adds_has_no_unknown_count(books: Database) -> None:
    books.sql("""SELECT late_arrival.create_mart('above',
                   'SELECT sold_on, sum(revenue), count(*) FROM daily GROUP BY 1',
                   every => NULL, closed_through => '2024-03-31')""")
    # The first 5 and its row stay held above.
    for cascade in (False, True):
        books.sql("INSERT INTO sales VALUES ('2024-03-09', 1, 5)")
        books.sql(
            "SELECT late_arrival.release('daily', NULL, NULL, 'late', cascade => %s)", [cascade]
        )
    assert books.sql("SELECT sum, count FROM above WHERE sold_on = '2024-03-09'") == [(5, 0)]


def test_adopting_the_table_again_cannot_give_it_another_date_column(books: Database) -> None:
    books.sql("SELECT late_arrival.drop_mart('daily', keep_table => true)")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="date column"):
        create(books, DAILY.replace(" FROM", ", sold_on + 100 AS due_on FROM"), "due_on")


def test_a_pinned_release_leaves_what_was_waived(books: Database) -> None:
    books.sql("""
        SELECT late_arrival.waive('daily', NULL, NULL, 'a duplicate');
        INSERT INTO sales VALUES ('2024-03-01', 2, 5);
        SELECT late_arrival.release('daily', '2024-03-01', '2024-03-31', 'found',
                                    expected_impact => '{"revenue": 5}')""")
    assert [revenue for *_, revenue in books.sql(REPORTED)] == [100, 55, 10]
    assert books.sql("SELECT impact FROM late_arrival.adjustments") == [({"revenue": 25},)]
    assert books.sql("TABLE late_arrival.held") == []


def test_a_column_that_takes_a_dropped_one_s_name_shows_what_was_signed(books: Database) -> None:
    books.sql("ALTER TABLE daily DROP revenue")
    create(books, DAILY.replace("revenue", "takings"))
    books.sql("ALTER TABLE daily RENAME takings TO revenue")
    assert books.sql("""SELECT revenue FROM late_arrival.closes,
                        late_arrival.as_of_run(NULL::daily, run_id) ORDER BY 1""") == [
        (10,),
        (50,),
        (100,),
    ]
    assert books.sql("SELECT * FROM late_arrival.verify_audit('daily')") == []


def test_a_cascade_that_undoes_what_was_carried_above_raises_an_alert(books: Database) -> None:
    books.sql("""
        SELECT late_arrival.create_mart('above', every => NULL, closed_through => '2024-03-31',
          query => 'SELECT sold_on, sum(revenue) AS revenue FROM daily GROUP BY 1');
        SELECT late_arrival.release('daily', NULL, NULL, 'found');
        SELECT late_arrival.carry_forward('above', NULL, NULL, '2024-04-02', 'late');
        DELETE FROM sales WHERE amount = 25;
        SELECT late_arrival.release('daily', NULL, NULL, 'a duplicate', cascade => true)""")
    assert books.sql("SELECT impact FROM late_arrival.held") == [({"revenue": -25},)]
    alerts = "SELECT count(*) FROM late_arrival.alerts WHERE relation = 'above'::regclass"
    assert books.value(alerts) == 2
