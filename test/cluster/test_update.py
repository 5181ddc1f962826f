"""From a released version to this one: by ALTER EXTENSION UPDATE, and by dump and restore.

scripts/test builds the released library from git history. Where there is none, the tests that need
it skip, and the others use the dump that it made. After a change to fill.sql, write that dump again
with LATE_ARRIVAL_WRITE_DUMPS=1.
"""

import hashlib
import os
import re
from datetime import date

import pytest
from psycopg import errors

import shop
from released import CREATE_OLD, FILL, RELEASE, ROOT, UPDATE, filled_database

DUMP_HEADER = f"-- Version 0.1.0 ran fill.sql ({hashlib.sha256(FILL.encode()).hexdigest()[:16]}).\n"

OURS = "('late_arrival'::regnamespace, 'late_arrival_internal'::regnamespace)"
# Every object of the extension, by its definition and not by OID.
CATALOG = f"""
    WITH member AS (
      SELECT classid, objid FROM pg_depend
      WHERE deptype = 'e'
        AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'late_arrival')
    ), relation AS (
      SELECT * FROM pg_class WHERE relnamespace IN {OURS} AND relname !~ '^mart_[0-9]'
    )
    SELECT concat_ws(' ', pg_describe_object(classid, objid, 0),
                     obj_description(objid, classid::regclass::name)) FROM member
    UNION ALL
    SELECT concat_ws(' ', pg_get_functiondef(oid),
                     ARRAY(SELECT unnest(coalesce(proacl, acldefault('f', proowner)))::text
                           ORDER BY 1))
    FROM pg_proc WHERE pronamespace IN {OURS}
    UNION ALL
    SELECT concat_ws(' ', oid::regclass, relkind, relreplident, reloptions, pg_get_viewdef(oid),
                     pg_get_indexdef(oid), coalesce(relacl, acldefault('r', relowner)))
    FROM relation
    UNION ALL
    SELECT concat_ws(' ', attrelid::regclass, attnum, attname, format_type(atttypid, atttypmod),
                     attcollation::regcollation, attnotnull, attstorage, attcompression,
                     ARRAY(SELECT o FROM unnest(attoptions) o WHERE o LIKE 'n_distinct%'),
                     pg_get_expr(adbin, adrelid))
    FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid IN (SELECT oid FROM relation) AND attnum > 0
    UNION ALL
    SELECT concat_ws(' ', conrelid::regclass, conname, pg_get_constraintdef(oid))
    FROM pg_constraint WHERE connamespace IN {OURS}
    UNION ALL
    SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM relation)
    UNION ALL
    SELECT concat_ws(' ', evtname, evtevent, evtfoid::regproc, evtenabled, evttags)
    FROM pg_event_trigger
    UNION ALL
    SELECT concat_ws(' ', nspname, coalesce(nspacl, acldefault('n', nspowner)))
    FROM pg_namespace WHERE oid IN {OURS}
    UNION ALL
    SELECT concat_ws(' ', 'dumped', dumped::regclass, condition, extversion)
    FROM pg_extension, unnest(extconfig, extcondition) d (dumped, condition)
    WHERE extname = 'late_arrival'"""

# What users' SQL relies on. A later version may only add to the end of each list.
INTERFACE = """
    SELECT proname || ' arguments',
           ARRAY(SELECT concat_ws(' ', proargnames[n], proargtypes[n - 1]::regtype,
                                  pg_get_function_arg_default(oid, n))
                 FROM generate_series(1, pronargs) n)
    FROM pg_proc WHERE pronamespace = 'late_arrival'::regnamespace
    UNION ALL
    SELECT proname || ' result',
           ARRAY[concat_ws(' ', prorettype::regtype, proretset, provolatile)]
           || ARRAY(SELECT concat_ws(' ', name, type::regtype)
                    FROM unnest(proargnames, proallargtypes, proargmodes) a (name, type, mode)
                    WHERE mode IN ('o', 't'))
    FROM pg_proc WHERE pronamespace = 'late_arrival'::regnamespace
    UNION ALL
    SELECT relname || ' columns',
           array_agg(concat_ws(' ', attname, atttypid::regtype) ORDER BY attnum)
    FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
    WHERE relnamespace = 'late_arrival'::regnamespace GROUP BY relname"""
