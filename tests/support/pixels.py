"""What a line chart shows of some rows, pixel column by pixel column, worked out in plain Python."""

import itertools
import math


def is_gap(y):
    return y is None or isinstance(y, str)  # NaN and the infinities are strings in a result


def columns_of(points, low, high, width):
    """For (x, y) pairs: the points of each unbroken run in each pixel column that is in view."""
    shown = sorted(
        (point for point in points if point[0] is not None and low <= point[0] <= high), key=lambda p: p[0]
    )
    runs = (list(run) for gap, run in itertools.groupby(shown, lambda point: is_gap(point[1])) if not gap)

    def pixel(point):
        return min(width - 1, math.floor((point[0] - low) * width / (high - low)))

    return {
        (number, k): list(inside)
        for number, run in enumerate(runs)
        for k, inside in itertools.groupby(run, pixel)
    }


def heights(points, *view):
    return {
        key: (min(y for _, y in found), max(y for _, y in found))
        for key, found in columns_of(points, *view).items()
    }


def picture(points, low, high, width):
    """Each column's first point, last point and height, and the nearest point beyond each edge."""
    ends = {key: (found[0], found[-1]) for key, found in columns_of(points, low, high, width).items()}
    before = max((point for point in points if point[0] is not None and point[0] < low), default=None)
    after = min((point for point in points if point[0] is not None and point[0] > high), default=None)
    return ends, heights(points, low, high, width), before, after
