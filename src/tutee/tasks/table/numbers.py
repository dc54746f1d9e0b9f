"""Numbers as people write them. One file has one decimal mark."""

import re
from collections.abc import Iterable


class Notation:
    """A decimal mark, with the other mark or a space between thousands."""

    def __init__(self, mark: str, other: str) -> None:
        whole = rf"\d+|[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+"
        digits = rf"(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+"
        self.reads = re.compile(rf"[-+\u2212]?(?:{digits})(?:[eE][-+]?\d+)?", re.ASCII).fullmatch
        self._plain = str.maketrans({mark: ".", other: "", " ": "", "'": "", "\u2212": "-"})

    def values(self, cells: Iterable[str]) -> list[float]:
        """The numbers in cells that this notation reads."""
        return list(map(float, "\n".join(cells).translate(self._plain).split("\n")))


NOTATIONS = {"point": Notation(".", ","), "comma": Notation(",", ".")}
_QUANTITY = re.compile(r"[^\w]{0,3}\d")


def is_number(cell: str) -> bool:
    """Whether some notation reads a cell."""
    return any(notation.reads(cell) for notation in NOTATIONS.values())


def meant_as_numbers(cells: Iterable[str]) -> bool:
    """Whether a column holds a number, or mostly such things as 12%, $5 and dates."""
    distinct = set(cells)
    if any(map(is_number, distinct)):
        return True
    return 2 * sum(1 for cell in distinct if _QUANTITY.match(cell)) > len(distinct)
