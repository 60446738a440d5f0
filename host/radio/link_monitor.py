"""Detects a radio that accepts writes but has stopped delivering them."""

from collections.abc import Hashable

_MIN_MISSED_POLLS = 4
_MAX_ROUND_TRIP_MS = 600


class LinkMonitor:
    """The link is down when no robot that has ever replied still replies in time."""

    def __init__(self) -> None:
        self._known_robots: set[Hashable] = set()
        self._missed_poll_count = 0

    @property
    def is_down(self) -> bool:
        """Whether too many consecutive polls have had no timely reply."""
        # The latest poll's reply may still be in transit.
        return self._missed_poll_count > max(_MIN_MISSED_POLLS, len(self._known_robots))

    def record_poll(self, robot: Hashable) -> None:
        """Count a poll of `robot` as missed until a reply arrives."""
        if robot in self._known_robots:
            self._missed_poll_count += 1

    def record_reply(self, robot: Hashable, round_trip_ms: int) -> None:
        """Clear the count of missed polls, unless the reply answers a queued poll."""
        self._known_robots.add(robot)
        if round_trip_ms <= _MAX_ROUND_TRIP_MS:
            self._missed_poll_count = 0
