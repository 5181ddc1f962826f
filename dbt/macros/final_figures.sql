{# The extension raises an alert whenever final figures change other than by a run. These macros
   read the alerts of the model's own transaction, while a failure can still undo everything. #}

{% macro alerts_of_this_run(mart, kinds) %}
  {% set query %}
    select message from late_arrival.alerts
    where relation = {{ late_arrival.literal(mart) }}::regclass
      and kind = any ({{ late_arrival.literal(kinds) }}) and raised_at >= now()
    order by alert_id
  {% endset %}
  {{ return(run_query(query).columns[0].values()) }}
{% endmacro %}


{# Fails if a column with final figures has been dropped, unless the model lists it in
   discard_columns. `had` has the table's columns before this run. #}
{% macro require_final_figures(mart, had) %}
  {% set lost = had | reject('in', late_arrival.column_names(mart)) | list %}
  {% set given_up = late_arrival.model_option('discard_columns') or [] %}
  {% for name in ([given_up] if given_up is string else given_up) %}
    {% set column = late_arrival.match_name(name, lost) %}
    {% do lost.remove(column) if column %}
  {% endfor %}
  {% if lost and late_arrival.alerts_of_this_run(mart, ['altered']) %}
    {% do exceptions.raise_compiler_error(
         'Mart ' ~ late_arrival.name_of(mart) ~ ' would lose final figures, because its model no longer has '
         ~ ('the column ' if lost | length == 1 else 'the columns ') ~ lost | join(', ') ~ '. Nothing was changed.\n'
         ~ 'If you renamed a column, say so in the config: renames=' ~ {lost[0]: 'its_new_name'} ~ '\n'
         ~ 'To give the figures up, with a record in the audit: discard_columns=' ~ lost) %}
  {% endif %}
{% endmacro %}


{% macro report_lost_figures(mart) %}
  {% for message in late_arrival.alerts_of_this_run(mart, ['altered', 'refilled']) %}
    {% do log('Warning: ' ~ message ~ '. See late_arrival.audit.', info=true) %}
  {% endfor %}
{% endmacro %}
