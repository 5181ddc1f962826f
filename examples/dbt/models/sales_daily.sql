{{ config(materialized='late_arrival_mart') }}

select s.sold_on, c.region, sum(s.amount) as revenue, count(*) as n
from {{ ref('fct_sales') }} s
left join {{ ref('dim_customer') }} c on c.dbt_scd_id = s.customer_key
group by 1, 2
