{# dbt cannot be relied on to have a transaction open. It has none under `autocommit: true`, or
   after a hook that runs outside of one. So a model that needs one asks the server. #}
{% macro in_transaction() %}
  {{ return(run_query('select now() <> statement_timestamp()')[0][0]) }}
{% endmacro %}


{# If the model fails, dbt closes its connection, and that rolls the transaction back. #}
{% macro begin_transaction() %}
  {% if not late_arrival.in_transaction() %}
    {% call statement() %}begin{% endcall %}
  {% endif %}
{% endmacro %}


{# With postgres_skip_autocommit_transaction_statements, adapter.commit() sends nothing. #}
{% macro commit_transaction() %}
  {% do adapter.commit() %}
  {% if target.get('autocommit') and late_arrival.in_transaction() %}
    {% do run_query('commit') %}
  {% endif %}
{% endmacro %}
