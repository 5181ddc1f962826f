"""Several runs at once, and that no mart holds up another.

A slow run here lasts an hour, and a lock lasts until the test ends it. So what gets done meanwhile
did not wait for them, however slow the machine is.
"""

import pytest

from cluster import wait_until
from shop import (
    DAILY,
    alerts,
    begin_slow_run,
    create_mart,
    create_slow_mart,
    paused_run,
    runs_paused,
    sell,
    sleepers,
    track_sales,
    wait_for_revenue,
)

SETTINGS = {"late_arrival.sweep_interval": "1d", "late_arrival.stale_after": 1}
# No mart is stale until the test calls stop_being_patient, so that an alert, which is raised only
# once, cannot describe an earlier step of the test.
PATIENT = SETTINGS | {"late_arrival.stale_after": "1h"}
# The launcher and one more.
ONE_SLOT = {"max_worker_processes": 2, "max_logical_replication_workers": 0}
ASLEEP = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(SETTINGS)


def new_owner(cluster, db, name):
    db.sql(f"CREATE ROLE {name} LOGIN; GRANT CREATE ON SCHEMA public TO {name}")
    return cluster.database(db.name).as_user(name)


def stale_reason(db, mart):
    """Wait for the mart's alert, and return what it says that the mart waits for."""
    message = wait_until(lambda: dict(alerts(db, "stale")).get(mart), f"{mart} to be stale")
    return message.partition(" behind: it waits for ")[2]


def wait_until_behind(db, mart, seconds=3):
    db.wait_for(f"""SELECT value > {seconds} FROM late_arrival.metrics
                    WHERE name = 'staleness_seconds' AND relation = 'public.{mart}'""")


def stop_being_patient(db):
    db.sql("ALTER SYSTEM SET late_arrival.stale_after = 1")
    db.sql("SELECT pg_reload_conf()")


def test_a_slow_mart_holds_up_only_the_marts_above_it(make_cluster):
    cluster = make_cluster(PATIENT)
    db = cluster.create_database("shop")
    analyst = new_owner(cluster, db, "analyst")
    create_slow_mart(analyst)
    create_mart(analyst, "above", "SELECT sold_on, sum(revenue) AS revenue FROM slow GROUP BY 1")
    track_sales(db)
    create_mart(db)
    pid = begin_slow_run(db)
    for revenue in (1, 2, 3):
        sell(db, 1)
        wait_for_revenue(db, revenue)
    assert sleepers(db) == [pid]
    wait_until_behind(db, "slow")
    stop_being_patient(db)
    assert stale_reason(db, "slow").startswith(f"its run, which process {pid} began")
    assert stale_reason(db, "above") == 'mart "slow"'


def test_a_run_that_has_only_just_begun_is_not_taken_for_a_lock(make_cluster):
    db = make_cluster(PATIENT | {"late_arrival.max_runs": 1}).create_database("shop")
    create_slow_mart(db, "first")
    create_slow_mart(db, "second")
    begin_slow_run(db, "first")
    db.sql("INSERT INTO second_sales VALUES ('2024-03-01', 3600)")
    wait_until_behind(db, "second")
    db.sql("SELECT late_arrival.drop_mart('first')")
    [pid] = wait_until(lambda: sleepers(db, "second"), "the second run")
    stop_being_patient(db)
    assert stale_reason(db, "second").startswith(f"its run, which process {pid} began")


@pytest.mark.parametrize(
    ("lock_ends", "reason"),
    [(False, "a lock that another transaction holds"), (True, "a free worker")],
    ids=["still held", "ended"],
)
def test_a_row_lock_is_blamed_only_while_runs_meet_it(make_cluster, lock_ends, reason):
    db = make_cluster(PATIENT | {"late_arrival.max_runs": 1}).create_database("shop")
    create_slow_mart(db)
    track_sales(db)
    sell(db, 1)
    create_mart(db)
    with db.connect() as locker:
        locker.execute("BEGIN; SELECT FROM daily FOR UPDATE")
        sell(db, 1)
        wait_until_behind(db, "daily")
        if lock_ends:
            begin_slow_run(db)
            locker.execute("COMMIT")
            wait_until_behind(db, "slow", 4)
        stop_being_patient(db)
        assert stale_reason(db, "daily") == reason