SETTINGS = {
    "backfill",
    "force_rebuild",
    "late_rows_retention",
    "max_late_rows",
    "max_touched",
    "sweep_interval",
}


@pytest.fixture
def cluster(make_cluster):
    """No worker, which would tidy away the kept dump's late rows once they are old."""
    made = make_cluster(preload=False)
    made.create_role("analyst")
    return made


@pytest.fixture
def old(released_cluster):
    return filled_database(released_cluster)


def assert_shows_the_same(db):
    assert db.value("SELECT count(*) FROM shown") > 50
    assert db.sql("SELECT query FROM shown WHERE rows = '{}' AND query !~ 'as_of'") == []
    # The part of strategy_reason that gives a change's cost differs from 0.1.0's, so leave it out.
    differences = """
        SELECT query, was, now
        FROM shown, unnest(rows, rows_of(query)) r (was, now), concat('"A change to .*[.]"') reason
        WHERE regexp_replace(was, reason, '') IS DISTINCT FROM regexp_replace(now, reason, '')"""
    assert db.sql(differences) == []


def assert_has_a_fresh_catalog(cluster, db):
    fresh = cluster.create_database("fresh")
    assert sorted(db.sql(CATALOG)) == sorted(fresh.sql(CATALOG))


def rows(db, query):
    return [",".join(map(str, row)) for row in db.sql(query + " ORDER BY 1, 2")]


def assert_carries_on(db, march_12=160):
    """The pending changes are applied, and every kind of state is still in force."""
    db.sql("SELECT late_arrival.reconcile()")
    assert db.sql("SELECT DISTINCT state, pending_dates FROM late_arrival.marts") == [("ok", 0)]
    assert db.sql("SELECT v.* FROM late_arrival.marts, late_arrival.verify(mart) v") == []
    assert rows(db, "SELECT month, revenue FROM monthly") == [
        "2024-01-01,5.00",  # retired
        "2024-02-01,80.00",  # closed, and 20 is held
        f"2024-03-01,{march_12}.00",
        "None,7.00",
    ]
    assert rows(db, "SELECT sold_on, revenue FROM checked WHERE sold_on > '2024-03-01'") == (
        ["2024-03-12,160.00"] if march_12 == 160 else []
    )
    assert rows(db, "SELECT ordered_on, tier, revenue FROM by_tier") == [
        "2023-07-01,bronze,10",
        "2024-02-01,Unknown,40",
        "2024-02-01,platinum,20",
    ]
    assert rows(db, "SELECT * FROM fees") == ["2024-03-01,30", "2024-03-02,61"]
    assert db.value("SELECT inserted FROM late_arrival.pull('visit_feed')") == 1
    with pytest.raises(errors.Error, match="older"):
        db.sql(
            "SELECT late_arrival.apply_snapshot('prices', 'price_list', taken_at => '2024-02-01')"
        )

    # The hash chain covers all that 0.1.0 stored. For a held date, 0.1.0 kept only the number of
    # changed rows, so changed_rows cannot show the rows themselves.
    problems = "SELECT v.* FROM late_arrival.marts, late_arrival.verify_audit(mart) v"
    assert db.sql(problems) == []
    assert db.value("SELECT bool_and(length(digest) = 64) FROM late_arrival.closes")
    assert db.sql("""SELECT class, new_row, row_count
                     FROM late_arrival.changed_rows('daily', '2024-02-10', '2024-02-10')""") == [
        ("late", None, 1)
    ]
    db.sql("SELECT late_arrival.release('daily', NULL, NULL, 'after the update')")
    assert db.sql(problems) == []
    assert (
        db.value("""SELECT causes -> 0 ->> 'kind'
                       FROM late_arrival.why_changed('daily', '2024-02-10', '2024-02-10')""")
        == "late"
    )
    assert db.value("SELECT revenue FROM daily WHERE sold_on = '2024-02-10'") == 100

    # A consumer still belongs to its role after the role is renamed.
    db.sql("ALTER ROLE analyst RENAME TO renamed")
    claimed = db.as_user("renamed").sql("SELECT late_arrival.claim_dates('sales', 'own_model')")
    assert (date(2024, 3, 12),) in claimed

    # The join keeps ignoring case, also after a swap.
    assert db.value("SELECT revenue FROM by_segment") == 150
    db.sql("""CREATE TABLE gifts_new AS TABLE gifts;
              DROP TABLE gifts CASCADE;
              ALTER TABLE gifts_new RENAME TO gifts;
              SELECT late_arrival.track('gifts', 'given_on');
              INSERT INTO gifts VALUES ('2024-03-12', 'ANN@example.com', 1);
              SELECT late_arrival.reconcile('by_segment')""")
    assert db.value("SELECT revenue FROM by_segment") == 151
    assert db.value("SELECT count(*) FROM own_status") == 8

    # The metrics count the old version's runs too.
    runs = """SELECT sum(value) = (SELECT count(*) FROM late_arrival.runs
                                   JOIN late_arrival.marts USING (mart))
              FROM late_arrival.metrics WHERE name = 'runs_total'"""
    assert db.value(runs)
    assert db.value("""
        SELECT bool_and(EXISTS (SELECT FROM late_arrival.metrics
                                WHERE name = 'seconds_since_write' AND relation::regclass = source))
        FROM late_arrival.sources""")


