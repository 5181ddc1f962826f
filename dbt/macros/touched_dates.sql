{# True for the rows of a tracked table whose dates were touched since this model's last run.
   claims.sql says when those dates are used up. #}
{% macro touched_dates(source, alias=none) %}
  {% if not execute %}
    {% if model.resource_type == 'model' %}
      {% do config(pre_hook='{{ late_arrival.begin_claim() }}') %}
    {% endif %}
    {{ return('true') }}
  {% elif model.resource_type == 'unit_test' %}
    {{ return('true') }}
  {% endif %}
  {% do late_arrival.require_claiming_model() %}
  {% if late_arrival.reads_partial_data() %}
    {# A sample must not be added to the rows that a table has. #}
    {{ return('false' if is_incremental() else 'true') }}
  {% endif %}

  {% set source = late_arrival.table_behind(source) %}
  {% set function = late_arrival.claim_function(source) %}
  {% if not function %}
    {{ return('true') }}
  {% endif %}
  {% set claim = late_arrival.claim_sql(source, function) %}
  {% set tracked = late_arrival.tracking_of(source) if is_incremental() %}
  {% if not tracked %}
    {# A full build reads every row, and claims so that the next run starts from here. #}
    {{ return('((select count(*) from ' ~ claim ~ ') >= 0)') }}
  {% endif %}
  {{ return(late_arrival.claimed_sql(
       (alias ~ '.' if alias else '') ~ adapter.quote(tracked.business_date),
       late_arrival.base_type_of(source, tracked.business_date), tracked.time_zone, claim,
       tracked.date_encoding)) }}
{% endmacro %}


{# A pre-hook that deletes this model's rows for the same dates, since no incremental strategy
   removes a group that has lost all its rows. #}
{% macro delete_touched_dates(source, date_column) %}
  {% do late_arrival.begin_claim() %}
  {% if not execute or late_arrival.reads_partial_data() or flags.WHICH == 'clone' %}
    {{ return('') }}
  {% endif %}
  {% set source = late_arrival.table_behind(source) %}
  {% set tracked = late_arrival.tracking_of(source) %}
  {% set claim = late_arrival.claim_sql(source, 'preview_dates') %}
  {% if not is_incremental() %}
    {# A full build uses up the dates, even if its SQL calls touched_dates only when incremental. #}
    {{ return('select count(*) from ' ~ claim if tracked else '') }}
  {% endif %}
  delete from {{ this }}
  where {{ late_arrival.claimed_sql(
             adapter.quote(date_column), late_arrival.base_type_of(this, date_column),
             tracked.get('time_zone', 'UTC'), claim, tracked.get('date_encoding', 'yyyymmdd')) }}
{% endmacro %}


{# Empty if the table is not tracked, which the extension reports when the model runs. #}
{% macro tracking_of(source) %}
  {% set query %}
    select business_date, time_zone, date_encoding from late_arrival.sources
    where source = to_regclass({{ late_arrival.literal(source) }})
  {% endset %}
  {% set rows = run_query(query).rows %}
  {{ return(dict(rows[0].items()) if rows | length else {}) }}
{% endmacro %}


{# COALESCE with an untyped NULL gives the base type of a domain. #}
{% macro base_type_of(relation, column) %}
  {% set query %}
    select pg_typeof(coalesce((null::{{ late_arrival.name_of(relation) }}).{{ adapter.quote(column) }}, null))::text
  {% endset %}
  {{ return(run_query(query)[0][0]) }}
{% endmacro %}


{# A condition that `column` falls on one of the claimed dates. It compares the bare column, with no
   cast around it, so that an index on the column can be used. #}
{% macro claimed_sql(column, type, time_zone, claim, encoding='yyyymmdd') -%}
  {%- set is_key = type in ['integer', 'bigint'] -%}
  {%- set zone = ' at time zone ' ~ late_arrival.literal(time_zone) if 'with time zone' in type else '' -%}
  {%- set per_second = {'epoch_seconds': 1, 'epoch_millis': 1000}.get(encoding) if is_key -%}
  (
  {%- if per_second %}
    {%- set zone = ' at time zone ' ~ late_arrival.literal(time_zone) %}
    {{ column }} >= (select (extract(epoch from (min(day) - 1)::timestamp{{ zone }}) * {{ per_second }})::bigint from {{ claim }})
    and {{ column }} < (select (extract(epoch from (max(day) + 2)::timestamp{{ zone }}) * {{ per_second }})::bigint from {{ claim }})
    and case when {{ column }} >= 0 and {{ column }} / {{ per_second }} <= 253402300799
             then (to_timestamp({{ column }} / {{ per_second }}){{ zone }})::date end
        = any (array(select day from {{ claim }}))
  {%- elif is_key and encoding == 'julian' %}
    {{ column }} = any (array(select to_char(day::timestamp, 'J')::bigint from {{ claim }}))
  {%- elif is_key %}
    {{ column }} = any (array(select to_char(day::timestamp, 'YYYYMMDD')::bigint from {{ claim }}))
  {%- elif type == 'date' %}
    {{ column }} = any (array(select day from {{ claim }}))
  {%- else %}
    {#- A day's margin, because a change of clocks can repeat midnight. #}
    {{ column }} >= (select (min(day) - 1)::timestamp{{ zone }} from {{ claim }})
    and {{ column }} < (select (max(day) + 2)::timestamp{{ zone }} from {{ claim }})
    and ({{ column }}{{ zone }})::date = any (array(select day from {{ claim }}))
  {%- endif %}
    or exists (select from {{ claim }} where day is null) and (
      {{ column }} is null or
  {%- if per_second %} {{ column }} < 0 or {{ column }} / {{ per_second }} > 253402300799
  {%- elif is_key and encoding == 'julian' %} {{ column }} not between 2086303 and 5373484
  {%- elif is_key %}
      case when {{ column }} between 10000101 and 99991231 and {{ column }} / 100 % 100 between 1 and 12
           then {{ column }} % 100 not between 1 and extract(day from
                  make_date(({{ column }} / 10000)::integer, ({{ column }} / 100 % 100)::integer, 1)
                  + interval '1 month - 1 day')
           else true end
  {%- else %} {{ column }} in ('infinity', '-infinity')
  {%- endif %})
  )
{%- endmacro %}
