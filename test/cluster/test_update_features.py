"""Everything that version 0.1.0 did not store works after an update from it, and survives a dump.

Each feature is a generator. Up to its `yield` it uses the updated database. The `yield` gives it
the database restored from a dump of that one, where it checks that the feature still works. They
run in the order in which they are written, and share the tables of test/releases/0.1.0/fill.sql.

A new table or column fails the test until a feature here stores a value in it.
"""

from datetime import date, timedelta

import pytest
from psycopg import errors

import shop
from released import UPDATE, filled_database

# Columns that no feature leaves a value in.
NEVER_FILLED = {
    "attempt.began_at",  # set only while a worker is in the middle of a job
}
# New tables that a dump leaves out.
NOT_DUMPED = {
    "attempt",  # about the processes of one server
    # These hold OIDs, column numbers or binary values, and are made again after a restore.
    "binding",
    "copy_request",
    "group_bucket",
    "group_layout",
}

STORED_COLUMNS = """
    SELECT relname, attname, pg_get_expr(adbin, adrelid)
    FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND attinhcount = 0
    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE relnamespace = 'late_arrival_internal'::regnamespace AND relkind = 'r'"""
DUMPED_TABLES = """
    SELECT relname FROM pg_extension JOIN pg_class c ON c.oid = ANY (extconfig)
    WHERE extname = 'late_arrival'"""
DUMPED_OR_SHOWN = """
    SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class c, pg_extension
    WHERE extname = 'late_arrival'
      AND (c.oid = ANY (extconfig)
           OR (relnamespace, relkind) IN (('late_arrival'::regnamespace, 'v'),
                                          ('public'::regnamespace, 'r')))"""
# log_cnt is a sequence's own bookkeeping for the write-ahead log.
WHOLE_ROW = "to_jsonb(r) - 'log_cnt'"
COMPARED = {
    # A restored mart is paused until the first run. A broken one gives a vaguer reason, since the
    # exact one was in its binding.
    "late_arrival.marts": """to_jsonb(r) - 'state'
                             - CASE WHEN mart = 'costs'::regclass THEN 'last_error' ELSE '' END""",
    # These two values grow with the clock.
    "late_arrival.metrics": """to_jsonb(r) - CASE WHEN name IN ('seconds_since_write',
                               'staleness_seconds') THEN 'value' ELSE '' END""",
}

FEATURES = []


def feature(generator):
    FEATURES.append(generator)
    return generator


def lines(db, query):
    """The rows of the last statement, sorted, with their values as psql prints them."""
    *steps, last = query.split(";")
    for step in steps:
        db.sql(step)
    with db.connect() as connection:
        result = connection.execute(last).pgresult
        return sorted(
            "|".join((result.get_value(row, n) or b"").decode() for n in range(result.nfields))
            for row in range(result.ntuples)
        )


@feature
def causes_of_old_runs(db):
    """The release of 4 in fill.sql gets its impact, although 0.1.0 stored none for the date."""
    stored = """SELECT DISTINCT c.is_restatement, c.impact
                FROM late_arrival_internal.cause c JOIN runs USING (run_id)
                WHERE reason = 'till 4 was offline' AND action = 'release'"""
    assert lines(db, stored) == ['t|{"n": 1, "revenue": 4.00}']
    incomplete = (
        "SELECT FROM late_arrival_internal.cause WHERE num_nulls(is_restatement, impact) > 0"
    )
    assert db.sql(incomplete) == []
    db = yield
    assert lines(db, stored) == ['t|{"n": 1, "revenue": 4.00}']


@feature
def revisions(db):
    """The claims are 11, 80 and 5. What was done to them before the update left no revision."""
    known_then = """SELECT so_far FROM nowcast('claims', '2024-03-13', 'amount')
                    WHERE business_date = '2024-03-12'"""
    assert db.sql("TABLE late_arrival_internal.revision") == []
    assert db.value(known_then) == 96
    db.sql("UPDATE claims SET amount = 100 WHERE amount = 80; DELETE FROM claims WHERE amount = 5")
    assert db.value(known_then) == 96
    db = yield
    db.sql("UPDATE claims SET amount = 120 WHERE amount = 100")
    assert db.value(known_then) == 96
    assert db.value("SELECT sum(amount) FROM claims") == 131


