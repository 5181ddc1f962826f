select calendar.period_start, sum(sales.amount) as revenue
from {{ ref('int_sales') }} as sales
join {{ ref('dim_calendar') }} as calendar on calendar.calendar_day = sales.ordered_on
group by 1