def test_the_released_script_is_frozen():
    script = (ROOT / "sql" / "versions" / "late_arrival--0.1.0.sql").read_bytes()
    assert (
        hashlib.sha256(script).hexdigest()
        == "e00253765a4fea04ab42949930ff799710ffe7f0e5350951f6065306bb253877"
    )


def test_nothing_that_users_sql_names_has_gone_or_moved(cluster, db):
    released = cluster.create_database("released", extension=False)
    released.sql(CREATE_OLD)
    before, now = dict(released.sql(INTERFACE)), dict(db.sql(INTERFACE))
    assert len(before) > 70
    assert {name: now.get(name, [])[: len(items)] for name, items in before.items()} == before
    assert before.keys() <= now.keys()

    # An added argument has a default, and no name is overloaded, so old calls still resolve.
    required = """SELECT proname, pronargs - pronargdefaults FROM pg_proc
                  WHERE pronamespace = 'late_arrival'::regnamespace"""
    still_required = dict(db.sql(required))
    assert len(still_required) == len(db.sql(required))
    assert all(still_required[name] <= count for name, count in released.sql(required))

    cluster.restart({"shared_preload_libraries": "late_arrival"})
    settings = db.sql("SELECT name FROM pg_settings WHERE name LIKE 'late_arrival.%'")
    assert {name.removeprefix("late_arrival.") for (name,) in settings} >= SETTINGS


def test_the_fill_leaves_rows_in_every_stored_table(old):
    tables = old.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'late_arrival_internal'")
    assert len(tables) > 30
    assert [t for (t,) in tables if not old.sql(f"SELECT FROM late_arrival_internal.{t}")] == []


def test_an_update_keeps_everything(released_cluster, old):
    released_cluster.restart_with_current_library()
    assert_has_version(old, "0.1.0")
    old.sql(UPDATE)
    assert_shows_the_same(old)
    assert_has_a_fresh_catalog(released_cluster, old)
    assert_carries_on(old)


def test_history_from_before_the_update_is_proved_and_can_be_archived(released_cluster, old):
    released_cluster.restart_with_current_library()
    old.sql(UPDATE)
    states = """
        SELECT run_id, started_at,
               ARRAY(SELECT r::text FROM late_arrival.as_of_run(NULL::daily, run_id) r ORDER BY 1)
        FROM late_arrival.runs
        WHERE mart = 'daily'::regclass AND run_id BETWEEN %s AND %s ORDER BY 1"""
    before = old.sql(states, [0, 10**9])
    old.sql("ALTER TABLE daily RENAME revenue TO takings; SELECT late_arrival.reconcile()")
    assert old.sql(states, [0, before[-1][0]]) == before

    with old.connect(autocommit=False) as forger:
        forger.execute("""ALTER TABLE late_arrival_internal.restatement DISABLE TRIGGER append_only;
                          UPDATE late_arrival_internal.restatement SET impact = '{}'""")
        found = forger.execute("SELECT min(run_id) FROM late_arrival.verify_audit('daily')")
        assert found.fetchone()[0] <= before[-1][0]
        forger.rollback()

    kept_from, boundary, _ = before[-2]
    impact = "SELECT sum(net) FROM late_arrival.restatement_impact WHERE mart = 'daily'::regclass"
    restated = old.value(impact)
    assert old.value("SELECT late_arrival.archive_audit('daily', %s, 'old')", [boundary]) > 0
    assert old.sql(states, [kept_from, before[-1][0]]) == before[-2:]
    assert old.value(impact) == restated
    assert old.sql("SELECT * FROM late_arrival.verify_audit('daily')") == []


