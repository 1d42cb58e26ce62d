"""From the text in a column's cells to numbers, dates, durations and categories."""