@feature
def evidence(db):
    changed = """SELECT old_row ->> 'amount', new_row ->> 'amount'
                 FROM changed_rows('daily', '2024-02-11', '2024-02-11')"""
    db.sql("SELECT reconcile('daily')")
    db.sql("INSERT INTO sales VALUES ('2024-02-11', 1, 2)")
    db.sql("UPDATE sales SET amount = 3 WHERE sold_on = '2024-02-11'")
    assert lines(db, f"SELECT reconcile('daily'); {changed}") == ["2.00|3.00", "|2.00"]
    db = yield
    db.sql("INSERT INTO sales VALUES ('2024-02-11', 1, 9)")
    assert lines(db, f"SELECT reconcile('daily'); {changed}") == ["2.00|3.00", "|2.00", "|9.00"]


@feature
def decisions_of_an_approver(db):
    """10 February has held 20 since before the update, and 11 February holds 3."""
    booked = """SELECT business_date, post_on, impact -> 'revenue' FROM adjustments
                WHERE mart = 'daily'::regclass"""
    db.sql("""GRANT SELECT ON daily TO analyst, controller;
              INSERT INTO sales VALUES ('2024-02-12', 1, 7);
              SELECT set_approvers('daily', '{controller}')""")
    controller = db.as_user("controller")
    controller.sql("SELECT waive('daily', '2024-02-10', '2024-02-10', 'too small')")
    controller.sql(
        "SELECT carry_forward('daily', '2024-02-11', '2024-02-11', '2024-03-12', 'next')"
    )
    controller.sql("SELECT waive('daily', '2024-02-12', '2024-02-12', 'by mistake')")
    controller.sql("SELECT release('daily', '2024-02-12', '2024-02-12', 'after all')")
    decided = ["2024-02-10||20.00", "2024-02-11|2024-03-12|3.00"]
    decided += ["2024-02-12||-7.00", "2024-02-12||7.00"]
    assert lines(db, booked) == decided
    assert db.sql("SELECT FROM held WHERE mart = 'daily'::regclass") == []
    run = "SELECT session_by, details #> '{impact,revenue}' FROM runs WHERE reason = 'too small'"
    assert db.sql(run) == [("controller", 20)]
    reported = "SELECT sum(revenue) FROM reported(NULL::daily) WHERE sold_on = '2024-03-12'"
    assert db.value(reported) == 163

    db = yield
    # On the decided dates, only the sale that came after the restore is held.
    held = """SELECT business_date, impact -> 'revenue' FROM held
              WHERE mart = 'daily'::regclass AND business_date <= '2024-02-12'"""
    assert lines(db, held) == ["2024-02-11|9.00"]
    release = "SELECT release('daily', '2024-02-10', '2024-02-10', 'restated')"
    with pytest.raises(errors.InsufficientPrivilege):
        db.as_user("analyst").sql(release)
    db.as_user("controller").sql(release)
    assert lines(db, booked) == ["2024-02-10||-20.00", *decided]
    assert db.value("SELECT revenue FROM daily WHERE sold_on = '2024-02-10'") == 100


@feature
def reopened_ranges(db):
    """20 February is closed in one mart, and past the horizon in the other."""

    def sell_on_two_days(db, amount):
        db.sql(f"INSERT INTO sales VALUES ('2024-02-20', 1, {amount}), ('2024-02-21', 1, {amount})")
        db.sql("SELECT reconcile('daily'), reconcile('aged')")
        return lines(
            db,
            """SELECT * FROM (SELECT sold_on, revenue FROM daily UNION ALL TABLE aged) both_marts
               WHERE sold_on BETWEEN '2024-02-20' AND '2024-02-21'""",
        )

    db.as_user("controller").sql("SELECT reopen('daily', '2024-02-20', 'recount', '2024-02-20')")
    # Dates that were past the old horizon stay final under a longer one.
    db.sql("""SELECT create_mart('aged', query, every => NULL, horizon => 36500)
              FROM marts WHERE mart = 'aged'::regclass""")
    db.sql("SELECT reopen('aged', '2024-02-20', 'recount', '2024-02-20')")
    assert sell_on_two_days(db, 1) == ["2024-02-20|1.00", "2024-02-20|1.00"]
    db = yield
    assert sell_on_two_days(db, 2) == ["2024-02-20|2.00", "2024-02-20|3.00"]


@feature
def archiving(db):
    """With the audit rows gone, the past state can only come from the baseline."""
    db.sql("SELECT reconcile('by_tier')")
    assert db.value("SELECT archive_audit('by_tier', now(), 'archived')") == 2
    run = db.value("SELECT run_id FROM runs WHERE action = 'archive'")
    past = f"SELECT tier, revenue FROM as_of_run(NULL::by_tier, {run})"
    figures = ["Unknown|40", "bronze|10", "platinum|20"]
    assert db.sql("SELECT FROM audit WHERE mart = 'by_tier'::regclass") == []
    assert lines(db, past) == figures
    db = yield
    db.sql("UPDATE orders SET amount = 0; SELECT reconcile('by_tier')")
    assert lines(db, past) == figures


