select sales.ordered_on, customers.region, sum(sales.amount) as revenue, count(*) as lines
from {{ ref('int_sales') }} as sales
left join {{ ref('dim_customers') }} as customers on customers.customer_id = sales.customer_id
group by 1, 2
