"""A step length that meets the strong Wolfe conditions (Nocedal and Wright, section 3.5)."""

import math
from collections.abc import Callable
from typing import NamedTuple

from naught._C import Tensor

_DECREASE, _CURVATURE = 1e-4, 0.9
_MOST_TRIALS = 25
_SHORTEST_MOVE = 1e-9


class Point(NamedTuple):
    """The loss at a distance along the line, its slope along it, and its gradient."""

    distance: float
    loss: float
    slope: float
    gradient: Tensor


def _cubic_minimum(a: Point, b: Point, low: float, high: float) -> float:
    """Where in [low, high] the cubic through the points is least; the middle if it has no dip."""
    a, b = (a, b) if a.distance <= b.distance else (b, a)
    width = b.distance - a.distance
    try:
        bend = a.slope + b.slope - 3 * (b.loss - a.loss) / width
        root = math.sqrt(bend * bend - a.slope * b.slope)
        best = b.distance - width * (b.slope + root - bend) / (b.slope - a.slope + 2 * root)
    except (ValueError, ZeroDivisionError):
        best = math.nan
    return (low + high) / 2 if math.isnan(best) else min(max(best, low), high)


def strong_wolfe(
    probe: Callable[[float], Point], start: Point, distance: float, speed: float
) -> Point:
    """Starts by trying `distance`. `speed` is how far a parameter can move in a distance of 1."""

    def is_too_high(point: Point) -> bool:
        return not point.loss <= start.loss + _DECREASE * point.distance * start.slope

    def is_flat(point: Point) -> bool:
        return abs(point.slope) <= -_CURVATURE * start.slope

    # Go further until a minimum lies between the last two points.
    trials, behind, point = 0, start, probe(distance)
    while not (is_too_high(point) or (trials > 1 and point.loss >= behind.loss)):
        if is_flat(point) or trials == _MOST_TRIALS:
            return point
        if point.slope >= 0:
            break
        nearest = point.distance + 0.01 * (point.distance - behind.distance)
        behind, point = point, probe(_cubic_minimum(behind, point, nearest, 10 * point.distance))
        trials += 1

    # Then close in.
    best, other = (point, behind) if point.loss < behind.loss else (behind, point)
    was_near_end = False
    for _ in range(trials, _MOST_TRIALS):
        low, high = sorted((best.distance, other.distance))
        if (high - low) * speed < _SHORTEST_MOVE:
            break
        distance = _cubic_minimum(best, other, low, high)
        margin = (high - low) / 10
        inside = min(max(distance, low + margin), high - margin)
        # One trial may lie near an end, but two in a row would shrink the interval too slowly.
        if was_near_end or distance in (low, high):
            distance = inside
        was_near_end = distance != inside
        point = probe(distance)
        if is_too_high(point) or point.loss >= best.loss:
            other = point
        elif is_flat(point):
            return point
        else:
            turned = point.slope * (other.distance - best.distance) >= 0
            best, other = point, best if turned else other
    return best