@feature
def control_totals(db):
    """Store 2 has no total, and the total of store 1 is wrong on a date that is then closed."""
    alerts = "SELECT kind, business_date FROM alerts WHERE relation = 'by_store'::regclass"
    db.sql("""
        SELECT create_mart('by_store', every => NULL, query =>
          'SELECT sold_on, store, sum(amount) AS revenue FROM sales GROUP BY 1, 2');
        SELECT expect('by_store', '2024-03-12', '{"revenue": 1}', '{"store": 1}');
        SELECT close_period('by_store', '2024-03-12', force => true)""")
    assert db.value("SELECT max(rows_outside) FROM late_arrival_internal.checked_total") == 1
    assert lines(db, alerts) == ["control_total|2024-03-12"]
    db = yield
    # The mart has run again, and remembers that it has raised this alert.
    assert lines(db, alerts) == ["control_total|2024-03-12"]


@feature
def period_and_timeout(db):
    """Only `period` says that 1 March stands for a month, which a close on the 15th leaves open."""
    db.sql("""
        CREATE TABLE budgets AS SELECT date '2024-03-01' AS month, 1 AS amount;
        SELECT track('budgets', 'month');
        SELECT create_mart('budgeted', 'SELECT month, sum(amount) AS total FROM budgets GROUP BY 1',
          every => NULL, period => '1 month', timeout => '5 min',
          closed_through => '2024-03-15')""")
    add = "INSERT INTO budgets VALUES ('2024-03-01', 1); SELECT reconcile('budgeted');"
    shown = "SELECT total, timeout FROM budgeted, marts WHERE mart = 'budgeted'::regclass"
    assert db.sql(add + shown) == [(2, timedelta(minutes=5))]
    db = yield
    assert db.sql(add + shown) == [(3, timedelta(minutes=5))]


@feature
def encoded_dates(db):
    db.sql("""
        CREATE TABLE readings (day integer, amount integer);
        SELECT track('readings', 'day', date_encoding => 'julian');
        SELECT create_mart('read', 'SELECT day, sum(amount) AS total FROM readings GROUP BY 1',
                           every => NULL)""")

    def add_a_reading(db):
        db.sql("INSERT INTO readings VALUES (2460382, 5)")
        assert shop.pending(db, "read") == ["2024-03-12"]
        return db.value("SELECT reconcile('read'); SELECT total FROM read")

    assert add_a_reading(db) == 5
    db = yield
    assert add_a_reading(db) == 10


@feature
def recent_days(db):
    """A mart that uses current_date stores the day of its last run."""
    db.sql("""
        CREATE TABLE calls AS SELECT current_date - age AS day FROM unnest('{1,40}'::int[]) age;
        SELECT track('calls', 'day');
        SELECT create_mart('recent', every => NULL, query =>
          'SELECT day, count(*) AS n FROM calls WHERE day > current_date - 30 GROUP BY 1')""")
    assert db.value("SELECT count(*) FROM recent") == 1
    db = yield
    db.sql("INSERT INTO calls SELECT day FROM calls")
    assert db.value("SELECT reconcile('recent'); SELECT n FROM recent") == 2


@feature
def tracking_by_another_role(db):
    """A role that tracked someone else's table may change the settings again."""
    db.sql("CREATE TABLE leads (day date); GRANT SELECT, TRIGGER ON leads TO analyst, controller")
    track = "SELECT track('leads', 'day', expect_every => %s)"
    shown = "SELECT expect_every FROM sources WHERE source = 'leads'::regclass"
    db.as_user("analyst").sql(track, ["1 day"])
    assert db.value(shown) == timedelta(days=1)
    db = yield
    with pytest.raises(errors.InsufficientPrivilege):
        db.as_user("controller").sql(track, ["2 days"])
    db.as_user("analyst").sql(track, ["1 millisecond"])
    db.sql("SELECT reconcile()")
    assert [table for table, _ in shop.alerts(db, "silent")] == ["leads"]


@feature
def models(db):
    db.sql("""CREATE TABLE built (day date);
              SELECT register_model('built', 'shop')""")
    assert lines(db, "SELECT model, project FROM models") == ["built|shop"]
    db = yield
    assert lines(db, "DROP TABLE built; TABLE models") == []


