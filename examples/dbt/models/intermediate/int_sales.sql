with orders as (select * from {{ ref('stg_orders') }}),
     lines as (select * from {{ ref('stg_order_lines') }})

select lines.line_id, orders.order_id, orders.ordered_on, orders.customer_id, lines.amount
from orders
join lines on lines.order_id = orders.order_id
