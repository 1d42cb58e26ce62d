"""The words that people and programs write for a missing value, as `fold` spells them."""

_SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}

ALWAYS_MISSING = frozenset({"", "?", "n/a", "nan", "<na>", "\\n", *_SPREADSHEET_ERRORS})
MISSING_OR_CATEGORY = frozenset({"na", "null"})
NOT_A_VALUE = (
    ALWAYS_MISSING | MISSING_OR_CATEGORY | {"none", "nat", "n.a.", ".", "-", "--", "–", "—"}
)
"""Missing among numbers and dates, where none of these can be a value."""
