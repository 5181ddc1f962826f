{# Each macro returns a call of the SQL function of the same name, for use as a hook. When it is run
   as an operation, it makes that call. #}

{% macro track() %}
  {{ return(late_arrival.hook_sql('track', varargs, kwargs)) }}
{% endmacro %}

{% macro track_dimension() %}
  {{ return(late_arrival.hook_sql('track_dimension', varargs, kwargs)) }}
{% endmacro %}

{% macro link(source, dimension) %}
  {% set table = late_arrival.table_behind(dimension) %}
  {% if (table is not sameas dimension or late_arrival.is_deferred(table))
        and late_arrival.takes_placeholders(table) %}
    {% do log('late_arrival.link is skipped, since it would add placeholders to '
              ~ late_arrival.name_of(table) ~ ', which is deferred or cloned', info=true) %}
    {{ return('select null') }}
  {% endif %}
  {{ return(late_arrival.hook_sql('link', [source, table] + varargs | list, kwargs)) }}
{% endmacro %}

{% macro create_mart() %}
  {{ return(late_arrival.hook_sql('create_mart', varargs, kwargs)) }}
{% endmacro %}

{% macro create_feed() %}
  {{ return(late_arrival.hook_sql('create_feed', varargs, kwargs)) }}
{% endmacro %}

{% macro pull() %}
  {{ return(late_arrival.hook_sql('pull', varargs, kwargs)) }}
{% endmacro %}

{% macro apply_snapshot() %}
  {{ return(late_arrival.hook_sql('apply_snapshot', varargs, kwargs)) }}
{% endmacro %}

{% macro merge_dimension() %}
  {{ return(late_arrival.hook_sql('merge_dimension', varargs, kwargs)) }}
{% endmacro %}

{% macro touch() %}
  {{ return(late_arrival.hook_sql('touch', varargs, kwargs)) }}
{% endmacro %}

{% macro reconcile() %}
  {{ return(late_arrival.hook_sql('reconcile', varargs, kwargs)) }}
{% endmacro %}

{% macro expect() %}
  {{ return(late_arrival.hook_sql('expect', varargs, kwargs)) }}
{% endmacro %}

{% macro close_period() %}
  {{ return(late_arrival.hook_sql('close_period', varargs, kwargs)) }}
{% endmacro %}

{% macro close_all() %}
  {{ return(late_arrival.hook_sql('close_all', varargs, kwargs)) }}
{% endmacro %}

{% macro reopen() %}
  {{ return(late_arrival.hook_sql('reopen', varargs, kwargs)) }}
{% endmacro %}

{% macro release() %}
  {{ return(late_arrival.hook_sql('release', varargs, kwargs)) }}
{% endmacro %}

{% macro waive() %}
  {{ return(late_arrival.hook_sql('waive', varargs, kwargs)) }}
{% endmacro %}

{% macro carry_forward() %}
  {{ return(late_arrival.hook_sql('carry_forward', varargs, kwargs)) }}
{% endmacro %}

{% macro archive_audit() %}
  {{ return(late_arrival.hook_sql('archive_audit', varargs, kwargs)) }}
{% endmacro %}

{% macro drop_mart() %}
  {{ return(late_arrival.hook_sql('drop_mart', varargs, kwargs)) }}
{% endmacro %}

{% macro drop_consumer() %}
  {{ return(late_arrival.hook_sql('drop_consumer', varargs, kwargs)) }}
{% endmacro %}

{# The roles are passed as an array literal, '{"a","b"}'. The text[] that a list would become is not
   implicitly cast to regrole[]. #}
{% macro set_approvers(mart, approvers) %}
  {% set roles = [] %}
  {% for role in ([approvers] if approvers is string else approvers or []) %}
    {% do roles.append('"' ~ role | replace('\\', '\\\\') | replace('"', '\\"') ~ '"') %}
  {% endfor %}
  {{ return(late_arrival.hook_sql(
       'set_approvers', [mart, none if approvers is none else '{' ~ roles | join(',') ~ '}'], {})) }}
{% endmacro %}