@feature
def stand_in_for_a_dropped_view(db):
    """Replacing the lower view drops the upper one. The mart goes on until that is made again."""
    upper = "CREATE VIEW doubled AS SELECT day, amount * {} AS amount FROM staged"
    db.sql(f"""
        CREATE TABLE tips AS SELECT date '2024-03-12' AS day, 1 AS amount;
        SELECT track('tips', 'day');
        CREATE VIEW staged AS TABLE tips;
        {upper.format(2)};
        SELECT create_mart('tipped', 'SELECT day, sum(amount) AS total FROM doubled GROUP BY 1',
                           every => NULL);
        ALTER VIEW staged RENAME TO replaced;
        CREATE VIEW staged AS TABLE tips;
        DROP VIEW replaced CASCADE""")
    add = "INSERT INTO tips VALUES ('2024-03-12', 1); SELECT reconcile('tipped');"
    assert db.value(add + "SELECT total FROM tipped") == 4
    db = yield
    assert db.value(add + "SELECT total FROM tipped") == 6
    db.sql(upper.format(10))
    assert db.value(add + "SELECT total FROM tipped") == 40


@feature
def query_as_it_was_given(db):
    """The server's own text of the query leaves out the cast, which the new type needs."""
    db.sql("""
        CREATE TABLE logins AS SELECT date '2024-03-12' AS seen;
        SELECT track('logins', 'seen');
        SELECT create_mart('logged', every => NULL, query =>
          'SELECT seen::date AS day, count(*) AS n FROM logins GROUP BY 1')""")
    db = yield
    db.sql("ALTER TABLE logins ALTER seen TYPE timestamp")
    db.sql("INSERT INTO logins VALUES ('2024-03-12 10:00')")
    assert lines(db, "SELECT reconcile('logged'); TABLE logged") == ["2024-03-12|2"]


@feature
def mart_that_cannot_be_bound(db):
    """A view is replaced by one that lacks the mart's column. A better one mends the mart."""
    replace = "DROP VIEW priced CASCADE; CREATE VIEW priced AS SELECT day, 3 AS {} FROM calls"
    state = "SELECT state FROM marts WHERE mart = 'costs'::regclass"
    db.sql("""
        CREATE VIEW priced AS SELECT day, 1 AS price FROM calls;
        SELECT create_mart('costs', 'SELECT day, max(price) FROM priced GROUP BY 1',
                           every => NULL)""")
    db.sql(replace.format("cost"))
    assert db.value(state) == "broken"
    db = yield
    assert db.value(state) == "broken"
    db.sql(replace.format("price"))
    assert db.value("SELECT reconcile('costs'); SELECT DISTINCT max FROM costs") == 3


@feature
def inclusive_ends(db):
    merge = """TRUNCATE plan_news; INSERT INTO plan_news VALUES {};
               SELECT merge_dimension('plans', 'plan_news');
               SELECT until FROM plans WHERE name = '{}'"""
    db.sql("""
        CREATE TABLE plans (key serial, id int, name text, is_inferred bool,
                            since date, until date);
        CREATE TABLE plan_news (id int, name text, since date);
        SELECT track_dimension('plans', '{id}', 'key', valid_from => 'since', valid_to => 'until',
                               inclusive_end => true)""")
    news = "(1, 'a', '2024-01-01'), (1, 'b', '2024-03-01')"
    assert db.value(merge.format(news, "a")) == date(2024, 2, 29)
    db = yield
    assert db.value(merge.format("(1, 'c', '2024-04-01')", "b")) == date(2024, 3, 31)


@feature
def partial_feed_with_a_sequence(db):
    """All changes have one time, so only their positions order them."""
    pull = """TRUNCATE wal; INSERT INTO wal (id, day, fee, pos) VALUES {};
              SELECT pull('wal'); TABLE bookings"""
    db.sql("""
        CREATE TABLE wal (id int, day text, fee int, pos int, at timestamptz DEFAULT '2024-03-05');
        CREATE TABLE bookings (id int PRIMARY KEY, day date, fee int);
        SELECT create_feed('wal', 'wal', 'bookings', 'at', sequence => 'pos', nulls => 'keep',
                           date_order => 'DMY')""")
    changes = "(1, NULL, 20, 5), (1, '02/03/2024', 10, 1)"
    assert db.sql(pull.format(changes)) == [(1, date(2024, 3, 2), 20)]
    db = yield
    # Position 3 is newer than the day that was loaded, and older than the fee.
    assert db.sql(pull.format("(1, '04/03/2024', 99, 3)")) == [(1, date(2024, 3, 4), 20)]