def test_no_more_marts_run_at_once_than_the_setting_allows(make_cluster):
    db = make_cluster(PATIENT | {"late_arrival.max_runs": 2}).create_database("shop")
    for name in ("first", "second", "third"):
        create_slow_mart(db, name)
    begin_slow_run(db, "first")
    begin_slow_run(db, "second")
    db.sql("INSERT INTO third_sales VALUES ('2024-03-01', 3600)")
    wait_until_behind(db, "third")
    stop_being_patient(db)
    assert stale_reason(db, "third") == "a free worker"
    assert db.value(ASLEEP) == 2

    db.sql("ALTER SYSTEM SET late_arrival.max_runs = 3")
    db.sql("SELECT pg_reload_conf()")
    db.wait_for(ASLEEP, 3)


def test_one_owner_cannot_take_every_place(cluster, db):
    greedy = new_owner(cluster, db, "greedy")
    track_sales(db)
    create_mart(db)
    for number in range(5):
        create_slow_mart(greedy, f"slow{number}")
    db.sql("; ".join(f"INSERT INTO slow{n}_sales VALUES ('2024-03-01', 3600)" for n in range(5)))
    db.wait_for(ASLEEP, 3)
    sell(db, 1)
    wait_for_revenue(db, 1)
    assert db.value(ASLEEP) == 3


def test_marts_run_after_those_that_they_read(db):
    track_sales(db)
    create_mart(db)
    create_mart(db, "middle", "SELECT sold_on, sum(revenue) AS revenue FROM daily GROUP BY 1")
    create_mart(
        db,
        "gap",
        f"""SELECT sold_on, sum(s.revenue - coalesce(m.revenue, 0)) AS revenue,
                   sum(s.revenue) AS sold
            FROM ({DAILY}) s LEFT JOIN middle m USING (sold_on) GROUP BY 1""",
    )
    for sold in range(1, 11):
        # A run that began before a write may see that write all the same.
        db.wait_for("""SELECT bool_and(state = 'idle' AND state_change < now() - interval '0.2 s')
                       FROM pg_stat_activity
                       WHERE backend_type ~ '^late_arrival' AND datname = current_database()""")
        sell(db, 1)
        db.wait_for("SELECT sold FROM gap WHERE revenue = 0", sold)
    # Had it ever run before "middle", it would have shown a gap.
    gaps = "SELECT after -> 'revenue' FROM late_arrival.audit WHERE mart = 'gap'::regclass"
    assert db.sql(gaps) == [(0,)] * 10


def test_a_slow_feed_delays_no_mart_and_can_be_dropped(make_cluster):
    db = make_cluster(SETTINGS | {"late_arrival.max_runs": 1}).create_database("shop")
    track_sales(db)
    create_mart(db)
    db.sql("""
        CREATE VIEW origin AS SELECT 1 AS id, now() AS at FROM pg_sleep(3600);
        CREATE TABLE copied (id int PRIMARY KEY, at timestamptz);
        SELECT late_arrival.create_feed('copy', 'origin', 'copied', 'at', every => '1 s')""")
    db.wait_for(ASLEEP, 1)
    sell(db, 1)
    wait_for_revenue(db, 1)
    db.sql("SET statement_timeout = '30s'; SELECT late_arrival.drop_feed('copy')")
    db.wait_for(ASLEEP, 0)
    assert alerts(db, "failing") == []


def test_tidying_that_is_held_up_delays_no_mart(make_cluster):
    settings = {"late_arrival.max_runs": 1, "late_arrival.sweep_interval": 1}
    db = make_cluster(settings).create_database("shop")
    track_sales(db)
    create_mart(db)
    db.sql("""
        CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_sleep(3600); RETURN NULL; END';
        CREATE TRIGGER nap AFTER INSERT ON late_arrival_internal.arrival EXECUTE FUNCTION nap()""")
    sell(db, 1)
    db.wait_for(f"{ASLEEP} AND query = 'tidy the journal'", 1)
    sell(db, 1)
    wait_for_revenue(db, 2)


