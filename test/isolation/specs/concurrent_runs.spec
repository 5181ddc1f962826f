# Of two concurrent runs, each that succeeds includes every earlier commit.

setup
{
  SET client_min_messages = warning;
  CREATE TABLE sales (sold_on date, amount integer);
  INSERT INTO sales VALUES ('2024-03-01', 1);
  DO $$
  BEGIN
    PERFORM late_arrival.track('sales', 'sold_on');
    PERFORM late_arrival.create_mart(
      'daily', 'SELECT sold_on, sum(amount) AS revenue FROM sales GROUP BY 1');
  END $$;
}

teardown { DROP TABLE daily, sales CASCADE; }

session writer
step w_begin  { BEGIN; }
step w_add_10 { INSERT INTO sales VALUES ('2024-03-01', 10); }
step w_commit { COMMIT; }

session other_writer
step o_add_100  { INSERT INTO sales VALUES ('2024-03-01', 100); }
step o_new_date { INSERT INTO sales VALUES ('2024-03-02', 1000); }

session first
step f_begin    { BEGIN; }
step f_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM sales; }
step f_run      { SELECT dates, inserted, updated FROM late_arrival.reconcile('daily'); }
step f_commit   { COMMIT; }
step f_rollback { ROLLBACK; }

session second
step s_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM sales; }
step s_run      { SELECT dates, inserted, updated FROM late_arrival.reconcile('daily'); }
step s_commit   { COMMIT; }
step s_read     { SELECT extract(day FROM sold_on) AS day, revenue FROM daily ORDER BY 1; }

# The second run waits, and takes its snapshot afterwards.  No writer or reader waits.
permutation w_add_10 f_begin f_run s_run o_add_100 f_commit s_read
permutation w_add_10 f_begin f_run s_read f_commit s_read

# The second run does not repeat the first one's work, unless that rolls back.
permutation o_new_date f_begin f_run s_run f_commit s_read
permutation o_new_date f_begin f_run s_run f_rollback s_read

# A mark that was written first and committed last is not acknowledged with the later one.
permutation w_begin w_add_10 o_add_100 f_run s_read w_commit s_run s_read

# At REPEATABLE READ a run covers its snapshot, and later commits stay pending.
permutation w_add_10 f_snapshot o_add_100 f_run f_commit s_read s_run s_read

# A snapshot older than another run must neither insert its keys again nor restore old figures.
permutation o_new_date f_snapshot s_snapshot f_run s_run f_commit s_commit s_run s_read
permutation w_add_10 s_snapshot o_add_100 f_run s_run s_commit s_run s_read
permutation o_new_date f_snapshot s_snapshot f_run s_run f_rollback s_commit s_read