def test_functions_that_call_the_old_declarations_go_on_working(cluster):
    db = cluster.create_database("warehouse", extension=False)
    db.sql(f"""
        {CREATE_OLD};
        CREATE FUNCTION finish(m regclass) RETURNS void LANGUAGE sql BEGIN ATOMIC
          SELECT late_arrival.release(m, NULL, NULL, 'found');
          SELECT late_arrival.reopen(m, '2024-01-01', 'recount');
          SELECT late_arrival.drop_mart(m, true);
        END""")
    db.sql(UPDATE)
    shop.track_sales(db)
    shop.create_mart(db)
    db.sql("SELECT late_arrival.close_period('daily', '2024-12-31')")
    shop.sell(db, 5)
    db.sql("SELECT finish('daily')")
    assert db.value("SELECT revenue FROM daily") == 5
    assert db.sql("SELECT FROM late_arrival.marts") == []


def assert_has_version(db, version):
    assert db.value("SELECT extversion FROM pg_extension WHERE extname = 'late_arrival'") == version


def test_an_updated_database_dumps_and_restores(released_cluster, old, cluster):
    released_cluster.restart_with_current_library()
    old.sql(UPDATE)
    db = cluster.create_database("restored", extension=False)
    db.psql(old.run("pg_dump"))
    assert_shows_the_same(db)
    assert_carries_on(db)


def test_a_dump_of_the_release_restores(old, cluster):
    archive = cluster.directory / "archive"
    old.run("pg_dump", "--format=custom", f"--file={archive}")
    if os.environ.get("LATE_ARRIVAL_WRITE_DUMPS"):
        # Comments and \restrict lines would tie it to one version of psql.
        text = re.sub(r"(?m)^(--.*|\\(un)?restrict .*|)\n", "", old.run("pg_dump"))
        (RELEASE / "dump.sql").write_text(DUMP_HEADER + text)

    db = cluster.create_database("restored", extension=False)
    db.run("pg_restore", "--exit-on-error", "--jobs=2", f"--dbname={db.name}", archive)
    assert db.sql("SELECT DISTINCT state FROM late_arrival.marts") == [("paused",)]
    assert_shows_the_same(db)
    assert_carries_on(db)
    assert_has_a_fresh_catalog(cluster, db)


@pytest.mark.parametrize("way", ["restore", "restore as 0.1.0, then update"])
def test_the_kept_dump_opens(cluster, way):
    dump = (RELEASE / "dump.sql").read_text()
    assert dump.startswith(DUMP_HEADER), "fill.sql has changed since dump.sql was written"
    db = cluster.create_database("restored", extension=False)
    if way == "restore":
        db.psql(dump)
    else:
        create = "late_arrival WITH SCHEMA late_arrival"
        db.psql(dump.replace(create, f"{create} VERSION '0.1.0'"))
        assert_has_version(db, "0.1.0")
        db.sql(UPDATE)
    assert_shows_the_same(db)
    assert_carries_on(db)
    assert_has_a_fresh_catalog(cluster, db)


