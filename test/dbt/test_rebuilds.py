"""Models that dbt replaces on every run, under marts."""

from datetime import date

from project import Project

LAST_RUN = "SELECT coalesce(max(run_id), 0) FROM late_arrival.runs"


def test_views_and_tables_cost_what_differs(project: Project) -> None:
    """With four threads, and without the `dispatch` setting, which makes swaps take turns."""
    db = project.db
    project.copy_package()
    project.configure(dispatch=False)
    db.sql("""
        CREATE TABLE sales AS
        SELECT date '2024-03-01' + n AS sold_on, n % 5 AS store, 10 AS amount
        FROM generate_series(0, 19) n;
        CREATE TABLE stores AS SELECT n AS store, 'north' AS region FROM generate_series(0, 4) n""")
    track = "{{ late_arrival.track(this, 'sold_on') }}"
    project.model("stg_sales", "select * from public.sales", materialized="view")
    project.model("stg_stores", "select * from public.stores", materialized="view")
    project.model(
        "facts", "select * from {{ ref('stg_sales') }}", materialized="table", post_hook=track
    )
    project.model("stores", "select *, now() from {{ ref('stg_stores') }}", materialized="table")
    joined = "select * from {{ ref('facts') }} join {{ ref('stores') }} using (store)"
    project.model("joined", joined, materialized="view")
    project.model("kept", "select * from {{ ref('joined') }} where amount > 0", materialized="view")
    project.mart(
        "daily",
        """select sold_on, kept.region, sum(amount) as revenue
           from {{ ref('kept') }} join {{ ref('stg_stores') }} using (store) group by 1, 2""",
    )
    project.dbt("run")

    # This leaves two of the mart's views dropped.
    last_run = db.value(LAST_RUN)
    project.dbt("run", "--select", "stg_sales", "stg_stores", "facts", "stores")
    assert db.sql("SELECT to_regclass('shop.kept'), state FROM late_arrival.marts") == [
        (None, "ok")
    ]
    project.dbt("run")
    assert db.value(LAST_RUN) == last_run

    # Store 1 has sales on four days.
    db.sql("""
        UPDATE stores SET region = 'south' WHERE store = 1;
        UPDATE sales SET amount = 25 WHERE sold_on = '2024-03-03'""")
    assert project.dbt("run")["daily"].message == "4 inserted, 1 updated, 4 deleted"
    assert db.sql("SELECT method, dates FROM late_arrival.runs WHERE run_id > %s", [last_run]) == [
        ("delta", 5)
    ]
    assert db.sql("SELECT message FROM late_arrival.alerts") == []
    assert db.sql("SELECT * FROM late_arrival.verify('shop.daily')") == []


def test_a_linked_fact_under_a_full_refresh(project: Project) -> None:
    db = project.db
    project.copy_package()
    db.sql("""
        CREATE TABLE customers AS
        SELECT 1 AS customer_id, 'north' AS region, timestamp '2024-01-01' AS updated_at;
        CREATE TABLE sales AS
        SELECT n AS sale_id, date '2024-03-10' + n AS sold_on, 1 AS customer_id, 10 AS amount
        FROM generate_series(1, 5) n""")
    project.write(
        "snapshots/dim_customer.sql",
        """
        {% snapshot dim_customer %}
        {{ config(unique_key='customer_id', strategy='timestamp', updated_at='updated_at',
                  post_hook="{{ late_arrival.track_dimension(this, natural_key='customer_id',
                                  surrogate_key='dbt_scd_id', inferred=none,
                                  valid_from='dbt_valid_from', valid_to='dbt_valid_to') }}") }}
        select * from public.customers
        {% endsnapshot %}""",
    )
    project.model(
        "fct_sales",
        """select *, null::text as customer_key from public.sales
           {% if is_incremental() %}
           where sale_id not in (select sale_id from {{ this }})
           {% endif %}""",
        materialized="incremental",
        post_hook=[
            "{{ late_arrival.track(this, business_date='sold_on') }}",
            "{{ late_arrival.link(this, ref('dim_customer'), natural_key='customer_id',"
            " surrogate_key='customer_key') }}",
        ],
    )
    project.mart(
        "daily",
        """select sold_on, region, sum(amount) as revenue from {{ ref('fct_sales') }}
           left join {{ ref('dim_customer') }} on dbt_scd_id = customer_key group by 1, 2""",
    )
    project.dbt("build")

    # The customer moves on 19 March and buys again. A sale of 12 March arrives with that one.
    db.sql("""
        UPDATE customers SET region = 'south', updated_at = '2024-03-19';
        INSERT INTO sales VALUES (6, '2024-03-19', 1, 700), (7, '2024-03-12', 1, 3400)""")
    project.dbt("build")
    assert db.sql(
        "SELECT business_date, grain ->> 'region', impact FROM late_arrival.audit ORDER BY 1"
    ) == [
        (date(2024, 3, 12), "north", {"revenue": 3400}),
        (date(2024, 3, 19), "south", {"revenue": 700}),
    ]

    # The new table has no keys until it is linked, and is compared only then.
    last_run = db.value(LAST_RUN)
    statistics = db.sql("SELECT * FROM late_arrival.arrival_stats ORDER BY 2, 3")
    db.sql("INSERT INTO sales VALUES (8, '2024-03-13', 1, 5)")
    results = project.dbt("build", "--full-refresh")
    assert results["daily"].message == "0 inserted, 1 updated, 0 deleted"
    assert db.sql("SELECT dates FROM late_arrival.runs WHERE run_id > %s", [last_run]) == [(1,)]
    assert db.sql("SELECT * FROM late_arrival.arrival_stats ORDER BY 2, 3") == statistics != []
    assert db.sql("SELECT message FROM late_arrival.alerts") == []
