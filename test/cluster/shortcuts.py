"""What runs say at DEBUG1: the shortcuts that they took, and those that failed.

A failed shortcut gives way to a slower path with the right result, so no comparison shows it.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from psycopg.errors import Diagnostic

from cluster import Connection

# The shortcuts that work from copies of the changed rows.
DELTAS = {"posted to groups", "changed rows"}
# The shortcuts that live() can take. It publishes nothing, so it cannot take the three below.
OF_LIVE = DELTAS | {"recomputed groups", "rows from stored groups"}
ALL = OF_LIVE | {"compared by grain", "held by grain", "totals by grain"}
# The shortcuts that follow joins.
OF_JOINS = {"by key", "several inputs", "dates by key"}

_TAKEN = "shortcut: "
_FAILED = "a shortcut failed"
_TOO_DEAR = "a rebuild is estimated to be cheaper"


@dataclass
class Report:
    taken: list[str] = field(default_factory=list)
    # The errors.
    failures: list[str] = field(default_factory=list)
    chose_rebuild: bool = False


@contextmanager
def listening(connection: Connection) -> Iterator[Report]:
    """The connection needs client_min_messages = debug1."""
    report = Report()

    def note(notice: Diagnostic) -> None:
        message = notice.message_primary or ""
        if message == _FAILED:
            report.failures.append(notice.message_detail or "")
        elif message.startswith(_TOO_DEAR):
            report.chose_rebuild = True
        elif message.startswith(_TAKEN):
            report.taken.append(message.removeprefix(_TAKEN))

    connection.add_notice_handler(note)
    try:
        yield report
    finally:
        connection.remove_notice_handler(note)


def failures_in(log: str) -> list[str]:
    """The errors of every process, from the log of a server with log_min_messages = debug1."""
    return re.findall(rf"DEBUG:  {_FAILED}\n(?:.*DETAIL:  (.*))?", log)
