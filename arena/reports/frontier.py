"""Quality against cost: the choices that nothing cheaper matches."""

from collections.abc import Sequence
from dataclasses import replace

from arena.findings.document import Chart, Point


def frontier_chart(title: str, points: Sequence[Point], cost: str, quality: str) -> Chart:
    """Marks the Pareto frontier. Each point's x is its cost, and y its quality."""

    def beaten(point: Point) -> bool:
        rivals = (other for other in points if (other.x, other.y) != (point.x, point.y))
        return any(other.x <= point.x and other.y >= point.y for other in rivals)

    marked = [replace(point, marked=not beaten(point)) for point in points]
    return Chart(
        title, marked, cost, quality, "The Pareto frontier: nothing cheaper scores as high", frontier=True
    )
