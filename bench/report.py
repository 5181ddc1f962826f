"""Lays out a workload's result as text."""

from bench.measure import Ratio, Result


def render(name: str, result: Result) -> str:
    times = [f"  {who:<36}{seconds * 1000:10.1f} ms" for who, seconds in result.seconds.items()]
    return "\n".join([f"\n{name}: {result.description}", *times, *map(_ratio, result.ratios)])


def _ratio(ratio: Ratio) -> str:
    line = f"  {ratio.label:<36}{ratio.value:10.3f}"
    if ratio.target is None:
        return line
    verdict = "met" if ratio.value <= ratio.target else "MISSED"
    return f"{line}    target at most {ratio.target:.3f}: {verdict}"
