# A write that the close does not see is held, however early it was made.

setup
{
  SET client_min_messages = warning;
  CREATE TABLE sales (sold_on date, amount integer);
  INSERT INTO sales VALUES ('2024-03-01', 1);
  DO $$ BEGIN
    PERFORM late_arrival.track('sales', 'sold_on');
    PERFORM late_arrival.create_mart('daily', 'SELECT sold_on, sum(amount) FROM sales GROUP BY 1');
  END $$;
}

# A table of the same name would inherit the close.
teardown
{
  DO $$ BEGIN PERFORM late_arrival.reopen('daily', '2024-01-01', 'teardown'); END $$;
  DROP TABLE daily, sales CASCADE;
}

session writer
step w_insert { BEGIN; INSERT INTO sales VALUES ('2024-03-01', 10); }
step w_commit { COMMIT; }

session closer
step c_begin    { BEGIN; }
step c_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM sales; }
step c_close    { DO $$ BEGIN PERFORM late_arrival.close_period('daily', '2024-03-31'); END $$; }
step c_commit   { COMMIT; }

session runner
step r_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM sales; }
step r_run      { SELECT updated, held FROM late_arrival.reconcile('daily'); }
step r_rollback { ROLLBACK; }
step r_read     { SELECT sum, (SELECT impact FROM late_arrival.held WHERE mart = 'daily'::regclass) AS held FROM daily; }

# Committed just before the close, it is part of the signed figure.
permutation w_insert w_commit c_close r_run r_read

# Committed just after, it is held.  Neither waits for the other.
permutation w_insert c_close w_commit r_run r_read

# A run that starts before the close commits waits for it, then obeys it.
permutation w_insert c_begin c_close w_commit r_run c_commit r_read

# Committed before the close, but after its snapshot.
permutation w_insert c_snapshot w_commit c_close c_commit r_run r_read

# A run whose snapshot has the write but not the close must retry.
permutation w_insert c_begin c_close w_commit r_snapshot c_commit r_run r_rollback r_run r_read
