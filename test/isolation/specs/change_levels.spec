# Writers at each isolation level, against set-up, DDL and runs that their snapshots cannot see.

setup
{
  CREATE TABLE sales (day date, amount int);
  CREATE TABLE tracked_later (day date, amount int);
  SELECT late_arrival.track('sales', 'day');
  SELECT FROM late_arrival.create_mart('daily', 'SELECT day, sum(amount) AS total FROM sales GROUP BY 1');
}

teardown { DROP TABLE daily, sales, tracked_later CASCADE; }

session writer
step w_committed    { BEGIN ISOLATION LEVEL READ COMMITTED; SELECT; }
step w_repeatable   { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT; }
step w_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT; }
step w_insert       { INSERT INTO sales VALUES ('2024-01-01', 1); }
step w_insert_other { INSERT INTO tracked_later VALUES ('2023-01-01', 1); }
step w_run          { SELECT inserted, updated FROM late_arrival.reconcile('daily'); }
step w_commit       { COMMIT; }

session admin
setup { SET client_min_messages = warning; }
step a_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_track  { SELECT FROM late_arrival.track('tracked_later', 'day'); }
step a_rename { ALTER TABLE sales RENAME day TO sold_on; }
step a_insert { INSERT INTO sales VALUES ('2024-01-01', 10); }
step a_run    { SELECT inserted, updated FROM late_arrival.reconcile('daily'); }
step a_commit { COMMIT; }
step a_mart   { TABLE daily; }
step a_counts { SELECT class, sum(row_count) FROM late_arrival.arrival_stats WHERE source = 'tracked_later'::regclass GROUP BY 1; }

# A run does not wait for an open writer, and does not use up its mark.
permutation w_committed w_insert a_insert a_run w_commit a_run a_mart
permutation w_repeatable w_insert a_insert a_run w_commit a_run a_mart
permutation w_serializable w_insert a_serializable a_insert a_run a_commit w_insert w_commit a_run a_mart

# The writer's snapshot is older than the configuration that it must use.
permutation w_repeatable a_track w_insert_other w_commit a_counts
permutation w_repeatable a_rename w_insert w_commit a_run a_mart

# A run with an old snapshot leaves the newer mark pending, and cannot undo a newer run.
permutation w_repeatable a_insert w_insert w_run w_commit a_run a_mart
permutation w_repeatable a_insert a_run w_insert w_run w_commit a_run a_mart
