# A mart created while an insert is open gets that row.

setup
{
  SET client_min_messages = warning;
  CREATE TABLE sales (sold_on date, amount integer);
  INSERT INTO sales VALUES ('2024-03-01', 1);
}

teardown { DROP TABLE daily, sales CASCADE; }

session writer
step w_begin    { BEGIN; }
step w_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM sales; }
step w_insert   { INSERT INTO sales VALUES ('2024-03-02', 10); }
step w_commit   { COMMIT; }

session creator
setup           { SET client_min_messages = warning; }
step c_begin    { BEGIN; }
step c_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM sales; }
step c_track    { DO $$ BEGIN PERFORM late_arrival.track('sales', 'sold_on'); END $$; }
step c_create   { SELECT late_arrival.create_mart('daily', 'SELECT sold_on, sum(amount) FROM sales GROUP BY 1'); }
step c_commit   { COMMIT; }

session reader
step r_run  { DO $$ BEGIN PERFORM late_arrival.reconcile('daily'); END $$; }
step r_read { SELECT extract(day FROM sold_on) AS day, sum FROM daily ORDER BY 1; }

# The insert is open on a tracked table.
permutation c_track w_begin w_insert c_create w_commit r_run r_read
permutation c_track w_begin w_insert c_snapshot c_create w_commit c_commit r_run r_read

# The insert is open before tracking, so it leaves no mark.
permutation w_begin w_insert c_begin c_track w_commit c_create c_commit r_run r_read
permutation w_begin w_insert c_snapshot c_track w_commit c_create c_commit r_run r_read

# The insert commits after the creator's snapshot and before the mart exists.
permutation c_track c_snapshot w_insert c_create c_commit r_run r_read

# The insert comes while the mart is not yet committed.
permutation c_track c_begin c_create w_insert c_commit r_run r_read

# The writer's snapshot is older than the tracking and the mart.
permutation w_snapshot c_track c_create w_insert w_commit r_run r_read
