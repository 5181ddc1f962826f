-- Fiscal periods of four weeks, from Monday 27 December 2021.
{{ config(indexes=[{'columns': ['calendar_day'], 'unique': true}]) }}

select date '2021-12-27' + n as calendar_day, date '2021-12-27' + n / 28 * 28 as period_start
from generate_series(0, 52 * 28 - 1) as n
