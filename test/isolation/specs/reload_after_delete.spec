# One connection deletes a sale, and another loads it again with its old arrival day.  The past must
# count the sale once.
#
# The loader's transaction is already open, and has found that nothing was deleted.  If it went on
# believing that, it would not see that its row takes the place of a deleted one.

setup
{
  CREATE TABLE receipts (id integer, day date, received date, amount integer);
  SELECT late_arrival.track('receipts', 'day', arrived_at => 'received');
  INSERT INTO receipts VALUES (1, '2024-03-01', '2024-03-01', 10);
}

teardown { DROP TABLE receipts CASCADE; }

session loader
step read_committed  { BEGIN ISOLATION LEVEL READ COMMITTED; }
step repeatable_read { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step load_other      { INSERT INTO receipts VALUES (2, '2024-03-01', '2024-03-01', 5); }
step load_again      { INSERT INTO receipts VALUES (1, '2024-03-01', '2024-03-01', 10); }
step commit_load     { COMMIT; }

session cleaner
step begin_delete  { BEGIN; }
step delete_sale   { DELETE FROM receipts WHERE id = 1; }
step commit_delete { COMMIT; }
step past          { SELECT so_far FROM late_arrival.completeness('receipts', '2024-03-01', 'amount'); }

# Each time, the past has 10 and 5.
permutation read_committed load_other delete_sale load_again commit_load past
permutation repeatable_read load_other delete_sale load_again commit_load past
permutation begin_delete delete_sale read_committed load_other commit_delete load_again commit_load past