@pytest.mark.parametrize("locked", ["busy", "busy_march"], ids=["table", "partition"])
def test_locked_marts_step_aside_and_the_views_answer(db, locked):
    db.sql("""
        CREATE TABLE busy (sold_on date, amount int) PARTITION BY RANGE (sold_on);
        CREATE TABLE busy_march PARTITION OF busy FOR VALUES FROM ('2024-03-01') TO ('2024-04-01');
        SELECT late_arrival.track('busy', 'sold_on')""")
    for number in range(30):
        create_mart(db, f"m{number}", DAILY.replace("sales", "busy"), every=None)
    db.sql("""INSERT INTO busy VALUES ('2024-03-01', 7);
              SELECT late_arrival.touch('busy', '2024-03-01', '2024-03-01');
              SELECT late_arrival.expect('m0', '2024-03-01', '{"revenue": 7}')""")

    def ask(query):
        return db.sql(f"SET statement_timeout = '20s'; {query}")

    with db.connect() as locker:
        locker.execute(f"BEGIN; LOCK {locked}")
        # The marts go on the schedule only here, so that none runs before the table is locked.
        db.sql("UPDATE late_arrival_internal.mart SET every = '0'")
        track_sales(db)
        create_mart(db)
        for revenue in (1, 2, 3):
            sell(db, 1)
            wait_for_revenue(db, revenue)

        states = "SELECT state, pending_dates, count(*) FROM late_arrival.marts GROUP BY 1, 2"
        assert sorted(ask(states)) == [("ok", 0, 1), ("ok", 1, 30)]
        assert ask("SELECT count(*) FROM late_arrival.pending") == [(30,)]
        assert ask("SELECT count(*) FROM late_arrival.date_status WHERE is_pending") == [(30,)]
        totals = ask("SELECT expected, matches FROM late_arrival.control_totals")
        assert totals == [({"revenue": 7}, None)]
        metrics = ask("SELECT sum(value) FROM late_arrival.metrics WHERE name = 'pending_dates'")
        assert metrics == [(30,)]
        assert stale_reason(db, "m29") == (
            f'a lock on table "{locked}", taken by process {locker.info.backend_pid}'
        )
    db.wait_for("SELECT count(*) FROM late_arrival.pending", 0)
    wait_for_revenue(db, 7, "m29")
    assert alerts(db, "failing") == []
    stale = [mart for mart, _ in alerts(db, "stale")]
    assert len(stale) == len(set(stale))


@pytest.mark.parametrize(
    ("locked", "has_runs"),
    [("daily", True), ("late_arrival_internal.run_count", False)],
    ids=["mart", "own table"],
)
def test_metrics_wait_for_no_lock(db, locked, has_runs):
    track_sales(db)
    create_mart(db, every=None)
    sell(db, 1)
    with db.connect() as locker:
        locker.execute(f"BEGIN; LOCK {locked}")
        metrics = dict(
            db.sql("""SET statement_timeout = '20s';
                      SELECT name, value FROM late_arrival.metrics
                      WHERE relation = 'public.daily'""")
        )
    assert metrics["pending_dates"] == 1
    assert metrics["staleness_seconds"] > 0
    assert ("runs_total" in metrics) == has_runs


def test_stale_alerts_name_an_open_transaction_and_a_mart_run_by_hand(db):
    track_sales(db)
    create_mart(db)
    create_mart(db, "by_hand", every=None)
    create_mart(db, "above", "SELECT sold_on, sum(revenue) AS revenue FROM by_hand GROUP BY 1")
    create_mart(db, "hourly", every="1 hour")
    with db.connect() as holder:
        holder.execute("BEGIN; SELECT late_arrival.reconcile('daily')")
        sell(db, 1)
        assert stale_reason(db, "daily") == (
            f"process {holder.info.backend_pid}, which has run or changed the mart"
            " and has not committed"
        )
    assert stale_reason(db, "above") == 'mart "by_hand", which is run by hand only'
    assert [mart for mart, _ in alerts(db, "stale")] == ["above", "daily"]


def test_a_long_transaction_makes_no_mart_stale(make_cluster):
    settings = {"late_arrival.sweep_interval": 1, "late_arrival.stale_after": "1min"}
    db = make_cluster(settings).create_database("shop")
    track_sales(db)
    create_mart(db)
    rounds = "SELECT coalesce(sum(rounds), 0) FROM late_arrival_internal.tidied"
    with runs_paused(db):
        db.sql("""
            INSERT INTO sales VALUES ('2024-03-01', 1);
            UPDATE late_arrival_internal.journal SET first_written_at = now() - interval '1 hour'
            WHERE kind = 'late'""")
        paused_run(db)
        # The scheduler checks for stale marts before it tidies. So once another round of tidying is
        # over, that check has been made.
        track_sales(db, "other")
        before = db.value(rounds)
        db.sql("INSERT INTO other VALUES ('2024-03-01', 1)")
        db.wait_for(f"SELECT ({rounds}) > {before}")
    wait_for_revenue(db, 1)
    assert alerts(db, "stale") == []


