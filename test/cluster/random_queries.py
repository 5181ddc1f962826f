"""Random mart queries, aimed at the proof that maps source dates to mart dates.

Every generated relation has the columns d (some kind of date), k and v (integers), so any one can
be nested in any other. Every query is deterministic: an order that matters ends with all three.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from random_marts import Definition
from random_sources import DATE, KEY, NAMES, TIMESTAMP, TIMESTAMPTZ, ZONES, Sources, quoted

UNITS = ["hour", "day", "week", "month", "quarter", "year"]
INTERVALS = ["1 day", "6 hours", "90 minutes", "36 hours", "1 month", "1 month -3 days 5 hours"]

# Numbers whose decimals vary, and among which some are not finite.
ODD = "CASE v % 23 WHEN 0 THEN 'NaN' WHEN 1 THEN 'Infinity' ELSE round(v / 7.0, (v % 4)::int) END"
ADDITIVE = [
    f"sum({ODD})",
    f"avg({ODD})",
    "sum(v * 0.25 + k)",
    "avg(v) FILTER (WHERE v > 300)",
    "sum(v) FILTER (WHERE k = 2)",
    "count(v)",
    "max(v) - min(v)",
    "min(v::text)",
]


@dataclass(frozen=True)
class Typed:
    """An expression and its type, or a query and the type of its column d."""

    sql: str
    type: str


class DateQueries:
    def __init__(self, sources: Sources) -> None:
        self.random, self.pick, self.chance = sources.random, sources.pick, sources.chance
        self.sources = sources.all
        self.zone = sources.zone
        # The statements that create the views that queries have used so far.
        self.views: list[str] = []

    def marts(self, name: str) -> list[Definition]:
        """A mart, and sometimes one over it."""
        views_before = len(self.views)
        inner = self._relation(self.pick([0, 1, 1, 1, 2, 2, 3]))
        day = self._chain(Typed("t.d", inner.type), self.pick([0, 0, 1]))[-1]
        key = self.pick(
            ["k", "k", "k::text", "ARRAY[k]", "to_jsonb(k)", "k > 1", "k * interval '1 hour'"]
        )
        extra = self.pick(["count(*)", "to_json(min(v))", "point(count(v), 1)"])
        if self.chance(0.4):
            # A shape whose changes can be applied, or at least confined to their groups.
            inner = self.pick([self._relation, self._relation, self._projection, self._lookup])(0)
            day = self._chain(Typed("t.d", inner.type), self.pick([0, 0, 1]))[-1]
            key = self.pick(["k", "k::text", "v % 9"])
            extra = self.pick([*ADDITIVE, "count(DISTINCT v)", "array_agg(v ORDER BY v)"])
        having = self.pick(["", "", "", "HAVING count(*) > 1"])
        names = self.random.sample(NAMES, 4)
        d, k, total, other = map(quoted, names)
        query = (
            f"SELECT {day.sql} AS {d}, {key} AS {k}, sum(v) AS {total}, {extra} AS {other} "
            f"FROM ({inner.sql}) t GROUP BY 1, 2 {having}"
        )
        date_column = self.pick([names[0], None])
        marts = [Definition(name, query, date_column, views=self.views[views_before:])]
        if self.chance(0.15):
            coarse = self._step(Typed(d, day.type))
            upper = f"SELECT {coarse.sql} AS d, sum({total}) AS v FROM {name} GROUP BY 1"
            marts.append(Definition(f"over_{name}", upper))
        return marts

    def _step(self, inner: Typed) -> Typed:
        e, unit, sign = inner.sql, self.pick(UNITS), self.pick("+-")
        if inner.type == KEY:
            return Typed(f"to_date({e}::text, 'YYYYMMDD')", DATE)
        moment = TIMESTAMPTZ if inner.type == TIMESTAMPTZ else TIMESTAMP
        truncated = TIMESTAMP if inner.type == TIMESTAMP else TIMESTAMPTZ
        cast = self.pick([DATE, DATE, TIMESTAMP, TIMESTAMPTZ])
        options = [
            Typed(f"{e}::{cast}", cast),
            Typed(f"date_trunc('{unit}', {e})", truncated),
            Typed(f"date_trunc('{unit}', {e})::date", DATE),
            Typed(f"({e} {sign} interval '{self.pick(INTERVALS)}')", moment),
        ]
        if inner.type == DATE:
            options.append(Typed(f"({e} {sign} {self.pick([1, 2, 7])})", DATE))
            return self.pick(options)
        named = f"'{self.pick([self.zone, self.pick(ZONES)])}'"
        zone = self.pick([named, named, "'EST'", "'UTC+99'", "interval '-80 hours'"])
        stride = self.pick(["15 minutes", "7 hours", "1 day", "3 days"])
        origin = f"{moment} '1980-01-01 {self.pick(['00:00', '06:10'])}'"
        options += [
            Typed(f"({e} AT TIME ZONE {zone})", TIMESTAMPTZ if moment == TIMESTAMP else TIMESTAMP),
            Typed(f"date_bin('{stride}', {e}, {origin})", moment),
            Typed(f"date_trunc('hour', {e})", moment),
            Typed(f"{e}::{moment}(0)", moment),
        ]
        if inner.type == TIMESTAMPTZ:
            options.append(Typed(f"date_trunc('{unit}', {e}, {named})", TIMESTAMPTZ))
        return self.pick(options)

    def _chain(self, base: Typed, steps: int) -> list[Typed]:
        chain = [base]
        for _ in range(steps):
            chain.append(self._step(chain[-1]))
        return chain

    def _comparable(self, expressions: Sequence[Typed]) -> list[Typed]:
        if all(each.type == KEY for each in expressions):
            return list(expressions)
        return [self._step(each) if each.type == KEY else each for each in expressions]

    def _relation(self, depth: int) -> Typed:
        if depth == 0:
            source = self.pick(self.sources)
            sql = f"SELECT {quoted(source.column)} AS d, k, v FROM {source.table}"
            return Typed(sql, source.type)
        shapes: list[Callable[[int], Typed]] = [
            *[self._projection, self._join, self._window] * 3,
            self._grouping,
            self._grouping_sets,
            self._set_operation,
            self._set_operation,
            self._choice,
            self._named,
            self._lookup,
        ]
        return self.pick(shapes)(depth - 1)

    def _from(self, depth: int) -> tuple[str, list[Typed]]:
        """A FROM clause with alias t, and ever larger expressions over its date."""
        inner = self._relation(depth)
        return f"FROM ({inner.sql}) t", self._chain(Typed("t.d", inner.type), self.pick([0, 1, 2]))

    def _projection(self, depth: int) -> Typed:
        source, chain = self._from(depth)
        day = self._step(chain[-1])
        where = self.pick(["", "WHERE v > 200", "WHERE k IS DISTINCT FROM 2"])
        return Typed(f"SELECT {day.sql} AS d, k, v {source} {where}", day.type)

    def _grouping(self, depth: int) -> Typed:
        source, chain = self._from(depth)
        day = chain[-1]
        total = self.pick(["sum(v)", "max(v) FILTER (WHERE v < 700)", "count(DISTINCT v)"])
        having = self.pick(["", "HAVING count(*) > 1"])
        group = f"GROUP BY {self.pick(chain).sql}, k {having}"
        return Typed(f"SELECT {day.sql} AS d, k, {total} AS v {source} {group}", day.type)

    def _grouping_sets(self, depth: int) -> Typed:
        """Subtotals, and sometimes a window or DISTINCT ON whose key is NULL in them."""
        source, chain = self._from(depth)
        fine, coarse = chain[-1], self._step(chain[-1])
        day, other = self.pick([(fine, coarse), (coarse, fine)])
        sets = self.pick(
            [
                f"{day.sql}, ROLLUP ({other.sql}, k)",
                f"{day.sql}, CUBE ({other.sql}, k)",
                f"ROLLUP ({day.sql}, {other.sql}, k)",
            ]
        )
        key = self.pick([day, other]).sql
        distinct, total, order = self.pick(
            [
                ("", "sum(v)", ""),
                ("", f"sum(sum(v)) OVER (PARTITION BY {key})", ""),
                ("", f"sum(sum(v)) OVER (ORDER BY {key})", ""),
                (f"DISTINCT ON ({key})", "sum(v)", f"ORDER BY {key}, 3, 2, 1"),
            ]
        )
        outputs = f"{distinct} {day.sql} AS d, k, {total} AS v"
        return Typed(f"SELECT {outputs} {source} GROUP BY {sets} {order}", day.type)

    def _join(self, depth: int) -> Typed:
        aliases = "abc"[: self.pick([2, 2, 3])]
        inputs = [self._relation(depth if alias == "a" else 0) for alias in aliases]
        self.random.shuffle(inputs)
        tables = [f"({each.sql}) {alias}" for each, alias in zip(inputs, aliases, strict=True)]
        days = self._comparable(
            [
                self._chain(Typed(f"{alias}.d", each.type), self.pick([0, 0, 1]))[-1]
                for each, alias in zip(inputs, aliases, strict=True)
            ]
        )

        def joined(left: str, right: str, i: int, j: int) -> str:
            kind = self.pick(["INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL"])
            by_date, by_key = f"{days[i].sql} = {days[j].sql}", f"{aliases[i]}.k = {aliases[j]}.k"
            # A full join needs a condition that can be hashed or merged.
            options = [f"{by_date} AND {by_key}"] * 4 + [f"{by_key} AND ({by_date} OR {by_key})"]
            if kind != "FULL" or days[i].type == days[j].type:
                options += [by_date] * 3
            return f"({left} {kind} JOIN {right} ON {self.pick(options)})"

        if len(tables) == 2:
            tree = joined(tables[0], tables[1], 0, 1)
        elif self.chance(0.5):
            tree = joined(joined(tables[0], tables[1], 0, 1), tables[2], self.pick([0, 1]), 2)
        else:
            tree = joined(tables[0], joined(tables[1], tables[2], 1, 2), 0, self.pick([1, 2]))
        day = self.pick([days[0], *days, Typed("a.d", inputs[0].type)])
        if days[0].type == days[1].type and "FULL" in tree:
            day = Typed(f"coalesce({days[0].sql}, {days[1].sql})", days[0].type)
        total = " + ".join(f"coalesce({alias}.v, 7)" for alias in aliases)
        where = self.pick([*[""] * 4, "WHERE b.d IS NULL", f"WHERE {days[0].sql} = {days[-1].sql}"])
        return Typed(f"SELECT {day.sql} AS d, a.k, {total} AS v FROM {tree} {where}", day.type)

    def _lookup(self, depth: int) -> Typed:
        inner, other = self._relation(depth), self._relation(0)
        a, b = self._comparable([Typed("a.d", inner.type), Typed("b.d", other.type)])
        matches = f"FROM ({other.sql}) b WHERE {b.sql} = {a.sql}"
        weight, rest = self.pick(
            [
                ("weight", "JOIN weights USING (k)"),
                ("weight", "LEFT JOIN weights USING (k)"),
                ("1", f"WHERE NOT EXISTS (SELECT {matches})"),
                ("n", f", LATERAL (SELECT count(*) AS n {matches}) counted"),
            ]
        )
        return Typed(f"SELECT d, k, v * {weight} AS v FROM ({inner.sql}) a {rest}", inner.type)

    def _frame(self, offsets: Sequence[str]) -> str:
        bounds = [
            "UNBOUNDED PRECEDING",
            f"{self.pick(offsets)} PRECEDING",
            "CURRENT ROW",
            f"{self.pick(offsets)} FOLLOWING",
            "UNBOUNDED FOLLOWING",
        ]
        start = self.pick([0, 1, 1, 2, 3])
        end = self.pick([end for end in [1, 2, 2, 3, 4] if end >= start])
        exclude = self.pick(["", "", "EXCLUDE CURRENT ROW", "EXCLUDE GROUP", "EXCLUDE TIES"])
        return f"BETWEEN {bounds[start]} AND {bounds[end]} {exclude}"

    def _window_function(self, chain: Sequence[Typed]) -> str:
        key = self.pick(chain)
        partition = self.pick(["", "", "k", self.pick(chain).sql, self._step(key).sql])
        order = f"ORDER BY {key.sql} {self.pick(['', '', 'DESC', 'NULLS FIRST'])}"
        total_order = f"{order}, t.d, k, v"
        spans = ["'0'", "'3 hours'", "'1 day'", "'6 days'", "'1 month'", "'1 month -30 days'"]
        span_frame = self._frame(["1", "100"] if key.type == KEY else spans)
        row_frame = self._frame(["1", "3"])
        by_position = [
            "lag(v)",
            "lag(v, 2, 0)",
            "lag(v, -1)",
            "lead(v)",
            "row_number()",
            "ntile(3)",
        ]
        function, window = self.pick(
            [
                ("sum(v)", ""),
                (self.pick(["sum(v)", "rank()", "dense_rank()"]), order),
                ("sum(v)", f"{order} RANGE {span_frame}"),
                ("sum(v)", f"{order} RANGE {span_frame}"),
                ("sum(v)", f"{order} GROUPS {row_frame}"),
                (self.pick(["sum(v)", "last_value(v)"]), f"{total_order} ROWS {row_frame}"),
                (self.pick(by_position), total_order),
            ]
        )
        return f"{function} OVER ({'PARTITION BY ' + partition if partition else ''} {window})"

    def _window(self, depth: int) -> Typed:
        source, chain = self._from(depth)
        day = self.pick([chain[-1], *chain])
        total = f"coalesce({self._window_function(chain)}, 0)"
        if self.chance(0.25):
            total += f" + coalesce({self._window_function(chain)}, 0)"
        # The remainder keeps nested sums within an integer.
        return Typed(f"SELECT {day.sql} AS d, k, (({total}) % 9973)::int AS v {source}", day.type)

    def _set_operation(self, depth: int) -> Typed:
        inputs = [self._relation(depth), self._relation(0)]
        self.random.shuffle(inputs)
        days = self._comparable([Typed("t.d", each.type) for each in inputs])
        operation = self.pick(["UNION ALL", "UNION ALL", "UNION", "INTERSECT", "EXCEPT ALL"])
        value = "v" if operation == "UNION ALL" else "1"
        branches = (
            f"SELECT {day.sql} AS d, k, {value} AS v FROM ({each.sql}) t"
            for day, each in zip(days, inputs, strict=True)
        )
        widest = max((day.type for day in days), key=[KEY, DATE, TIMESTAMP, TIMESTAMPTZ].index)
        return Typed(f" {operation} ".join(branches), widest)

    def _choice(self, depth: int) -> Typed:
        source, chain = self._from(depth)
        day, key = self.pick(chain), self.pick(chain).sql
        outputs = f"{day.sql} AS d, k, v {source}"
        options = [
            f"SELECT DISTINCT ON ({key}) {outputs} ORDER BY {key}, v, k, t.d",
            f"SELECT DISTINCT {outputs}",
            f"SELECT {outputs} ORDER BY v, k, t.d {self.pick(['LIMIT 9', 'OFFSET 4'])}",
        ]
        return Typed(self.pick(options), day.type)

    def _named(self, depth: int) -> Typed:
        inner = self._relation(depth)
        if self.chance(0.5):
            name = f"view_{len(self.views)}"
            barrier = self.pick(["", "WITH (security_barrier)"])
            self.views.append(f"CREATE VIEW {name} {barrier} AS {inner.sql}")
            return Typed(f"SELECT * FROM {name}", inner.type)
        body = self.pick(
            [
                "SELECT * FROM w",
                "SELECT d, a.k, a.v + b.v AS v FROM w a FULL JOIN w b USING (d, k)",
                "SELECT d, k, v + (SELECT count(*) FROM w) AS v FROM w",
            ]
        )
        how = self.pick(["", "MATERIALIZED"])
        return Typed(f"SELECT * FROM (WITH w AS {how} ({inner.sql}) {body}) t", inner.type)
