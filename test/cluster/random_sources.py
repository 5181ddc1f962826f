"""Random sources around one awkward day, and random changes to them."""

from dataclasses import dataclass
from datetime import date, timedelta
from random import Random

# A zone, and a day on which its clocks or the calendar did something awkward.
AWKWARD_DAYS = [
    ("UTC", date(2024, 2, 29)),
    ("America/New_York", date(2024, 3, 10)),
    ("Europe/Berlin", date(2024, 3, 31)),
    ("America/St_Johns", date(2009, 11, 1)),  # back from 00:01 to 23:01
    ("America/Havana", date(2024, 3, 10)),  # no midnight
    ("America/Havana", date(2020, 11, 1)),  # two midnights
    ("America/Sao_Paulo", date(2018, 2, 18)),  # back from midnight
    ("Pacific/Apia", date(2011, 12, 30)),  # no such day
    ("Australia/Lord_Howe", date(2023, 10, 1)),  # forward by half an hour
    ("Asia/Kathmandu", date(1986, 1, 1)),  # forward from midnight by a quarter of an hour
    ("Asia/Pyongyang", date(2018, 5, 5)),  # forward from 23:30 to midnight
    ("Pacific/Kiritimati", date(2000, 1, 1)),
]
ZONES = [zone for zone, _ in AWKWARD_DAYS]
TIMES = ["00:00", "00:00:30", "00:20", "01:00", "02:15", "12:00", "23:10", "23:45", "23:59:59.9"]
NAMES = ["day", "Order", "select", 'a"b', "größe", "two words", "50%", "x.y", "$1", "it's", "mart"]

DATE, TIMESTAMP, TIMESTAMPTZ, KEY = "date", "timestamp", "timestamptz", "integer"

# No row keeps this value of v for longer than a transaction, so a query may fail on it.
POISON = -1
COLUMNS = {
    "k": "integer",
    "v": "integer",
    "e": "mood",
    "tags": "integer[]",
    "label": "text",
    "b": "boolean",
    "n": "numeric",
    "f": "float8",
    "doc": "text",
    "sku": "integer",
    "unread": "integer",
}
LOOKUPS = """
CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad');
CREATE TABLE weights AS SELECT k, k * 2 AS weight FROM generate_series(1, 3) k;
CREATE TABLE products (sku integer PRIMARY KEY, family text, is_inferred boolean DEFAULT false);
INSERT INTO products SELECT i, 'family ' || i % 2 FROM generate_series(1, 3) i;
SELECT late_arrival.track_dimension('products', '{sku}');
"""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@dataclass(frozen=True)
class Source:
    table: str
    column: str
    type: str
    zone: str


