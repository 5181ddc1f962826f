# A source transaction that commits after a later one is loaded, once, and loads take turns.

setup
{
  SET client_min_messages = warning;
  CREATE TABLE log (id integer, changed timestamptz);
  CREATE TABLE loaded (id integer PRIMARY KEY);
  DO $$ BEGIN PERFORM late_arrival.create_feed('log', 'log', 'loaded', 'changed'); END $$;
}

teardown
{
  DO $$ BEGIN PERFORM late_arrival.drop_feed('log'); END $$;
  DROP TABLE log, loaded;
}

session slow
step s_insert { BEGIN; INSERT INTO log VALUES (1, '2024-03-01 10:00Z'); }
step s_commit { COMMIT; }

session quick
step q_insert   { INSERT INTO log VALUES (2, '2024-03-01 10:04Z'); }
step q_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM log; }
step q_pull     { SELECT inserted, updated, unchanged FROM late_arrival.pull('log'); }
step q_apply    { SELECT inserted, unchanged FROM late_arrival.apply_snapshot('loaded', 'log'); }
step q_rollback { ROLLBACK; }

session puller
step p_begin    { BEGIN; }
step p_pull     { SELECT inserted, updated, unchanged FROM late_arrival.pull('log'); }
step p_commit   { COMMIT; }
step p_rollback { ROLLBACK; }
step p_read     { SELECT id FROM loaded ORDER BY 1; }

# The watermark passes the slow row before it commits.
permutation s_insert q_insert p_pull s_commit p_pull p_pull p_read

# The second load waits, and then does whatever the first left undone.
permutation q_insert p_begin p_pull q_pull p_commit p_read
permutation q_insert p_begin p_pull q_pull p_rollback p_read
permutation q_insert p_begin p_pull q_apply p_commit p_read

# A load that cannot see the last one must start again.
permutation q_insert q_snapshot p_pull q_pull q_rollback p_read
permutation q_insert q_snapshot p_pull q_apply q_rollback p_read
