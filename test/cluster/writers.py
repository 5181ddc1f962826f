"""The actors of the randomised test that write to its sources."""

from datetime import date, datetime, timedelta

import psycopg
from psycopg import errors

import oracle
from acting import Actor
from cluster import Connection
from warehouse import DAYS, FIRST_DAY, PARTITIONS, SKUS, STORES
from warehouse_marts import CLICKS

IDS = 600


class Writer(Actor):
    """A transaction of writes by every path, with savepoints, that ends in any way."""

    steps = 25
    pause = 0.03
    tolerated = (*Actor.tolerated, errors.UniqueViolation, errors.ForeignKeyViolation)

    def step(self, connection: Connection) -> None:
        self.begin(connection)
        zone = self.random.choice(("UTC", "Pacific/Kiritimati", "America/Los_Angeles"))
        connection.execute(f"SET LOCAL timezone = '{zone}'")
        if self.chance(0.1):
            connection.execute("SET LOCAL late_arrival.backfill = on")
        if self.chance(0.1):
            connection.execute("SET LOCAL session_replication_role = replica")
        self.write_some(connection, depth=0)

        # An alert sends a NOTIFY, after which PostgreSQL cannot prepare the transaction.
        may_notify = False
        if self.chance(0.1):
            mart = self.any_mart()
            may_notify = mart.is_signed
            connection.execute("SELECT late_arrival.reconcile(%s)", [mart.name])
            self.write_some(connection, depth=1)
        ending = "ROLLBACK" if self.chance(0.15) else "COMMIT"
        if self.chance(0.15) and not may_notify:
            name = f"{self.seed}/{self.random.getrandbits(32)}"
            connection.execute(f"PREPARE TRANSACTION '{name}'")
            ending += f" PREPARED '{name}'"
        connection.execute(ending)

    def write_some(self, connection: Connection, depth: int) -> None:
        cap = 2 if self.chance(0.1) else "DEFAULT"
        connection.execute(f"SET LOCAL late_arrival.max_late_rows TO {cap}")
        kilobytes = self.random.randrange(2) if self.chance(0.05) else "DEFAULT"
        connection.execute(f"SET LOCAL late_arrival.max_copy_size TO {kilobytes}")
        for _ in range(self.random.randint(1, 3)):
            if depth < 2 and self.chance(0.25):
                connection.execute("SAVEPOINT s")
                self.write_some(connection, depth + 1)
                connection.execute("ROLLBACK TO s; RELEASE s" if self.chance(0.5) else "RELEASE s")
            elif self.chance(0.1):
                with connection.cursor().copy("COPY sales FROM STDIN") as copy:
                    for _ in range(self.random.randint(1, 20)):
                        copy.write_row((*self.sale(self.new_id()), *self.details()))
                self.count_statements()
            else:
                psycopg.ClientCursor(connection).execute(*self.statement())
                self.count_statements()

    def statement(self) -> tuple[str, tuple[object, ...]]:
        key = self.random.randrange(IDS)
        ticket = self.random.randrange(IDS // 20)
        sale = self.sale(self.new_id())
        row = "(%s, %s::date, %s::date, %s::int, %s::int)"
        return self.random.choice(
            (
                (f"INSERT INTO sales VALUES {row}", self.sale(key)),
                (f"INSERT INTO sales VALUES ({', '.join(['%s'] * 11)})", (*sale, *self.details())),
                (
                    """UPDATE sales SET (sku, channel, tags, price, weight, note)
                       = (%s, %s, %s, %s, %s, %s) WHERE id %% 150 = %s""",
                    (*self.details(), key % 150),
                ),
                (
                    "UPDATE sales SET amount = amount + %s WHERE note IS NOT NULL AND id %% 5 = %s",
                    (self.random.randrange(2), key % 5),
                ),
                ("DELETE FROM sales WHERE amount = (SELECT max(amount) FROM sales) AND id > 0", ()),
                (
                    """INSERT INTO refunds VALUES (%s, NULL, %s, %s, -1);
                       UPDATE refunds SET amount = 1 WHERE amount = -1""",
                    (self.new_id(), self.instant(), sale[2]),
                ),
                ("UPDATE sales SET amount = %s WHERE id = %s", (self.amount(), key)),
                ("UPDATE sales SET sold_on = %s WHERE id = %s", (self.day(), key)),
                ("UPDATE sales SET store_id = %s WHERE sold_on = %s", (self.store(), self.day())),
                ("DELETE FROM sales WHERE sold_on = %s", (self.day(),)),
                (f"DELETE FROM {self.random.choice(PARTITIONS)} WHERE id %% 97 = %s", (key % 97,)),
                (
                    f"""WITH gone AS (DELETE FROM sales WHERE id = %s)
                        INSERT INTO sales VALUES {row}""",
                    (key, *sale),
                ),
                (
                    f"""MERGE INTO sales s USING (VALUES {row}) v (id, day, arrived, store, amount)
                        ON s.id = v.id
                        WHEN MATCHED AND v.amount < 30 THEN DELETE
                        WHEN MATCHED THEN UPDATE SET amount = v.amount
                        WHEN NOT MATCHED THEN INSERT VALUES (id, day, arrived, store, amount)""",
                    self.sale(key),
                ),
                (
                    f"""DO $$ BEGIN
                          INSERT INTO sales SELECT id + i, day, arrived, store, 1 / i
                          FROM (VALUES {row}) v (id, day, arrived, store, amount),
                               generate_series(-2, 0) i;
                        EXCEPTION WHEN division_by_zero THEN
                          INSERT INTO sales VALUES {row};
                        END $$""",
                    (*sale, *self.sale(self.new_id())),
                ),
                (
                    """INSERT INTO tickets VALUES (%s) ON CONFLICT DO NOTHING;
                       INSERT INTO refunds VALUES (%s, %s, %s, %s, %s) ON CONFLICT (id)
                       DO UPDATE SET refunded_at = excluded.refunded_at""",
                    (ticket, key // 10, ticket, self.instant(), sale[2], self.amount()),
                ),
                (
                    "INSERT INTO refunds VALUES (%s, NULL, %s, %s, %s)",
                    (self.new_id(), self.instant(), sale[2], self.amount()),
                ),
                ("DELETE FROM tickets WHERE ticket_id = %s", (ticket,)),
            )
        )

    def new_id(self) -> int:
        return self.random.randrange(IDS, 2**31)

    def day(self) -> date | None:
        return None if self.chance(0.03) else date.today() if self.chance(0.1) else self.any_day()

    def instant(self) -> str | None:
        minutes = timedelta(minutes=self.random.randrange(DAYS * 24 * 60))
        start = datetime.combine(FIRST_DAY, datetime.min.time())
        return None if self.chance(0.03) else f"{start + minutes}+00"

    def store(self) -> int | None:
        return None if self.chance(0.1) else self.random.randint(1, STORES)

    def amount(self) -> int | None:
        return None if self.chance(0.1) else self.random.randrange(100)

    def sale(self, key: int) -> tuple[object, ...]:
        day = self.day()
        arrived_on = (day or FIRST_DAY) + timedelta(self.random.randrange(-1, 7))
        return key, day, arrived_on, self.store(), self.amount()

    def details(self) -> tuple[object, ...]:
        """The rest of a sale's columns."""
        choice, number = self.random.choice, self.random.randrange(1000)
        values = (
            self.random.randint(1, SKUS),
            choice(("shop", "web", "phone")),
            choice(("{}", "{1}", "{1,NULL}")),
            choice(("1.5", "1.50", f"{number}", f"{number}.125")),
            # Sums of eighths are exact in any order.
            number / 8,
            # The long ones are stored out of line.
            self.random.randbytes(choice((2, 2, 2000))).hex(),
        )
        return tuple(None if self.chance(0.1) else value for value in values)


class BulkLoader(Actor):
    """Loads thousands of rows, then changes or deletes many of them, with runs in between."""

    steps = 3
    pause = 0.4

    def step(self, connection: Connection) -> None:
        days = self.random.choice((1, 10, DAYS))
        # With many days and lags, the load leaves enough marks to be condensed.
        lags = self.random.choice((1, 17))
        first = -self.random.randrange(2**30)
        if self.chance(0.2):
            connection.execute("BEGIN; SET LOCAL late_arrival.max_copy_size = '64kB'")
        else:
            self.begin(connection)
        connection.execute(f"""
            DELETE FROM sales WHERE id < 0 AND id % 10 <> {self.random.randrange(10)};
            UPDATE sales SET amount = amount + 1 WHERE id < 0""")
        with connection.cursor().copy(
            "COPY sales (id, sold_on, arrived_on, store_id, amount, price) FROM STDIN"
        ) as copy:
            start = FIRST_DAY + timedelta(self.random.randint(0, DAYS - days))
            for i in range(1, self.random.choice((2600, 2600, 12000))):
                day = start + timedelta(i % days)
                arrived_on = day + timedelta(i % lags)
                copy.write_row((first - i, day, arrived_on, 1 + i % STORES, i % 90, i % 7))
        connection.execute("COMMIT")
        self.count_statements(3)


class Trickler(Actor):
    """Leaves so many small marks that tidying condenses them, while other snapshots are open."""

    steps = 2
    pause = 0.3

    def step(self, connection: Connection) -> None:
        pacer, *laggards = CLICKS
        # Only marks of the same dates are condensed into one.
        day = self.any_day()
        self.trickle(connection, day, self.random.randrange(50, 300))
        with self.warehouse.connect() as earlier:
            earlier.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            self.trickle(connection, day, 700)
            # A run with many marks to read tidies afterwards. The worker does so at any time.
            connection.execute("SELECT late_arrival.reconcile(%s)", [pacer.name])
            marks = oracle.count_condensed_marks(connection)
            self.warehouse.tally.add("condensing", "marks with copies", marks)
            self.warehouse.run_and_check(earlier, self.random.choice(laggards))
        self.begin_comparing(connection)
        for mart in laggards:
            self.warehouse.check_live(connection, mart)
        connection.execute("COMMIT")

    def trickle(self, connection: Connection, day: date, transactions: int) -> None:
        connection.execute(f"""DO $$ BEGIN
            FOR i IN 1..{transactions} LOOP
              IF i % 4 = 0 THEN
                UPDATE clicks SET amount = i WHERE id = currval('clicks_id_seq') - i % 3;
              ELSIF i % 4 = 3 THEN
                DELETE FROM clicks WHERE id = currval('clicks_id_seq') - 1;
              ELSE
                INSERT INTO clicks (clicked_on, arrived_on, page, amount)
                VALUES (date '{day}' + i % 3, date '{day}' + 3, i % 7, i);
              END IF;
              COMMIT;
            END LOOP; END $$""")
        self.count_statements(transactions)
