"""Random queries of joins, subqueries and windows, the tables that they read, and changes to those.

Every table and every subquery has the same four columns, so any can be put inside any other: two
keys `k` and `j`, a date `d` and a value `v`. Keys repeat, are sometimes NULL, and get updated.
"""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from random_marts import Definition

KEYS = 14
# Two are tracked, one is a dimension, and two are only read. Their keys differ in width.
TABLES = {"orders": "int", "lines": "bigint", "members": "int", "rates": "smallint", "tags": "int"}
COLUMNS = "k, j, d, v"
# Rows that tie in this order are equal in every column.
ORDER = "d DESC, v, j, k"


@dataclass(frozen=True)
class Rows:
    sql: str
    features: frozenset[str] = frozenset()
    # Whether every table in it is connected by a key, so that a change to any of them can be traced
    # to the few rows that it affects. src/delta/anchors.hpp explains how.
    follows_key: bool = True


class JoinedTables:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.pick = random.choice

    def creation(self) -> str:
        script = ""
        for table, key in TABLES.items():
            script += f"""
                CREATE TABLE {table} (id serial PRIMARY KEY, gone int, k {key}, j int, d date,
                                      v int, unread int);
                ALTER TABLE {table} DROP gone;
                {self.insert(table, 16)}; ANALYZE {table};"""
        return f"""{script}
            SELECT late_arrival.track('orders', 'd'), late_arrival.track('lines', 'd'),
                   late_arrival.track_dimension('members', '{{id}}', inferred => NULL)"""

    def insert(self, table: str, count: int) -> str:
        rows = (", ".join(map(self._value, "kjdv")) for _ in range(count))
        return f"INSERT INTO {table} ({COLUMNS}) VALUES " + ", ".join(f"({row})" for row in rows)

    def change(self, table: str, writer: int, writers: int) -> str:
        """Each writer has rows of its own, so that none waits for another."""
        own = f"id % {writers} = {writer}"
        one = (
            f"id = (SELECT id FROM {table} WHERE {own} ORDER BY id * 7919 % {self._prime} LIMIT 1)"
        )
        rows = self.pick([one, one, f"{own} AND k = {self.random.randint(1, KEYS)}"])
        column = self.pick(["k", "k", "j", "d", "v", "v", "unread"])
        return self.pick(
            [
                self.insert(table, self.pick([1, 1, 3])),
                *[f"UPDATE {table} SET {column} = {self._value(column)} WHERE {rows}"] * 2,
                f"DELETE FROM {table} WHERE {rows}",
            ]
        )

    @property
    def _prime(self) -> int:
        return self.pick([31, 37, 41, 43, 47, 53])

    def _value(self, column: str) -> str:
        if self.random.random() < 0.1:
            return "NULL"
        if column == "d":
            return f"date '2024-02-20' + {self.random.randint(0, 20)}"
        return str(self.random.randint(1, {"k": KEYS, "j": 4}.get(column, 9)))


class JoinQueries:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.pick = random.choice

    def mart(self, name: str) -> tuple[Definition, bool]:
        """A random mart, and the `follows_key` of the rows that it reads."""
        rows = self._rows(self.pick([1, 1, 2, 2, 3]))
        keys = self.pick([["d"], ["d", "j"], ["d", "k"], ["k"], ["j"], ["month", "j"], []])
        measures = self.pick(["", "", ", max(v) AS most", ", count(DISTINCT k) AS keys"])
        if not keys:
            measures = ""
        selected = "".join(
            "date_trunc('month', d)::date AS month, " if key == "month" else f"{key}, "
            for key in keys
        )
        query = f"SELECT {selected}count(*) AS n, sum(v) AS total{measures} FROM {rows.sql} x"
        if keys:
            query += f" GROUP BY {', '.join(keys)}"
        features = rows.features
        if self.random.random() < 0.2:
            keys = ["k"]
            query = f"SELECT DISTINCT ON (k) {COLUMNS} FROM {rows.sql} x ORDER BY k, {ORDER}"
            features |= {"no aggregate"}
        return Definition(name, query, grain=keys or None, features=features), rows.follows_key

    def _rows(self, depth: int) -> Rows:
        if depth == 0:
            return Rows(self.pick(["orders", "orders", "lines", *TABLES]))
        feature, shape = self.pick(list(SHAPES.items()))
        a, b = self._rows(depth - 1), self._rows(self.random.randint(0, depth - 1))
        sql = shape(self).format(a=a.sql, b=b.sql)
        features = a.features | {feature}
        follows_key = a.follows_key and feature not in WITHOUT_KEY
        if "{b}" in shape(self):
            features |= b.features
            follows_key &= b.follows_key
            if a.sql == b.sql:
                features |= {"self-join"}
        return Rows(f"({sql})", features, follows_key)

    def on(self) -> str:
        return self.pick(["a.k = b.k"] * 3 + ["a.k = b.k AND a.j = b.j", "b.k = a.k AND b.v > 3"])

    def joined(self, how: str) -> str:
        j, d = self.pick("ab"), self.pick("aab")
        return (
            f"SELECT a.k, {j}.j, {d}.d, a.v + coalesce(b.v, 10) AS v"
            f" FROM {{a}} a {how} {{b}} b ON {self.on()}"
        )


