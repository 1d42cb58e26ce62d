"""The largest tables that are read."""

COLUMNS = 50_000
LINE_CHARACTERS = 4_000_000
CELLS_IN_MEMORY = 200_000_000
BYTES_IN_MEMORY = 4_000_000_000
WORKBOOK_BYTES = 1_000_000_000
WORKBOOK_CELLS = 40_000_000


def check_columns(count: int) -> None:
    if count > COLUMNS:
        raise ValueError(f"The table has {count:,} columns; the limit is {COLUMNS:,}.")


def check_fits_in_memory(cells: float, size: int) -> None:
    if cells > CELLS_IN_MEMORY or size > BYTES_IN_MEMORY:
        raise ValueError(
            f"The table is over the limit of {CELLS_IN_MEMORY:,} cells or "
            f"{BYTES_IN_MEMORY / 1e9:g} GB. Fit on a sample of its rows."
        )
