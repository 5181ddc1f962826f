"""What the background processes notice although nothing is written."""

from datetime import timedelta

from cluster import wait_until
from shop import DAILY, alerts, sell, track_sales

ROUNDS = "SELECT coalesce(sum(rounds), 0) FROM late_arrival_internal.tidied"


def wait_for_sweeps(db):
    """Wait until a whole sweep has run, which shows in the tidying of another table's marks."""
    if not db.value("SELECT to_regclass('other')"):
        track_sales(db, "other")
    for _ in range(2):
        before = db.value(ROUNDS)
        db.sql("INSERT INTO other VALUES ('2024-03-01', 1)")
        db.wait_for(f"SELECT ({ROUNDS}) > {before}")


def test_silence_is_noticed_at_its_time_without_a_sweep(make_cluster):
    db = make_cluster({"late_arrival.sweep_interval": "1d"}).create_database("shop")
    track_sales(db)
    db.sql("SELECT late_arrival.track('sales', 'sold_on', expect_every => '2 seconds')")
    assert wait_until(lambda: alerts(db, "silent"), "an alert") == [
        ("sales", 'nothing has been written to "sales" for more than 2 seconds')
    ]


def test_each_silence_raises_one_alert(make_cluster):
    cluster = make_cluster({"late_arrival.sweep_interval": 1})
    db = cluster.create_database("shop")
    track_sales(db)
    db.sql("SELECT late_arrival.track('sales', 'sold_on', expect_every => '1 second')")
    for silences in (1, 2):
        db.wait_for("SELECT count(*) FROM late_arrival.alerts", silences)
        cluster.restart()
        wait_for_sweeps(db)
        assert len(alerts(db, "silent")) == silences
        sell(db, 1)


def test_a_date_that_turns_final_with_a_wrong_total_raises_one_alert(make_cluster):
    db = make_cluster({"late_arrival.sweep_interval": 1}).create_database("shop")
    track_sales(db)
    day = db.value("SELECT (now() AT TIME ZONE 'UTC')::date") - timedelta(5)
    sell(db, 90, str(day))
    for mart, every in (("daily", "0"), ("by_hand", None)):
        db.sql(
            "SELECT late_arrival.create_mart(%s, %s, every => %s, horizon => 30)",
            [mart, DAILY, every],
        )
        db.sql("""SELECT late_arrival.expect(%s, %s, '{"revenue": 100}')""", [mart, day])
    db.sql("SELECT late_arrival.reconcile()")
    wait_for_sweeps(db)
    assert alerts(db, "control_total") == []

    # Shortening the horizon here makes the date final as time would: without a mark or a run.
    db.sql("UPDATE late_arrival_internal.policy SET horizon = 3")
    db.wait_for("SELECT count(*) FROM late_arrival.alerts", 2)
    wait_for_sweeps(db)
    db.sql("SELECT late_arrival.reconcile()")
    assert alerts(db, "control_total") == [
        (mart, f'{day} in mart "{mart}" is final, but does not match its control totals')
        for mart in ("by_hand", "daily")
    ]