class Sources:
    """Three sources with a date and `COLUMNS`, a look-up table and a dimension."""

    def __init__(self, random: Random) -> None:
        self.random = random
        self.pick = random.choice
        self.zone, self.day = self.pick(AWKWARD_DAYS)
        self.all = [
            Source(
                quoted(name + " facts"),
                self.pick(NAMES),
                self.pick([DATE, DATE, TIMESTAMP, TIMESTAMPTZ, TIMESTAMPTZ, KEY]),
                self.zone if self.chance(0.75) else self.pick(ZONES),
            )
            for name in random.sample(NAMES, 3)
        ]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def any(self) -> Source:
        """Most often the first, so that changes often go to a source that has marts."""
        return self.pick([self.all[0], *self.all])

    def creation(self) -> str:
        script = LOOKUPS
        for source in self.all:
            columns = ", ".join(f"{name} {type_}" for name, type_ in COLUMNS.items())
            table, column = literal(source.table), literal(source.column)
            script += f"""
                CREATE TABLE {source.table} (
                  id serial PRIMARY KEY, {quoted(source.column)} {source.type}, {columns});
                ALTER TABLE {source.table} ALTER doc SET STORAGE {self.pick(["EXTERNAL", "MAIN"])};
                CREATE INDEX ON {source.table} ({self.pick([quoted(source.column), "k", "e, k"])});
                SELECT late_arrival.track({table}, {column}, time_zone => '{source.zone}');
                SELECT late_arrival.link({table}, 'products', '{{sku}}');
                {self.insert(source, 25)};
                ANALYZE {source.table};"""
        return script

    def insert(self, source: Source, count: int) -> str:
        return f"INSERT INTO {source.table} {self._columns(source)} {self._values(source, count)}"

    def change(self) -> list[str]:
        """A random write, as the statements of one transaction.

        It changes few rows. With many, a run would recompute most dates anyway, and a date that the
        extension failed to mark would go unnoticed.
        """
        source = self.any()
        table, row = source.table, f"id = {self.random.randint(1, 30)}"
        newest = f"id = (SELECT max(id) FROM {table})"
        highest = f"v = (SELECT {self.pick(['min', 'max'])}(v) FROM {table})"
        rows = self.pick([row, row, row, newest, highest, f"id % 9 = {self._small(8)}"])
        columns = self.random.sample(list(COLUMNS), self.pick([1, 1, 3]))
        assignments = ", ".join(f"{column} = {self._value(column)}" for column in columns)
        if self.chance(0.03):
            return [
                self.insert(source, 1),
                f"UPDATE {table} SET v = {POISON} WHERE {newest}",
                f"UPDATE {table} SET v = 5 WHERE {newest}",
            ]
        options = [
            *[self.insert(source, 1)] * 4,
            self.insert(source, self.random.randint(2, 12)),
            *[f"UPDATE {table} SET {assignments} WHERE {rows}"] * 3,
            *[f"UPDATE {table} SET v = {self._value('v')} WHERE {rows}"] * 2,
            *[f"UPDATE {table} SET {quoted(source.column)} = {self._date(source)} WHERE {row}"] * 2,
            *[f"DELETE FROM {table} WHERE {rows}"] * 3,
            f"UPDATE {table} SET v = v WHERE {rows}",
            f"UPDATE weights SET weight = {self._small(9)} WHERE k = {self._small(3)}",
            f"""INSERT INTO products VALUES ({self.random.randint(1, 6)}, {self._value("label")})
                ON CONFLICT (sku) DO UPDATE SET family = excluded.family""",
        ]
        return [self.pick(options)]

    def bulk_load(self, source: Source) -> str:
        """Enough rows to fill several marks on a date, and to split the buckets of its groups."""
        values = {column: column for column in COLUMNS}
        values |= {"v": "(v + i) % 1000", "label": "label || i % 150", "doc": "left(doc, 500)"}
        varied = ", ".join(values.values())
        return f"""
            WITH seed AS ({self.insert(source, 4)} RETURNING *)
            INSERT INTO {source.table} {self._columns(source)}
            SELECT {quoted(source.column)}, {varied} FROM seed, generate_series(1, 600) i"""

    def trickle(self, source: Source, transactions: int) -> str:
        """One-row transactions that leave the table about as large as it was."""
        table = source.table
        return f"""DO $trickle$ BEGIN
            FOR i IN 1..{transactions} LOOP
              CASE i % 4
                WHEN 1 THEN {self.insert(source, 1)};
                WHEN 3 THEN DELETE FROM {table} WHERE id = (SELECT max(id) FROM {table});
                ELSE UPDATE {table} SET v = i % {self.random.randint(500, 1000)}
                     WHERE id = (SELECT min(id) FROM {table} WHERE id >= i % 23);
              END CASE;
              COMMIT;
            END LOOP; END $trickle$"""

    def _columns(self, source: Source) -> str:
        return f"({quoted(source.column)}, {', '.join(COLUMNS)})"

    def _values(self, source: Source, count: int) -> str:
        rows = (", ".join([self._date(source), *map(self._value, COLUMNS)]) for _ in range(count))
        return "VALUES " + ", ".join(f"({row})" for row in rows)

    def _value(self, column: str) -> str:
        if self.chance(0.08):
            return "NULL"
        number = self.random.randint(1, 1000)
        odd = self.pick(["'NaN'", "'Infinity'", "'-Infinity'"]) if self.chance(0.03) else None
        return {
            "k": str(1 + number % 3),
            "e": self.pick(["'sad'", "'calm'", "'glad'"]),
            "tags": self.pick(["'{}'", "'{1}'", "'{1,2}'", "'{2,NULL}'"]),
            "label": self.pick(["''", "'a'", "'A'", "'a '", "'größe'"]),
            "b": str(number > 300),
            "n": odd or self.pick(["1.5", "1.50", "2", "-2.000", f"{number}.25"]),
            # Sums of eighths are exact in any order.
            "f": odd or str(number / 8),
            # The long ones are stored out of line, or compressed.
            "doc": f"repeat('{number % 3}x', {self.pick([1, 1, 1, 2500])})",
            "sku": str(1 + number % 6),
        }.get(column, str(number))

    def _small(self, limit: int) -> str:
        return "NULL" if self.chance(0.08) else str(self.random.randint(1, limit))

    def _date(self, source: Source) -> str:
        reach = self.pick([0, 1, 1, 3, 3, 8, 40])
        day = self.day + timedelta(self.random.randint(-reach, reach))
        if self.chance(0.1):
            day = date.today()
        if source.type == KEY:
            # These keys are undated to the extension, but to_date() accepts them.
            odd = ["NULL", f"{day:%Y%m}5", f"{day:%Y%m}00", f"{day:%Y}00{day:%d}"]
            return self.pick(odd) if self.chance(0.1) else f"{day:%Y%m%d}"
        if self.chance(0.1):
            return self.pick(["NULL", "'infinity'", "'-infinity'"])
        if source.type == DATE:
            return f"'{day}'"
        local = f"timestamp '{day} {self.pick(TIMES)}'"
        if source.type == TIMESTAMP:
            return local
        # When the clocks go back, subtracting an hour gives the first of two equal local times.
        return f"({local} AT TIME ZONE '{self.zone}') - interval '{self.pick([0, 0, 1])} hours'"


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