def test_writes_and_ddl_go_on_until_the_update(released_cluster, old, make_cluster):
    released_cluster.restart_with_current_library()
    standby = make_cluster(standby_of=released_cluster)
    old.psql("""
        INSERT INTO sales VALUES ('2024-03-12', 1, 1000), ('2024-03-12', 3, 5);
        UPDATE sales SET amount = 2000 WHERE amount = 1000;
        DELETE FROM sales WHERE store = 3;
        COPY clicks FROM STDIN;
2024-01-01	0
\\.
        TRUNCATE clicks;
        SELECT late_arrival.touch('polled', '2024-03-01', '2024-03-01');
        INSERT INTO orders VALUES ('2024-02-01', 9, NULL, 0);
        DELETE FROM orders WHERE id = 9;
        UPDATE customers SET is_inferred = false WHERE id = 9;
        ALTER TABLE sales RENAME amount TO price;
        ALTER TABLE sales ADD COLUMN extra text;
        ALTER TABLE origin RENAME changed_at TO modified;
        ALTER TABLE visits RENAME fee TO charge;
        ALTER TABLE visits RENAME charge TO fee;
        ALTER TABLE sales RENAME TO sold;
        ALTER TABLE sold RENAME TO sales;
        CREATE TABLE sales_2030 PARTITION OF sales FOR VALUES FROM ('2030-01-01') TO ('2031-01-01');
        ALTER TABLE sales DETACH PARTITION sales_2030;
        ALTER TABLE members OWNER TO analyst;
        ALTER SCHEMA public RENAME TO other;
        ALTER SCHEMA other RENAME TO public;
        CREATE TABLE unrelated (id integer);
        DROP TABLE unrelated, aged""")

    for call in "reconcile()", "track('sales', 'sold_on')", "pull('visit_feed')":
        with pytest.raises(errors.ObjectNotInPrerequisiteState, match=UPDATE):
            old.sql(f"SELECT late_arrival.{call}")
    standby.wait_for_replay(released_cluster)
    for db in old, standby.database(old.name):
        [(state, error)] = db.sql("SELECT DISTINCT state, last_error FROM late_arrival.marts")
        assert state == "paused"
        assert UPDATE in error
        for (query,) in db.sql("SELECT query FROM shown WHERE query !~ 'NULL::aged'"):
            db.sql(query)

    # A writer does not hold up the update, and its row is not lost.
    with old.connect(autocommit=False) as writer:
        writer.execute("INSERT INTO sales VALUES ('2024-03-12', 1, 300)")
        old.sql(f"SET lock_timeout = '10s'; {UPDATE}")
        writer.execute("INSERT INTO sales VALUES ('2024-03-12', 1, 40)")
    shop.create_mart(old, "aged", "SELECT sold_on, max(price) FROM sales GROUP BY 1", every=None)
    assert_carries_on(old, march_12=2500)
    assert old.sql("TABLE clicks_daily") == []


def test_the_worker_waits_for_the_update(released_cluster):
    db = released_cluster.create_database("warehouse")
    shop.track_sales(db)
    shop.create_mart(db)
    shop.sell(db, 1)
    shop.wait_for_revenue(db, 1)

    with pytest.raises(errors.ObjectNotInPrerequisiteState, match="still using the old library"):
        db.sql(f"{UPDATE} TO '0.2.0'")
    released_cluster.restart_with_current_library()
    shop.sell(db, 2)
    released_cluster.wait_for_log(f'database "warehouse" are paused: .*{UPDATE}')
    assert db.value("SELECT revenue FROM daily") == 1
    db.sql(UPDATE)
    shop.wait_for_revenue(db, 3)
    assert db.sql("TABLE late_arrival.alerts") == []


def updated_with_warnings(cluster, db):
    cluster.restart_with_current_library()
    warnings = []
    with db.connect() as connection:
        connection.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
        connection.execute(UPDATE)
    return warnings


