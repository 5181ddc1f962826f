{% test verifies(model) %}
  select v.* from {{ late_arrival.tested_table(model) }} as tested(mart), late_arrival.verify(tested.mart) v
{% endtest %}


{# The next three give a row of NULLs for a table that is not set up, so they cannot pass idly. #}

{% test nothing_held(model) %}
  select h.business_date, h.grain, h.published, h.actual, h.impact
  from {{ late_arrival.tested_table(model) }} as tested(mart)
  left join late_arrival.held h using (mart)
  where h.mart is not null or not exists (select from late_arrival.marts where mart = tested.mart)
{% endtest %}


{% test control_totals_match(model) %}
  select c.business_date, c.scope, c.expected, c.actual
  from {{ late_arrival.tested_table(model) }} as tested(mart)
  left join late_arrival.control_totals c using (mart)
  where not c.matches or not exists (select from late_arrival.marts where mart = tested.mart)
{% endtest %}


{% test no_old_inferred_members(model, days) %}
  select m.natural_key, m.inferred_at
  from {{ late_arrival.tested_table(model) }} as tested(dimension)
  left join late_arrival.inferred_members m using (dimension)
  where m.resolved_at is null and m.inferred_at < now() - {{ days }} * interval '1 day'
     or not exists (select from late_arrival.dimensions where dimension = tested.dimension)
{% endtest %}
