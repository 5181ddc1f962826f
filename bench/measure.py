"""What a workload is, and how its contenders are timed."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from bench.peers import Peer
from cluster import Connection, Database

# A contender is one of the alternatives that a workload compares, such as late_arrival or a plain
# table. It does one round of work, and returns the seconds that the part under test took.
Contender = Callable[[], float]


@dataclass(frozen=True)
class Figure:
    """A measured value, usually a ratio of two times. `target` is the most that it should be."""

    label: str
    value: float
    target: float | None = None


@dataclass(frozen=True)
class Result:
    description: str
    seconds: Mapping[str, float]
    figures: list[Figure]
    notes: list[str] = field(default_factory=list)


class Race(dict[str, float]):
    """The median time of each contender."""

    def __init__(self, samples: Mapping[str, list[float]]) -> None:
        super().__init__({name: statistics.median(times) for name, times in samples.items()})
        self._samples = samples

    def ratio(self, name: str, other: str, target: float | None = None) -> Figure:
        """The median of the per-round ratios, so that drift in the machine's speed cancels out."""
        rounds = zip(self._samples[name], self._samples[other], strict=True)
        return Figure(f"{name} / {other}", statistics.median(a / b for a, b in rounds), target)


@dataclass(frozen=True)
class Bench:
    db: Database
    scale: float
    rounds: int
    peers: list[Peer]

    @property
    def keyless_peers(self) -> list[Peer]:
        """The peers that can take part where the source has no primary key."""
        return [peer for peer in self.peers if not peer.needs_primary_key]

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    @contextmanager
    def own_database(self, name: str = "own") -> Iterator[Database]:
        """A new database with the extension, which is dropped afterwards."""
        self.db.sql(f"CREATE DATABASE {name}")
        db = Database(self.db.host, name)
        db.sql("CREATE EXTENSION late_arrival")
        yield db
        self.db.sql(f"DROP DATABASE {name} WITH (FORCE)")

    def race(self, contenders: Mapping[str, Contender]) -> Race:
        """Time the contenders, after one round of warming up.

        They take turns, and a different one starts each round, so that a machine whose speed
        drifts affects them alike.
        """
        names = list(contenders)
        samples: dict[str, list[float]] = {name: [] for name in names}
        for round_number in range(self.rounds + 1):
            first = round_number % len(names)
            for name in names[first:] + names[:first]:
                samples[name].append(contenders[name]())
        return Race({name: times[1:] for name, times in samples.items()})


# A workload whose cases share their set-up gives a result for each.
Workload = Callable[[Bench], Result | list[Result]]


def timed(connection: Connection, *statements: str) -> float:
    """The seconds taken to run the statements, each in its own transaction."""
    start = time.perf_counter()
    for statement in statements:
        connection.execute(statement)
    return time.perf_counter() - start


def timed_query(connection: Connection, query: str) -> float:
    """The seconds taken to compute a query's rows, without sending them to the client."""
    # With count(*), the planner would leave out the columns, and so the aggregates.
    return timed(connection, f"SELECT count(q.*) FROM ({query}) AS q")
