name: late_arrival
config-version: 2
require-dbt-version: [">=1.7.0", "<2.0.0"]