def test_with_one_free_slot_everything_gets_its_turn(make_cluster):
    cluster = make_cluster(ONE_SLOT | {"late_arrival.sweep_interval": 1})
    databases = [cluster.create_database(name) for name in ("north", "south")]
    for db in databases:
        track_sales(db)
        create_mart(db)
        create_mart(db, "above", "SELECT sold_on, sum(revenue) AS revenue FROM daily GROUP BY 1")
        create_slow_mart(db, timeout="200ms")
        db.sql("""
            INSERT INTO slow_sales VALUES ('2024-03-01', 3600);
            CREATE TABLE origin AS SELECT 1 AS id, now() AS at;
            CREATE TABLE copied (id int PRIMARY KEY, at timestamptz);
            SELECT late_arrival.create_feed('copy', 'origin', 'copied', 'at', every => '1 s')""")
        sell(db, 5)
    for db in databases:
        wait_for_revenue(db, 5, "above")
        db.wait_for("SELECT count(*) FROM copied", 1)
        db.wait_for("SELECT sum(row_count) FROM late_arrival_internal.arrival", 1)
        db.wait_for("SELECT state FROM late_arrival.marts WHERE mart = 'slow'::regclass", "failing")


def wait_for_a_run_in_a_new_database(cluster):
    second = cluster.create_database("second")
    track_sales(second)
    create_mart(second)
    sell(second, 1)
    wait_for_revenue(second, 1)


def test_a_slow_run_in_one_database_leaves_a_slot_for_another(make_cluster):
    cluster = make_cluster(ONE_SLOT | SETTINGS | {"max_worker_processes": 3})
    first = cluster.create_database("first")
    create_slow_mart(first)
    cluster.postgres.wait_for(
        "SELECT count(*) FROM pg_stat_activity"
        " WHERE backend_type LIKE 'late_arrival%' AND datname <> 'first'",
        0,
    )
    pid = begin_slow_run(first)
    wait_for_a_run_in_a_new_database(cluster)
    assert sleepers(first) == [pid]


def test_a_worker_gives_up_its_slot_while_its_scheduler_stands_in(make_cluster):
    cluster = make_cluster(ONE_SLOT | {"max_worker_processes": 3, "late_arrival.sweep_interval": 1})
    first = cluster.create_database("first")
    create_slow_mart(first)
    track_sales(first)
    first.sql("""
        CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS $$
        BEGIN
          IF current_setting('application_name') = 'late_arrival worker' THEN
            PERFORM pg_advisory_xact_lock(1);
          END IF;
          RETURN NULL;
        END $$;
        CREATE TRIGGER gate AFTER INSERT ON late_arrival_internal.arrival
        EXECUTE FUNCTION gate()""")

    def is_worker_tidying():
        sell(first, 1)
        return first.sql("SELECT FROM pg_stat_activity WHERE wait_event = 'advisory'")

    with first.connect() as holder:
        holder.execute("SELECT pg_advisory_lock(1)")
        wait_until(is_worker_tidying, "the only worker to be held up in tidying")
        pid = begin_slow_run(first)
    process = "SELECT backend_type FROM pg_stat_activity WHERE pid = %s"
    assert first.value(process, [pid]) == "late_arrival scheduler"

    wait_for_a_run_in_a_new_database(cluster)
    assert sleepers(first) == [pid]


def test_a_new_scheduler_takes_over_a_run_under_way(db):
    create_slow_mart(db)
    track_sales(db)
    create_mart(db)
    pid = begin_slow_run(db)
    db.sql("""SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity
              WHERE backend_type = 'late_arrival scheduler' AND datname = current_database()""")
    sell(db, 1)
    wait_for_revenue(db, 1)
    assert sleepers(db) == [pid]
    assert alerts(db, "failing") == []
