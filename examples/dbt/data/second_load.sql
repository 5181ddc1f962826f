-- An order of 3,400 for 12 March arrives a week late.
INSERT INTO raw.orders VALUES (100001, '2024-03-12', 7, 'paid');
INSERT INTO raw.order_lines VALUES (100001, 100001, 2, 170000);