def test_an_update_thaws_running_periods_and_names_what_it_cannot_mend(released_cluster):
    db = released_cluster.create_database("warehouse")
    db.psql("""
        SET search_path = public, late_arrival;
        CREATE EXTENSION citext;
        CREATE TABLE sales (sold_on date, email citext, amount integer);
        CREATE TABLE calendar AS
        SELECT date '2024-03-12' AS day, date '2024-03-01' AS first, 'a'::citext AS email;
        INSERT INTO sales VALUES ('2024-03-12', 'A', 100);
        SELECT track('sales', 'sold_on');
        SELECT create_mart('weekly', 'SELECT sold_on - extract(dow FROM sold_on)::int AS week,
          sum(amount) AS revenue FROM sales GROUP BY 1', every => NULL,
          closed_through => '2024-03-12');
        SELECT create_mart('fiscal', 'SELECT first, sum(amount) AS revenue FROM sales
          JOIN calendar ON day - sold_on = 0 GROUP BY 1', every => NULL,
          closed_through => '2024-03-12');
        SELECT create_mart('swapped', 'SELECT sold_on, sum(amount) AS revenue FROM sales
          JOIN calendar USING (email) GROUP BY 1', every => NULL);
        ALTER TABLE sales RENAME TO sales_old;
        CREATE TABLE sales AS TABLE sales_old;
        SELECT track('sales', 'sold_on');
        INSERT INTO sales VALUES ('2024-03-13', 'b', 50);
        SELECT reconcile()""")
    assert db.value("SELECT revenue FROM weekly") == 100
    assert updated_with_warnings(released_cluster, db) == [
        'mart "weekly" holds differences on dates that are not final',
        'dates of mart "fiscal" may become final while rows for them still arrive',
        'mart "swapped" may not compare values as its author meant',
    ]
    db.sql("SELECT late_arrival.reconcile()")
    assert db.value("SELECT revenue FROM weekly") == 150


def test_money_that_was_held_before_the_update_can_be_carried_forward(released_cluster):
    db = released_cluster.create_database("warehouse")
    db.psql("""
        SET search_path = public, late_arrival;
        CREATE TABLE sales (sold_on date, cash money);
        INSERT INTO sales VALUES ('2024-03-12', 1000), ('2024-04-01', 10);
        SELECT track('sales', 'sold_on');
        SELECT create_mart('daily', 'SELECT sold_on, sum(cash) AS cash FROM sales GROUP BY 1',
          every => NULL, closed_through => '2024-03-31');
        INSERT INTO sales VALUES ('2024-03-12', 25.50), ('2024-03-13', -3);
        SELECT reconcile()""")
    assert updated_with_warnings(released_cluster, db) == []
    held = "SELECT impact FROM late_arrival.held ORDER BY business_date"
    assert db.sql(held) == [({"cash": 25.5},), ({"cash": -3},)]
    db.sql("SELECT late_arrival.carry_forward('daily', NULL, NULL, '2024-04-01', 'in April')")
    reported = "SELECT cash::text FROM late_arrival.reported(NULL::daily) ORDER BY sold_on"
    assert db.sql(reported) == [("$1,000.00",), ("$32.50",)]


def test_a_dimension_can_be_given_inclusive_ends_after_the_update(released_cluster):
    db = released_cluster.create_database("warehouse")
    track = """late_arrival.track_dimension('tiers', '{id}', 'key', valid_from => 'since',
                                            valid_to => 'until'"""
    db.sql(f"""
        CREATE TABLE tiers (key serial, id int, tier text, is_inferred boolean, since date,
                            until date);
        CREATE TABLE sales AS
        SELECT date '2024-03-01' AS day, 1 AS id, 0 AS key FROM generate_series(1, 1000);
        CREATE FUNCTION set_up() RETURNS void LANGUAGE sql BEGIN ATOMIC SELECT {track}); END;
        SELECT set_up(), late_arrival.track('sales', 'day'),
               late_arrival.link('sales', 'tiers', '{{id}}', 'key')""")
    released_cluster.restart_with_current_library()
    db.sql("ALTER TABLE sales ALTER id TYPE bigint USING 2")
    assert db.sql("SELECT id, count(*) FROM sales JOIN tiers USING (key, id) GROUP BY 1") == [
        (2, 1000)
    ]

    db.sql(f"{UPDATE}; SELECT set_up()")
    assert db.sql("SELECT inclusive_end FROM late_arrival.dimensions") == [(False,)]
    db.sql(f"""
        SELECT {track}, inclusive_end => true);
        CREATE TABLE news (id int, tier text, since date);
        INSERT INTO news VALUES (2, 'a', '2024-01-01'), (2, 'b', '2024-03-01');
        SELECT late_arrival.merge_dimension('tiers', 'news')""")
    assert db.value("SELECT until FROM tiers WHERE tier = 'a'") == date(2024, 2, 29)


