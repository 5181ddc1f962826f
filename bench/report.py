"""Lays out a workload's result as text."""

from bench.measure import Figure, Result


def render(name: str, result: Result) -> str:
    times = [f"  {who:<44}{seconds * 1000:10.1f} ms" for who, seconds in result.seconds.items()]
    figures = map(_figure, result.figures)
    notes = [f"  {note}" for note in result.notes]
    return "\n".join([f"\n{name}: {result.description}", *times, *figures, *notes])


def _figure(figure: Figure) -> str:
    line = f"  {figure.label:<44}{figure.value:10.3f}"
    if figure.target is None:
        return line
    verdict = "met" if figure.value <= figure.target else "MISSED"
    return f"{line}    target at most {figure.target:.3f}: {verdict}"
