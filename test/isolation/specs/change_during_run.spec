# A column changes its type, or a table is swapped, while other transactions use the mart.

setup
{
  CREATE TABLE sales AS SELECT date '2024-03-12' AS day, 1 AS store, 1 AS amount;
  CREATE TABLE stores AS SELECT 1 AS store, 2 AS rate;
  SELECT late_arrival.track('sales', 'day');
  SELECT FROM late_arrival.create_mart('daily', $$
    SELECT day, sum(amount * rate) AS total FROM sales JOIN stores USING (store) GROUP BY 1 $$);
  INSERT INTO sales VALUES ('2024-03-12', 1, 10);
}

teardown { DROP TABLE daily, sales, stores CASCADE; }

session loader
setup           { SET client_min_messages = warning; }
step start      { BEGIN; }
step widen      { ALTER TABLE sales ALTER amount TYPE numeric; }
step fraction   { INSERT INTO sales VALUES ('2024-03-12', 1, 0.25); }
step swap       { CREATE TABLE new_stores AS SELECT 1 AS store, 3 AS rate;
                  ALTER TABLE stores RENAME TO old_stores;
                  ALTER TABLE new_stores RENAME TO stores; }
step read       { SELECT count(*) FROM stores; }
step add_column { ALTER TABLE sales ADD note text; }
step add_key    { ALTER TABLE stores ADD UNIQUE (store) DEFERRABLE; }
step drop       { DROP TABLE old_stores CASCADE; }
step finish     { COMMIT; }

session other
step begin      { BEGIN; }
step repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT; }
step run        { SELECT updated FROM late_arrival.reconcile('daily'); }
step live       { SELECT total FROM late_arrival.live(NULL::daily); }
step write      { UPDATE stores SET rate = 5; }
step commit     { COMMIT; }
step total      { SELECT total FROM daily; }

# The change of type waits for a run, and a run waits for it.  Either way, 11.25 times 2.
permutation begin run widen commit fraction run total
permutation start widen fraction run finish total

# A run that waits for a table holds nothing that the table's holder may ask for next.
permutation start add_column run widen finish total
permutation start read swap run drop finish total

# A reader that waited for the table does not use the query of before the change.
permutation start swap drop live finish
permutation start swap live drop finish

# A write to the new table that is open when the old one is dropped is compared too.  11 times 5.
permutation swap begin write drop commit run total

# An older snapshot does not show the new table's rows.  11 times 3.
permutation repeatable swap drop run commit run total

# This snapshot shows the new table's rows, but not the marks that say how they differ from the old
# table's.
# The deferrable key gives the table a trigger first, so that adding ours does not alter the table's
# row in pg_class.
permutation swap add_key repeatable drop run commit run total
