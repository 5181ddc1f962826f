{# Each macro gives the call of the SQL function of its name, for use as a hook. #}

{% macro track() %}
  {{ return(late_arrival.call_sql('track', varargs, kwargs)) }}
{% endmacro %}

{% macro track_dimension() %}
  {{ return(late_arrival.call_sql('track_dimension', varargs, kwargs)) }}
{% endmacro %}

{% macro link() %}
  {{ return(late_arrival.call_sql('link', varargs, kwargs)) }}
{% endmacro %}

{% macro create_mart() %}
  {{ return(late_arrival.call_sql('create_mart', varargs, kwargs)) }}
{% endmacro %}

{% macro create_feed() %}
  {{ return(late_arrival.call_sql('create_feed', varargs, kwargs)) }}
{% endmacro %}

{% macro pull() %}
  {{ return(late_arrival.call_sql('pull', varargs, kwargs)) }}
{% endmacro %}

{% macro apply_snapshot() %}
  {{ return(late_arrival.call_sql('apply_snapshot', varargs, kwargs)) }}
{% endmacro %}

{% macro merge_dimension() %}
  {{ return(late_arrival.call_sql('merge_dimension', varargs, kwargs)) }}
{% endmacro %}

{% macro touch() %}
  {{ return(late_arrival.call_sql('touch', varargs, kwargs)) }}
{% endmacro %}

{% macro reconcile() %}
  {{ return(late_arrival.call_sql('reconcile', varargs, kwargs)) }}
{% endmacro %}

{% macro expect() %}
  {{ return(late_arrival.call_sql('expect', varargs, kwargs)) }}
{% endmacro %}

{% macro close_period() %}
  {{ return(late_arrival.call_sql('close_period', varargs, kwargs)) }}
{% endmacro %}

{% macro close_all() %}
  {{ return(late_arrival.call_sql('close_all', varargs, kwargs)) }}
{% endmacro %}

{% macro reopen() %}
  {{ return(late_arrival.call_sql('reopen', varargs, kwargs)) }}
{% endmacro %}

{% macro release() %}
  {{ return(late_arrival.call_sql('release', varargs, kwargs)) }}
{% endmacro %}

{% macro waive() %}
  {{ return(late_arrival.call_sql('waive', varargs, kwargs)) }}
{% endmacro %}

{% macro carry_forward() %}
  {{ return(late_arrival.call_sql('carry_forward', varargs, kwargs)) }}
{% endmacro %}

{% macro archive_audit() %}
  {{ return(late_arrival.call_sql('archive_audit', varargs, kwargs)) }}
{% endmacro %}

{% macro drop_mart() %}
  {{ return(late_arrival.call_sql('drop_mart', varargs, kwargs)) }}
{% endmacro %}

{# A list of names does not become regrole[] without a cast. #}
{% macro set_approvers(mart, approvers) %}
  {% set roles = late_arrival.literal([approvers] if approvers is string else approvers) %}
  {{ return('select * from late_arrival.set_approvers(' ~ late_arrival.literal(mart) ~ ', '
            ~ roles ~ '::regrole[])') }}
{% endmacro %}