def test_an_update_closes_what_default_privileges_opened(cluster):
    db = cluster.create_database("warehouse", extension=False)
    db.sql(f"""
        ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO analyst;
        ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO analyst;
        ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO analyst;
        ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
        {CREATE_OLD}""")
    analyst = db.as_user("analyst")
    analyst.sql("TABLE late_arrival_internal.late_batch")
    db.sql(UPDATE)
    with pytest.raises(errors.InsufficientPrivilege):
        analyst.sql("TABLE late_arrival_internal.late_batch")
    shop.track_sales(db)
    shop.sell(analyst, 1)
    assert analyst.value("SELECT sum(row_count) FROM late_arrival.arrival_stats") == 1


def test_an_update_keeps_grants_on_create_mart_and_the_functions_that_call_it(cluster):
    db = cluster.create_database("warehouse", extension=False)
    db.sql(f"""
        {CREATE_OLD};
        REVOKE EXECUTE ON FUNCTION late_arrival.create_mart FROM PUBLIC;
        GRANT EXECUTE ON FUNCTION late_arrival.create_mart TO analyst;
        CREATE FUNCTION make() RETURNS regclass LANGUAGE sql
        RETURN late_arrival.create_mart('daily', '{shop.DAILY}')""")
    db.sql(UPDATE)
    may_call = "SELECT has_function_privilege(%s, 'late_arrival.create_mart'::regproc, 'EXECUTE')"
    assert db.value(may_call, ["analyst"])
    assert not db.value(may_call, [cluster.create_role("other")])
    shop.track_sales(db)
    shop.sell(db, 5)
    db.sql("SELECT make()")
    assert db.value("SELECT revenue FROM daily") == 5

    restored = cluster.create_database("restored", extension=False)
    restored.psql(db.run("pg_dump"))
    assert not restored.value(may_call, ["other"])


def test_an_update_keeps_grants_on_track_and_the_functions_that_call_it(cluster):
    db = cluster.create_database("warehouse", extension=False)
    db.sql(f"""
        {CREATE_OLD};
        REVOKE EXECUTE ON FUNCTION late_arrival.track FROM PUBLIC;
        GRANT EXECUTE ON FUNCTION late_arrival.track TO analyst;
        CREATE TABLE keyed (day int);
        CREATE FUNCTION begin_tracking() RETURNS void LANGUAGE sql
        BEGIN ATOMIC SELECT late_arrival.track('keyed', 'day'); END""")
    db.sql(UPDATE)
    may_call = "SELECT has_function_privilege(%s, 'late_arrival.track'::regproc, 'EXECUTE')"
    assert db.value(may_call, ["analyst"])
    assert not db.value(may_call, [cluster.create_role("other")])
    db.sql("SELECT begin_tracking()")
    assert db.value("SELECT date_encoding FROM late_arrival.sources") == "yyyymmdd"

    db.sql("SELECT late_arrival.track('keyed', 'day', date_encoding => 'julian')")
    restored = cluster.create_database("restored", extension=False)
    restored.psql(db.run("pg_dump"))
    assert restored.value("SELECT date_encoding FROM late_arrival.sources") == "julian"


