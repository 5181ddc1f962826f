"""Random mart queries, aimed at stored groups and at the deltas that are posted to them.

A query is rows, then an aggregation, then a top. Each part is one of several named spellings, so
that the test can require a delta of every one. Every query has a whole number "total", and is
deterministic down to its decimals.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from random_marts import Definition
from random_sources import KEY, POISON, Sources, quoted

T = TypeVar("T")

DAYS = {
    "days": "d",
    "months": "date_trunc('month', d::timestamp)::date",
    "no date": None,
}
WEIGHED = "(SELECT max(weight) FROM weights w WHERE w.k = t.k)"
# The name of the column, what is grouped by, and what is selected.
KEYS = {
    "integer key": ("k", "k", "k"),
    "enum key": ("e", "e", "e"),
    "array key": ("tags", "tags", "tags"),
    "text key": ("label", "label", "label"),
    "boolean key": ("b", "b", "b"),
    "mostly NULL key": ("rare", "nullif(v % 3 = 0, false)", "nullif(v % 3 = 0, false)"),
    "out-of-line key": ("doc", "doc", "md5(doc)"),
    "subquery as key": ("weighed", WEIGHED, WEIGHED),
    "numeric key": ("n", "n", "trim_scale(n)"),
}
MEASURES = {
    "count": ["count(*)", "count(n)", "count(*) FILTER (WHERE b)"],
    "numeric sum": ["sum(n)", "sum(n * v)", "sum(v::bigint * v)", "sum(n) FILTER (WHERE k = 1)"],
    "average": ["avg(v)", "avg(n)", "avg(v::bigint)", "avg(v::smallint)"],
    "min and max": ["min(v)", "max(v)", "max(label)", "min(e)", "max(tags)", "trim_scale(max(n))"],
    "bool_and and bool_or": ["bool_and(b)", "bool_or(b)", "every(v > 100)", "bool_or(v > 900)"],
    "variance": ["variance(v)", "var_pop(v::bigint)", "var_samp(n)", "var_pop(n)"],
    "standard deviation": ["stddev(v)", "stddev_pop(v::smallint)", "stddev(n)", "stddev_pop(n)"],
    "float sum": ["sum(f)", "avg(f)", "sum(f) FILTER (WHERE b)"],
    "distinct count": ["count(DISTINCT v % 7)", "count(DISTINCT label)", "sum(DISTINCT k)"],
    "other aggregate": ["bit_or(v)", "sum(v * interval '1 s')", "array_agg(k ORDER BY k)"],
    "out-of-line value": ["sum(length(doc))", "md5(max(doc))", "count(doc)"],
    "ratio": ["sum(v)::numeric / nullif(count(k), 0)", "max(v) - min(v)"],
    "division that can fail": [f"sum(1000 / (v - ({POISON})))"],
}
GROUPINGS = {
    "ROLLUP": "ROLLUP ({})",
    "CUBE": "CUBE ({})",
    "GROUPING SETS": "GROUPING SETS (({}), ())",
}
ROWS = ["UNION ALL below", "look-up below", "dimension", "two sources", "filter"]
TOPS = [
    "ORDER BY with LIMIT",
    "window",
    "share of a total",
    "look-up above",
    "UNION ALL above",
    "aggregate above",
    "two aggregates joined",
]
FEATURES = {
    *DAYS,
    *KEYS,
    *MEASURES,
    *GROUPINGS,
    *ROWS,
    *TOPS,
    *("no GROUP BY", "HAVING", "DISTINCT", "row level", "over a mart", "over two marts"),
}
FILTERS = [
    "v > 300",
    "b",
    "k IN (SELECT k FROM weights WHERE weight > 2)",
    "e <> 'sad'",
    "length(doc) > 2 OR k = 1",
]
OTHER_COLUMNS = "k, e, tags, label, b, n, f, doc, sku"


@dataclass(frozen=True)
class Result:
    sql: str
    # It has "d" if the result has a date.
    grain: list[str]


class AggregateQueries:
    def __init__(self, sources: Sources) -> None:
        self.random, self.pick, self.chance = sources.random, sources.pick, sources.chance
        self.sources = sources
        self.features: set[str] = set()

    def marts(self, name: str) -> list[Definition]:
        """A mart, and up to two levels over it."""
        self.features = set()
        result = self.pick([*[self._top] * 7, self._row_level, self._row_level, self._distinct])()
        marts = [self._define(name, result)]
        for level in ("over a mart", "over two marts")[: self.pick([0, 0, 0, 0, 1, 2])]:
            self.features = {level}
            below = marts[-1]
            result = self._over(Result(f"TABLE {below.name}", result.grain))
            # Running a mart runs those below it, so it can fail if they can.
            upper = self._define(f"over_{below.name}", result)
            marts.append(replace(upper, is_fragile=below.is_fragile))
        return marts

    def _define(self, name: str, result: Result) -> Definition:
        is_dated = "d" in result.grain
        return Definition(
            name,
            result.sql,
            "d" if is_dated else None,
            result.grain or None,
            features=frozenset(self.features),
            takes_totals=is_dated and "total" not in result.grain,
            is_fragile="division that can fail" in self.features,
        )

    def _use(self, options: Mapping[str, T], feature: str | None = None) -> T:
        feature = feature or self.pick(list(options))
        self.features.add(feature)
        return options[feature]

    def _source(self) -> str:
        source = self.sources.any()
        column = quoted(source.column)
        day = f"to_date({column}::text, 'YYYYMMDD')" if source.type == KEY else f"{column}::date"
        return f"SELECT id, {day} AS d, v, {OTHER_COLUMNS} FROM {source.table}"

    def _rows(self) -> str:
        """A FROM item with the columns of a source. Its ids are unique."""
        one, other = self._source(), self._source()
        if self.chance(0.45):
            return f"({one}) t"
        join = self.pick(["JOIN", "JOIN", "LEFT JOIN"])
        rows = self._use(
            {
                "UNION ALL below": f"""
                    {one} UNION ALL SELECT -id, d, v + 1, {OTHER_COLUMNS} FROM ({other}) o""",
                "look-up below": f"""
                    SELECT id, d, v + weight * 1000 AS v, {OTHER_COLUMNS}
                    FROM ({one}) s {join} weights USING (k)""",
                "dimension": f"""
                    SELECT id, d, v, {OTHER_COLUMNS.replace("label", "family AS label")}
                    FROM ({one}) s {join} products USING (sku)""",
                "two sources": f"""
                    SELECT id, d, v + w AS v, {OTHER_COLUMNS}
                    FROM ({one}) s {join} (SELECT id, v AS w FROM ({other}) o) o USING (id)""",
                "filter": f"SELECT * FROM ({one}) s WHERE {self.pick(FILTERS)}",
            }
        )
        return f"({' '.join(rows.split())}) t"

    def _keys(self, count: int) -> list[tuple[str, str, str]]:
        return [self._use(KEYS, name) for name in self.random.sample(list(KEYS), count)]

    def _day(self) -> list[tuple[str, str, str]]:
        day = self._use(DAYS, self.pick(["days", *DAYS]))
        return [("d", day, day)] if day else []

    def _aggregation(self, keys: list[tuple[str, str, str]], measures: int) -> Result:
        outputs = [f"{selected} AS {name}" for name, _, selected in keys]
        grain = [name for name, _, _ in keys]
        grouped = [expression for _, expression, _ in keys]
        if keys and measures and self.chance(0.3):
            first = self.random.randrange(len(keys))
            sets = ", ".join(grouped[first:])
            grouped[first:] = [self._use(GROUPINGS).format(sets)]
            outputs.append(f"GROUPING({sets}) AS level")
            grain.append("level")
        outputs.append("sum(v) AS total")
        outputs += [f"{self.pick(self._use(MEASURES))} AS m{i}" for i in range(measures)]
        sql = f"SELECT {', '.join(outputs)} FROM {self._rows()}"
        if keys:
            sql += f" GROUP BY {', '.join(grouped)}"
        else:
            self.features.add("no GROUP BY")
        if self.chance(0.15):
            sql += self._use(
                {"HAVING": self.pick([" HAVING count(*) > 1", " HAVING max(v) > 600"])}
            )
        return Result(sql, grain)

    def _top(self) -> Result:
        day = self._day()
        keys = day + self._keys(self.pick([0, 1, 1, 2]))
        if self.chance(0.5):
            return self._aggregation(keys, self.pick([1, 2, 3]))
        shape = self.pick(TOPS)
        self.features.add(shape)
        if shape == "look-up above":
            keys = [*day, KEYS["integer key"]]
        if shape == "UNION ALL above":
            one, other = self._aggregation(keys, 0), self._aggregation(keys, 0)
            sql = (
                f"SELECT 1 AS side, * FROM ({one.sql}) a UNION ALL SELECT 2, * FROM ({other.sql}) a"
            )
            return Result(sql, ["side", *one.grain])

        inner = self._aggregation(keys, self.pick([1, 2, 3]))
        groups = f"FROM ({inner.sql}) a"
        if shape == "ORDER BY with LIMIT":
            order = ", ".join(["total DESC NULLS LAST", *inner.grain])
            return Result(f"{inner.sql} ORDER BY {order} LIMIT 4", inner.grain)
        if shape == "aggregate above":
            return self._summary(inner)
        if shape == "look-up above":
            join = self.pick(["JOIN", "LEFT JOIN"])
            return Result(f"SELECT a.*, weight {groups} {join} weights USING (k)", inner.grain)
        if shape == "two aggregates joined":
            other = self._aggregation(day, 0)
            join = self.pick(["JOIN", "LEFT JOIN"])
            joined = f"{join} ({other.sql}) o ON {'a.d = o.d' if day else 'true'}"
            return Result(f"SELECT a.*, o.total AS other {groups} {joined}", inner.grain)

        by_day = "PARTITION BY d" if day else ""
        if shape == "window":
            along = f"ORDER BY {'d' if day else 'total'}"
            figures = [f"rank() OVER ({by_day} ORDER BY total)", f"sum(total) OVER ({along})"]
        else:
            wholes = [f"sum(total) OVER ({by_day})", f"(SELECT sum(v) FROM ({self._source()}) s)"]
            figures = [f"total::numeric / nullif({whole}, 0)" for whole in wholes]
        return Result(f"SELECT a.*, {self.pick(figures)} AS figure {groups}", inner.grain)

    def _distinct(self) -> Result:
        self.features.add("DISTINCT")
        keys = self._day() + self._keys(self.pick([0, 1, 2]))
        outputs = [*(f"{selected} AS {name}" for name, _, selected in keys), "v % 3 AS total"]
        grain = [*(name for name, _, _ in keys), "total"]
        return Result(f"SELECT DISTINCT {', '.join(outputs)} FROM {self._rows()}", grain)

    def _row_level(self) -> Result:
        self.features.add("row level")
        day = self._day()
        others = self.random.sample(["k", "e", "tags", "label", "n", "f", "doc", "n * v AS nv"], 3)
        outputs = ["id", *(f"{selected} AS d" for _, _, selected in day), "v AS total", *others]
        return Result(f"SELECT {', '.join(outputs)} FROM {self._rows()}", ["id", *["d"] * len(day)])

    def _over(self, below: Result) -> Result:
        if self.chance(0.4):
            return Result(f"SELECT * FROM ({below.sql}) m WHERE total % 3 <> 1", below.grain)
        return self._summary(below)

    def _summary(self, below: Result) -> Result:
        day = self.pick(list(DAYS.values())) if "d" in below.grain else None
        other = self.pick(["count(*)", "max(total)", "avg(total)", "count(DISTINCT total)"])
        figures = f"sum(total) AS total, {other} AS other FROM ({below.sql}) m"
        if day is None:
            return Result(f"SELECT {figures}", [])
        return Result(f"SELECT {day} AS d, {figures} GROUP BY 1", ["d"])