def _where(test: str) -> str:
    return f"SELECT {COLUMNS} FROM {{a}} a WHERE {test}"


def _combined(how: str) -> str:
    return f"SELECT {COLUMNS} FROM {{a}} a {how} SELECT {COLUMNS} FROM {{b}} b"


SHAPES: dict[str, Callable[[JoinQueries], str]] = {
    "inner join": lambda q: q.joined("JOIN"),
    "left join": lambda q: q.joined("LEFT JOIN"),
    "another hop": lambda q: (
        f"SELECT a.k, b.j, a.d, a.v * b.v AS v FROM {{a}} a {q.pick(['JOIN', 'LEFT JOIN'])} {{b}} b"
        " ON b.k = a.j"
    ),
    "right join": lambda q: (
        f"SELECT a.k, a.j, a.d, b.v FROM {{b}} b RIGHT JOIN {{a}} a ON {q.on()}"
    ),
    "full join": lambda _: (
        "SELECT k, a.j, coalesce(a.d, b.d) AS d, coalesce(a.v, 0) + coalesce(b.v, 10) AS v"
        " FROM {a} a FULL JOIN {b} b USING (k)"
    ),
    "anti-join": lambda q: (
        f"SELECT a.k, a.j, a.d, a.v FROM {{a}} a LEFT JOIN {{b}} b ON {q.on()} WHERE b.v IS NULL"
    ),
    "exists": lambda q: _where(f"EXISTS (SELECT FROM {{b}} b WHERE {q.on()})"),
    "not exists": lambda q: _where(f"NOT EXISTS (SELECT FROM {{b}} b WHERE {q.on()})"),
    "in": lambda q: _where(f"k IN (SELECT k FROM {{b}} b WHERE v > 4){q.pick(['', ' OR j = 1'])}"),
    "correlated": lambda q: _where(f"v >= (SELECT avg(v) FROM {{b}} b WHERE {q.on()})"),
    "correlated column": lambda q: (
        f"SELECT k, j, d, (SELECT sum(v)::int FROM {{b}} b WHERE {q.on()}) AS v FROM {{a}} a"
    ),
    "lateral": lambda q: (
        "SELECT a.k, a.j, a.d, top.v FROM {a} a LEFT JOIN LATERAL"
        f" (SELECT v FROM {{b}} b WHERE {q.on()} ORDER BY v LIMIT 2) top ON true"
    ),
    "pre-aggregated": lambda q: q.pick(
        [
            "SELECT k, max(j) AS j, min(d) AS d, sum(v)::int AS v FROM {a} a GROUP BY k",
            "SELECT k, j, d, count(*)::int AS v FROM {a} a GROUP BY k, j, d",
            "SELECT k, 1 AS j, d, sum(v)::int AS v FROM {a} a GROUP BY k, d HAVING sum(v) > 3",
        ]
    ),
    "distinct on": lambda _: f"SELECT DISTINCT ON (k) {COLUMNS} FROM {{a}} a ORDER BY k, {ORDER}",
    "row_number": lambda q: (
        f"SELECT {COLUMNS} FROM (SELECT {COLUMNS}, row_number() OVER"
        f" (PARTITION BY {q.pick(['k', 'k, j'])} ORDER BY {ORDER}) FROM {{a}} a) r"
        " WHERE row_number = 1"
    ),
    "window by key": lambda q: (
        f"SELECT k, j, d, {q.pick(['sum(v)', 'rank()'])} OVER (PARTITION BY k ORDER BY d)::int AS v"
        " FROM {a} a"
    ),
    "union all": lambda _: _combined("UNION ALL"),
    "set operation": lambda q: _combined(q.pick(["UNION", "EXCEPT", "EXCEPT ALL"])),
    # No key connects these tables, so they test runs that mix a rebuild with a delta.
    "not in": lambda _: _where("j NOT IN (SELECT k FROM {b} b WHERE v = 9)"),
    "overall average": lambda _: _where("v > (SELECT avg(v) - 2 FROM {b} b)"),
    "inequality": lambda _: (
        "SELECT a.k, a.j, a.d, b.v FROM {a} a LEFT JOIN {b} b ON b.k > a.k + 10"
    ),
    "same day": lambda q: (
        f"SELECT a.k, b.j, a.d, b.v FROM {{a}} a {q.pick(['JOIN', 'LEFT JOIN', 'FULL JOIN'])}"
        " {b} b ON a.d = b.d"
    ),
}
WITHOUT_KEY = {"not in", "overall average", "inequality", "same day"}
FEATURES = [*(SHAPES.keys() - WITHOUT_KEY), "self-join", "no aggregate"]
