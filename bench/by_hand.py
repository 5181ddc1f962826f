"""The hand-written SQL that late_arrival is compared with. The late rows are in `batch`."""

from bench.sales import Mart
from cluster import Database


def create(db: Database, mart: Mart) -> None:
    db.sql(f"""
        CREATE TABLE {mart.name} AS {mart.query()};
        CREATE UNIQUE INDEX ON {mart.name} (sold_on, store_id);
        CREATE TABLE {mart.name}_audit (
          audit_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, business_date date,
          grain jsonb, before jsonb, after jsonb, impact jsonb,
          recorded_at timestamptz DEFAULT now())
    """)


def drop(db: Database, mart: Mart) -> None:
    db.sql(f"DROP TABLE {mart.name}, {mart.name}_audit")


def baseline(mart: Mart, dates: str) -> list[str]:
    """Rebuild the dates in an array literal, with no audit: what a careful team would write."""
    return [
        f"""
        MERGE INTO {mart.name} AS m USING ({mart.query(f"sold_on = ANY ('{dates}')")}) AS s
          ON m.sold_on = s.sold_on AND m.store_id = s.store_id
        WHEN MATCHED AND (m.revenue, m.n) <> (s.revenue, s.n)
          THEN UPDATE SET revenue = s.revenue, n = s.n
        WHEN NOT MATCHED THEN INSERT VALUES (s.sold_on, s.store_id, s.revenue, s.n)
        """
    ]


def floor(mart: Mart) -> list[str]:
    """Add the batch's own sums, with audit rows: the least work that an additive mart needs."""
    sums = Mart("batch").query()
    return [
        f"""
        INSERT INTO {mart.name}_audit (business_date, grain, before, after, impact)
        SELECT sold_on, jsonb_build_object('sold_on', sold_on, 'store_id', store_id),
               jsonb_build_object('revenue', m.revenue, 'n', m.n),
               jsonb_build_object('revenue', coalesce(m.revenue, 0) + s.revenue,
                                  'n', coalesce(m.n, 0) + s.n),
               jsonb_build_object('revenue', s.revenue, 'n', s.n)
        FROM ({sums}) AS s LEFT JOIN {mart.name} AS m USING (sold_on, store_id)
        """,
        f"""
        MERGE INTO {mart.name} AS m USING ({sums}) AS s
          ON m.sold_on = s.sold_on AND m.store_id = s.store_id
        WHEN MATCHED THEN UPDATE SET revenue = m.revenue + s.revenue, n = m.n + s.n
        WHEN NOT MATCHED THEN INSERT VALUES (s.sold_on, s.store_id, s.revenue, s.n)
        """,
    ]
