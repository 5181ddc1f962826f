CREATE SCHEMA raw;
CREATE TABLE raw.customers (customer_id integer PRIMARY KEY, region text, updated_at timestamp);
CREATE TABLE raw.sales (
  sale_id integer PRIMARY KEY, sold_on date, customer_id integer, amount numeric(12, 2));

INSERT INTO raw.customers VALUES (1, 'Northeast', '2024-01-01'), (2, 'West', '2024-01-01');
INSERT INTO raw.sales VALUES
  (1, '2024-03-12', 1, 48250), (2, '2024-03-13', 2, 51100), (3, '2024-03-18', 1, 900);
