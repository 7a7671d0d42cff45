"""A count for each of the last days."""

from msgspec import Struct


class DayCounts(Struct, array_like=True, omit_defaults=True, gc=False):
    last_day: int = 0
    # The count of `last_day` stands last.
    counts: list[int] = []

    def add(self, day: int, kept_days: int, count: int = 1) -> None:
        counts = self.counts
        if day == self.last_day and counts:
            counts[-1] += count
            return
        if day > self.last_day or not counts:
            gap = day - self.last_day
            counts[:] = [*counts, *[0] * gap][-kept_days - 1 :] if 0 < gap <= kept_days else [0]
            self.last_day = day
        age = self.last_day - day
        if age <= kept_days:
            if age >= len(counts):
                counts[:0] = [0] * (age + 1 - len(counts))
            counts[-1 - age] += count

    def since(self, day: int) -> int:
        days = self.last_day - day + 1
        return sum(self.counts[-days:]) if days > 0 else 0
