"""Decide whether the first row of a table of features is its header."""

from collections.abc import Iterable
from itertools import pairwise

from cliquekit._io.tables.cells import is_number, is_word
from cliquekit._io.tables.header import Row, get_column_cells
from cliquekit._io.tables.table import normalise_column_name


class FeatureHeader:
    """Tells a header from a row of data, for `read_table`.

    The main sign is that categories recur further down, while the names of columns do not.
    """

    def __init__(self, known_names: Iterable[str] = ()) -> None:
        self._known = {normalise_column_name(name) for name in known_names if not is_number(name)}

    def has_known_names(self, row: Row, below: list[Row]) -> bool:
        """Say whether most words in `row` name columns that the model knows."""
        words = [normalise_column_name(cell) for cell in row if is_word(cell)]
        return 2 * sum(word in self._known for word in words) > len(words)

    def prefers_header(self, row: Row, below: list[Row]) -> bool:
        """Say whether `row` is more likely a header than data, given the rows below it."""
        columns = [get_column_cells(below, index) for index in range(len(row))]
        names = row if row[0] else row[1:]
        if len(names) > 2 and names[:-1] == [str(index) for index in range(len(names) - 1)]:
            is_name = is_word(row[-1]) or row[-1] == str(len(names) - 1)  # as pandas numbers them
            return is_name and (len(names) > 3 or row[-1] not in columns[-1])
        words = [(cell, cells) for cell, cells in zip(row, columns, strict=True) if is_word(cell)]
        new_word_columns = [cells for cell, cells in words if cell not in cells]
        if any(cells and all(map(is_number, cells)) for cells in new_word_columns):
            return True
        if len(words) < len(row) and self._known:
            return False
        numbers = [cell for cell in row if is_number(cell)]
        # A word that never recurs is usual in a column of names or ids. Beside numbers, it shows a
        # header only if they are evenly spaced, as years are, or if its column repeats values.
        counts_up = len(numbers) > 1 and all(map(str.isdecimal, numbers))
        counts_up = counts_up and len({int(b) - int(a) for a, b in pairwise(numbers)}) == 1
        is_telling = (
            not numbers
            or counts_up
            or any(len({*cells}) < len(cells) for cells in new_word_columns)
        )
        return (
            bool(new_word_columns)
            and is_telling
            and (len(new_word_columns) == len(words) or 2 * len(new_word_columns) > len(row))
        )
