# Tidying makes one mark of the many that a mart is owed.  A run of that mart may meanwhile see the
# originals, or some of them.  Each change still counts once.

setup
{
  SET client_min_messages = warning;
  CREATE TABLE sales (sold_on date, amount integer);
  INSERT INTO sales VALUES ('2024-03-01', 0);
  DO $$
  BEGIN
    PERFORM late_arrival.track('sales', 'sold_on');
    PERFORM late_arrival.create_mart(
      name, 'SELECT sold_on, sum(amount) AS revenue FROM sales GROUP BY 1', every => NULL)
    FROM unnest(ARRAY['prompt', 'behind']) name;
    -- Tidying in the background is due at every 8192nd id.  Keep clear of the next.
    PERFORM setval(ids, (nextval(ids) / 8192 + 1) * 8192)
    FROM CAST('late_arrival_internal.mark_id_seq' AS regclass) ids;
  END $$;
}

teardown { DROP TABLE prompt, behind, sales CASCADE; }

session writer
step w_many  { DO $$ BEGIN FOR i IN 1..600 LOOP INSERT INTO sales VALUES ('2024-03-01', 1); END LOOP; END $$; }
step w_one   { INSERT INTO sales VALUES ('2024-03-01', 10000); }
step w_marks { SELECT count(*) AS marks, count(originals) AS condensed FROM late_arrival_internal.change_log
               JOIN late_arrival_internal.readable_table ON table_id = source_id WHERE relation = 'sales'::regclass; }

# A run that has read many marks tidies its source.
session tidier
step t_begin    { BEGIN; }
step t_condense { SELECT method FROM late_arrival.reconcile('prompt'); }
step t_commit   { COMMIT; }
step t_rollback { ROLLBACK; }

session runner
step r_begin    { BEGIN; }
step r_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM sales; }
step r_run      { SELECT method, updated FROM late_arrival.reconcile('behind'); }
step r_commit   { COMMIT; }
step r_rollback { ROLLBACK; }
step r_read     { SELECT b.revenue, l.revenue AS live FROM behind b, late_arrival.live(NULL::behind) l; }

# With no race, the condensed mark gives a delta.
permutation w_many t_condense w_marks r_read r_run r_read

# The run reads the originals before the condensed mark commits, and may do so twice.
permutation w_many t_begin t_condense r_run t_commit w_marks r_read w_one r_run r_read
permutation w_many t_begin t_condense r_run w_one r_run t_commit w_one r_run r_read
permutation w_many t_begin t_condense r_begin r_run t_commit r_commit w_one r_run r_read

# Either side rolls back.
permutation w_many t_begin t_condense r_run t_rollback w_one r_run r_read
permutation w_many t_begin t_condense r_begin r_run t_commit r_rollback r_run r_read

# A snapshot from before the condensing has all the originals, only some, or none.
permutation w_many r_snapshot t_condense w_marks r_run r_commit r_read w_one r_run r_read
permutation w_one r_snapshot w_many t_condense w_marks r_run r_commit r_read r_run r_read
permutation r_snapshot w_many t_condense r_run r_commit r_run r_read
