{{ config(meta={'grain': 'customer_id'}) }}

with totals as (
  select customer_id, sum(amount) as revenue, count(distinct order_id) as orders,
         max(ordered_on) as last_ordered_on
  from {{ ref('int_sales') }}
  group by 1
)

select customers.customer_id, customers.customer_name, totals.revenue, totals.orders,
       totals.last_ordered_on
from {{ ref('dim_customers') }} as customers
left join totals on totals.customer_id = customers.customer_id