@feature
def pending_changes(db):
    """Two marts are left behind: one by condensed marks, and one by those of the mart below it."""
    totals = (
        "SELECT (SELECT sum(n) FROM clicks_daily), revenue FROM monthly WHERE month = '2024-03-01'"
    )
    db.sql("SELECT reconcile('clicks_daily'), reconcile('monthly')")
    shop.create_mart(db, "eager", "SELECT day, max(id) FROM clicks GROUP BY 1", every=None)
    for _ in range(2):
        db.sql("""DO $$ BEGIN
                    FOR i IN 1..300 LOOP INSERT INTO clicks VALUES ('2024-01-01', i); END LOOP;
                  END $$""")
        db.sql("SELECT reconcile('eager')")
    db.sql("INSERT INTO sales VALUES ('2024-03-20', 1, 1000); SELECT reconcile('daily')")
    assert db.sql(totals) == [(500, 160)]
    db = yield
    assert db.sql(totals) == [(1100, 1160)]


def update_with_a_revised_source(cluster, db):
    """Also has the worker run a mart, and then turns it off, so that nothing changes unasked."""
    db.sql("""
        ALTER DATABASE warehouse SET search_path = public, late_arrival;
        CREATE TABLE claims (served_on date, received_on date, amount integer);
        SELECT late_arrival.track('claims', 'served_on', arrived_at => 'received_on');
        INSERT INTO claims SELECT '2024-03-12', '2024-03-13', unnest('{10,80,5,1}'::int[])""")
    cluster.restart_with_current_library()
    db.sql("UPDATE claims SET amount = 11 WHERE amount = 10; DELETE FROM claims WHERE amount = 1")
    db.sql(UPDATE)

    shop.track_sales(db, "takings")
    shop.create_mart(db, "scheduled", shop.DAILY.replace("sales", "takings"))
    db.sql("INSERT INTO takings VALUES ('2024-03-12', 1)")
    shop.wait_for_revenue(db, 1, "scheduled")
    cluster.restart({"shared_preload_libraries": ""})


def unfilled(db, columns):
    """Those of the columns that hold nothing but NULL and their default."""
    with db.connect() as connection:
        return {
            f"{table}.{column}"
            for table, column, default in columns
            if not connection.execute(
                f"""SELECT FROM late_arrival_internal.{table}
                    WHERE "{column}" IS NOT NULL
                      AND "{column}"::text IS DISTINCT FROM ({default or "NULL"})::text"""
            ).rowcount
        }


def contents(db):
    """The rows of each dumped table and sequence, the users' included, and of each view."""
    with db.connect() as connection:
        return {
            name: connection.execute(
                f"SELECT {COMPARED.get(name, WHOLE_ROW)} FROM (TABLE ONLY {name}) r ORDER BY 1"
            ).fetchall()
            for (name,) in connection.execute(DUMPED_OR_SHOWN).fetchall()
        }


def test_all_that_is_new_works_after_an_update_and_a_restore(released_cluster):
    db = filled_database(released_cluster)
    released_cluster.create_role("controller")
    old_columns = db.sql(STORED_COLUMNS)
    update_with_a_revised_source(released_cluster, db)
    in_use = [use(db) for use in FEATURES]
    for use in in_use:
        next(use)

    new_columns = set(db.sql(STORED_COLUMNS)) - set(old_columns)
    assert unfilled(db, new_columns) == NEVER_FILLED
    dumped = {table for (table,) in db.sql(DUMPED_TABLES)}
    assert {table for table, _, _ in new_columns} - dumped == NOT_DUMPED

    restored = released_cluster.create_database("restored", extension=False)
    restored.sql("ALTER DATABASE restored SET search_path = public, late_arrival")
    restored.psql(db.run("pg_dump"))
    before, after = contents(db), contents(restored)
    assert before.keys() == after.keys()
    for name, rows in before.items():
        assert after[name] == rows, name

    restored.sql("SELECT reconcile()")
    for use in in_use:
        with pytest.raises(StopIteration):
            use.send(restored)
    restored.sql("SELECT reconcile()")
    assert restored.sql("SELECT DISTINCT state, pending_dates FROM marts") == [("ok", 0)]
    assert restored.sql("SELECT v.* FROM marts, verify(mart) v") == []
    assert restored.sql("SELECT v.* FROM marts, verify_audit(mart) v") == []
