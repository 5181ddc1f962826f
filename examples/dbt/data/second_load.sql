-- Customer 1 moves on 19 March, and buys again that day.
UPDATE raw.customers SET region = 'Southeast', updated_at = '2024-03-19' WHERE customer_id = 1;
INSERT INTO raw.sales VALUES (4, '2024-03-19', 1, 700);

-- A sale of 12 March arrives with it, a week late.
INSERT INTO raw.sales VALUES (5, '2024-03-12', 1, 3400);
