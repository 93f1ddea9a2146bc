"""Statistics of attribute values, pixels and samples."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Numbers:
    """Rows of `size` numbers, as Houdini hands them over."""

    raw: bytes
    dtype: str
    size: int = 1

    def rows(self) -> NDArray[Any]:
        import numpy

        return numpy.frombuffer(self.raw, self.dtype).reshape(-1, self.size)


@dataclass(frozen=True, slots=True)
class Spread:
    """For each component, of its finite values. None where it has none."""

    min: list[float | None]
    max: list[float | None]
    mean: list[float | None]
    nan: int = 0
    infinite: int = 0
    first_bad: int | None = None

    def __str__(self) -> str:
        text = shown(self.min)
        if self.min != self.max:
            text += f" to {shown(self.max)}, mean {shown(self.mean)}"
        faults = [f"{count} {name}" for count, name in ((self.nan, "NaN"), (self.infinite, "INF")) if count]
        return f"{text}; {' and '.join(faults)}, first at {self.first_bad}" if faults else text


def spread(rows: NDArray[Any]) -> Spread:
    import numpy

    figures: list[list[float | None]] = [[], [], []]
    nan, infinite, bad = 0, 0, []
    for strided in rows.T:
        column = numpy.ascontiguousarray(strided)
        ends = (column.min(), column.max()) if len(column) else ()
        if not numpy.isfinite(ends).all():  # A NaN spreads to both ends, so sound data needs no further pass.
            finite, nans = numpy.isfinite(column), int(numpy.isnan(column).sum())
            nan, infinite = nan + nans, infinite + int((~finite).sum()) - nans
            bad.append(int(finite.argmin()))
            column = column[finite]
            ends = (column.min(), column.max()) if len(column) else ()
        found = plain([*ends, column.mean(dtype="float64")]) if ends else [None] * 3
        for series, value in zip(figures, found, strict=True):
            series.append(value)
    return Spread(figures[0], figures[1], figures[2], nan, infinite, min(bad, default=None))


def plain(values: Iterable[Any]) -> list[float | None]:
    """Numbers that JSON can hold, without the noise of single precision."""
    texts = (str(value) for value in values)
    return [
        int(text) if text.lstrip("-").isdigit() else None if "n" in text else float(f"{float(text):.8g}")
        for text in texts
    ]


def shown(values: Iterable[Any]) -> str:
    words = ["?" if each is None else f"{each:.5g}" if "." in str(each) else str(each) for each in values]
    return words[0] if len(words) == 1 else f"({', '.join(words)})"


def size_text(count: float) -> str:
    power = next((power for power in range(4) if count < 1000 ** (power + 1)), 4)
    return f"{count / 1000**power:.3g} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"
