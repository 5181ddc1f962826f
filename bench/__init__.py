"""Times late_arrival beside plain tables and hand-written SQL. Run it with bench/run."""