def test_a_feed_of_the_release_keeps_its_versions_and_takes_the_new_arguments(released_cluster):
    db = released_cluster.create_database("warehouse")
    db.sql("""
        CREATE TABLE log (id int, day text, fee int, changed timestamptz, pos int, gone boolean);
        CREATE TABLE visits (id int PRIMARY KEY, day date, fee int);
        CREATE FUNCTION set_up() RETURNS void LANGUAGE sql BEGIN ATOMIC
          SELECT late_arrival.create_feed('log', 'log', 'visits', 'changed', voided => 'gone');
        END;
        CREATE VIEW export AS SELECT id, day::date, fee FROM log WHERE NOT gone;
        CREATE VIEW applied AS SELECT * FROM late_arrival.apply_snapshot('visits', 'export');
        CREATE VIEW progress AS SELECT feed, watermark FROM late_arrival.watermarks;
        INSERT INTO log VALUES (1, '2024-03-01', 10, '2024-03-05', 1, false),
                               (2, NULL, NULL, '2024-03-05', 2, true);
        SELECT set_up();
        SELECT late_arrival.pull('log')""")
    progress = db.sql("TABLE progress")
    assert updated_with_warnings(released_cluster, db) == []
    db.sql("SELECT set_up()")
    assert db.sql("TABLE progress") == progress
    assert db.value("SELECT unchanged FROM applied") == 1
    assert db.sql("SELECT sequence, nulls, date_order FROM late_arrival.watermarks") == [
        (None, "set", None)
    ]

    db.sql("""
        TRUNCATE log;
        INSERT INTO log VALUES (1, '02/03/2024', NULL, '2024-03-06', 6, false),
                               (1, '09/03/2024', NULL, '2024-03-06', 5, false),
                               (1, NULL, 99, '2024-03-04', 3, false),
                               (2, '01/03/2024', 99, '2024-03-04', 4, false);
        SELECT late_arrival.create_feed('log', 'log', 'visits', 'changed', voided => 'gone',
                                        sequence => 'pos', nulls => 'keep', date_order => 'DMY');
        SELECT late_arrival.pull('log')""")
    assert db.sql("TABLE visits") == [(1, date(2024, 3, 2), 10)]


def test_a_mart_of_the_release_follows_a_rebuilt_view_and_a_wider_column(released_cluster):
    db = released_cluster.create_database("rebuilt", extension=False)
    db.sql(f"""
        {CREATE_OLD};
        CREATE TABLE sales AS SELECT date '2024-03-12' AS day, 1 AS amount;
        CREATE TABLE rates AS SELECT 2 AS rate;
        CREATE VIEW staged AS SELECT * FROM rates;
        SELECT late_arrival.track('sales', 'day');
        SELECT late_arrival.create_mart('daily', every => NULL, query =>
          'SELECT day, sum(amount * rate) AS total FROM sales, staged GROUP BY 1')""")
    released_cluster.restart_with_current_library()
    db.sql(UPDATE)
    db.sql("SELECT late_arrival.reconcile()")

    db.sql("""
        ALTER VIEW staged RENAME TO old;
        CREATE VIEW staged AS SELECT * FROM rates;
        DROP VIEW old CASCADE""")
    assert db.sql("SELECT state, pending_dates FROM late_arrival.marts") == [("ok", 0)]
    db.sql("ALTER TABLE sales ALTER amount TYPE bigint")
    db.sql("INSERT INTO sales VALUES ('2024-03-12', 4e18); SELECT late_arrival.reconcile()")
    assert db.value("SELECT total FROM daily") == 8 * 10**18 + 2
    with pytest.raises(errors.DependentObjectsStillExist, match=r"mart_\d+_daily"):
        db.sql("DROP TABLE sales")


def test_a_dimension_that_was_busy_during_the_update_is_still_followed(released_cluster):
    db = released_cluster.create_database("warehouse")
    track = "SELECT late_arrival.track_dimension('stores', '{store}', inferred => NULL)"
    db.sql(f"""
        CREATE TABLE sales (sold_on date, store int);
        CREATE TABLE stores (store int PRIMARY KEY, area text);
        INSERT INTO sales VALUES ('2024-03-01', 1), ('2024-03-02', 2);
        INSERT INTO stores VALUES (1, 'north'), (2, 'south');
        SELECT late_arrival.track('sales', 'sold_on'); {track};
        SELECT late_arrival.create_mart('areas', every => NULL, query =>
          'SELECT sold_on, area, count(*) FROM sales JOIN stores USING (store) GROUP BY 1, 2')""")
    released_cluster.restart_with_current_library()
    with db.connect(autocommit=False) as writer:
        writer.execute("UPDATE stores SET area = 'east' WHERE store = 1")
        db.sql(UPDATE)
    db.sql("SELECT late_arrival.reconcile('areas')")

    def rename(area):
        db.sql("UPDATE stores SET area = %s WHERE store = 2", [area])
        [run] = db.sql("SELECT method, dates FROM late_arrival.reconcile('areas')")
        assert db.sql("SELECT area FROM areas ORDER BY sold_on") == [("east",), (area,)]
        return run

    assert rename("west") == ("rebuild", 2)
    db.sql(track)
    assert rename("coast") == ("delta", 1)
