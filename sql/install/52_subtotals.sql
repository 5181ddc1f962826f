
-- Subtotals -------------------------------------------------------------------------------------

-- A mart has a row here while its subtotals are those of its query as of its last run.
CREATE TABLE late_arrival_internal.subtotal_layout (
  mart_id integer PRIMARY KEY,
  layout text NOT NULL,
  -- Otherwise, only the dates that have a row in "subtotal" are known.
  has_every_date boolean NOT NULL DEFAULT true
);

-- The groups of a date, in one or more parts: their keys and subtotals, packed.
CREATE TABLE late_arrival_internal.subtotal (
  mart_id integer NOT NULL,
  business_date date,
  groups text NOT NULL
) WITH (toast_tuple_target = 8160);
CREATE INDEX ON late_arrival_internal.subtotal (mart_id, business_date);
