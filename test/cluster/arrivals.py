"""Reading a data set, and loading its rows into a source that says when each arrived."""

import csv


def read(file):
    with file.open(newline="") as lines:
        return list(csv.DictReader(lines))


def load(db, rows, table="facts"):
    db.sql(f"""
        CREATE TABLE {table} (day date, received date, amount numeric);
        SELECT late_arrival.track('{table}', 'day', arrived_at => 'received')""")
    with db.connect() as connection, connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)
