select id as order_id, ordered_on, customer as customer_id
from {{ source('raw', 'orders') }}
where status <> 'cancelled'
