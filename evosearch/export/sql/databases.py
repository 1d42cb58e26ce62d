"""What is particular to each database: its times, its idea of equal text, and its silent casts."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlglot import Dialect, exp

from evosearch.export.sql.database import LONGEST_DURATION, Database, Reading
from evosearch.learning.description import ColumnDescription

_DIGITS = "0123456789"
_NUMBER = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$"
_DATE = "^[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}"
_CLOCK = "[0-9]{1,3}:[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?"
_LOCAL_TIME = f"{_DATE}([ T]{_CLOCK})?$"
_ZONED_TIME = f"{_DATE}[ T]{_CLOCK}(Z|[-+][0-9:]+)$"
_YEAR_LAST = {
    "day-first": "^([0-9]{1,2})[./-]([0-9]{1,2})[./-]([0-9]{4})",
    "month-first": "^([0-9]{1,2})[/-]([0-9]{1,2})[/-]([0-9]{4})",
}


class Standard(Database):
    """SQL that SQLite, DuckDB and PostgreSQL all take. Where one would guess, the query stops."""

    title = "standard SQL"
    lacks = (*Database.lacks, "highest")
    kinds = Database.kinds | {
        "time": "a date or a timestamp; in SQLite, text such as 2024-01-31 09:30:00, in UTC"
    }

    def as_text(self, x: str) -> str:
        return f"CAST({x} AS VARCHAR(4000))"

    def as_double(self, x: str) -> str:
        return f"CAST({x} AS DOUBLE PRECISION)"

    def check(self, columns: Sequence[ColumnDescription]) -> str:
        """Standard SQL has no way to raise an error but to cause one, here an overflow."""
        if not (tests := list(filter(None, map(self.unreadable, columns)))):
            return ""
        opening = "/* Stop, by an overflow, at a missing column or a cell of the wrong type. */"
        faults = "\n      OR ".join(tests)
        return f"{opening}\n    ABS({1 - 2**63} - CASE WHEN {faults} THEN 1 ELSE 0 END) < 0"

    def unreadable(self, column: ColumnDescription) -> str:
        x = self.name(column.name)
        if column.kind == "time":
            text = self.as_text(x)
            offset = f"LTRIM(SUBSTR({text}, 12), '{_DIGITS}:.') NOT IN ('', '+00:00')"
            # Only SQLite tells '1' from 1, and only there are times compared as text.
            layout = f"SUBSTR({text}, 5, 1) <> '-' OR SUBSTR({text}, 11, 1) = 'T'"
            return f"{layout} OR ('1' <> 1 AND {offset})"
        # SQLite takes the name of a missing column for a string, and MySQL any name in quotes.
        may_be_named = not column.complete or column.category_of(column.name) in column.categories
        is_name = "" if may_be_named else self.among(self.as_text(x), [column.name])
        return super().unreadable(column) or is_name

    def plain_number(self, x: str, column: ColumnDescription) -> Reading:
        if column.kind == "category":  # pandas stores such codes in SQLite as text.
            return Reading(self.as_double(x), f"{self.as_double(x)} <> {x}")
        # In SQLite, any text is greater than any number.
        limit = LONGEST_DURATION if column.kind == "duration" else "1.7e308"
        return Reading(self.as_double(x), f"COALESCE({x}, 0) > {limit}")

    def is_gap(self, column: ColumnDescription) -> str:
        if column.kind == "category" or column.gap_numbers:
            return super().is_gap(column)
        return f"{self.name(column.name)} IS NULL"

    def compare_directly(self, column: ColumnDescription, sign: str, bound: float) -> str:
        """Times compare with a literal, which a date alone sorts before, like its midnight."""
        if column.kind != "time" or sign not in (">", "<=", ">=", "<"):
            return ""
        if sign in (">=", "<"):  # The same test, with a literal just before the bound
            sign, bound = {">=": ">", "<": "<="}[sign], bound - 1e-6
        try:
            time = datetime(1970, 1, 1) + timedelta(seconds=bound)
        except OverflowError:
            return ""
        return f"{self.name(column.name)} {sign} '{time.isoformat(' ', 'microseconds')}+00:00'"


class SQLite(Database):
    """Any column may hold any type, and a cast makes 0 of what it can't read."""

    lacks = ("erf",)
    float_suffix = ""
    greatest = "MAX"
    kinds = Database.kinds | {
        "time": "text such as 2024-01-31 or 2024-01-31T09:30:00+02:00; with no offset, in UTC",
        "duration": "a number of seconds, or text such as 9:30 or 26:05:01.5",
    }

    def name(self, name: str) -> str:
        """In double quotes, the name of a missing column would be a string."""
        return "`" + name.replace("`", "``") + "`"

    def as_text(self, x: str) -> str:
        """Unlike a cast, this drops the column's collation."""
        return f"{x} || ''"

    def trimmed(self, x: str) -> str:
        return f"TRIM({x}, CHAR(9, 10, 13, 32, 160))"

    def is_text(self, x: str) -> str:
        return f"TYPEOF({x}) = 'text'"

    def failure(self, message: str, x: str) -> str:
        return f"JSON_EXTRACT('{{}}', {self.string(message + ': ')} || {x})"

    def number_from_text(self, x: str) -> str:
        return f"CASE WHEN CAST({x} AS NUMERIC) = {x} THEN CAST({x} AS REAL) END"

    def plain_number(self, x: str, column: ColumnDescription) -> Reading:
        return self.or_gap(self.number_from_text(x), x, column)

    def time(self, x: str, column: ColumnDescription) -> Reading:
        # SQLite rounds to milliseconds, so the fraction of a second is read apart.
        whole = f"REPLACE(SUBSTR({x}, 1, 19), '/', '-') || LTRIM(SUBSTR({x}, 20), '.{_DIGITS}')"
        value = f"STRFTIME('%s', {whole}) + CAST('0' || SUBSTR({x}, 20) AS REAL)"
        year_first = f"WHEN {x} GLOB '[0-9][0-9][0-9][0-9][-/]*' THEN {value}"
        return self.or_gap(f"CASE {year_first}{self._year_last(x, column)} END", x, column)

    def _year_last(self, x: str, column: ColumnDescription) -> str:
        if column.date_order != "day-first":  # With points, the day is first all the same.
            fields = (f"SUBSTR({x}, {place})" for place in ("7, 4", "4, 2", "1, 2"))
            iso = " || '-' || ".join(fields) + f" || SUBSTR({x}, 11)"
            dotted = f" WHEN {x} GLOB '*.*.*' THEN STRFTIME('%s', {iso}) + 0.0"
        else:
            dotted = ""
        if not column.date_order:
            return dotted
        # A cast reads the digits that a text starts with.
        second = f"SUBSTR(LTRIM({x}, '{_DIGITS}'), 2)"
        year = f"SUBSTR(LTRIM({second}, '{_DIGITS}'), 2)"
        month, day = (second, x) if column.date_order == "day-first" else (x, second)
        iso = f"PRINTF('%d-%02d-%02d%s', {year}, {month}, {day}, LTRIM({year}, '{_DIGITS}'))"
        return f"{dotted} ELSE STRFTIME('%s', {iso}) + 0.0"

    def duration(self, x: str, column: ColumnDescription) -> Reading:
        def clock(text: str) -> str:
            minutes = f"SUBSTR({text}, INSTR({text}, ':') + 1)"
            return (
                f"CAST({text} AS INTEGER) * 3600 + CAST({minutes} AS INTEGER) * 60"
                f" + CAST(SUBSTR({minutes}, 4) AS REAL)"
            )

        after_days = f"SUBSTR({x}, INSTR({x}, ' days ') + 6)"
        value = (
            f"CASE WHEN CAST({x} AS NUMERIC) = {x} AND ABS({x}) <= {LONGEST_DURATION}"
            f" THEN CAST({x} AS REAL)"
            f" WHEN {x} GLOB '*:[0-5][0-9]*' AND {x} NOT GLOB '*[^0-9:.]*' THEN {clock(x)}"
            f" WHEN {x} GLOB '*[0-9] days *:[0-5][0-9]*'"
            f" THEN CAST({x} AS INTEGER) * 86400 + {clock(after_days)} END"
        )
        return self.or_gap(value, x, column)


class _WithPatterns(Database):
    """A database with regular expressions and types for times."""

    lacks: tuple[str, ...] = ("erf",)
    kinds = Database.kinds | {
        "duration": "an interval, a time, a number of seconds, or text such as 9:30"
    }

    def matches(self, x: str, pattern: str) -> str:
        return exp.RegexpLike(this=exp.var(x), expression=exp.Literal.string(pattern)).sql(
            self.dialect
        )

    def trimmed(self, x: str) -> str:
        return rf"TRIM({self.as_text(x)}, E' \t\r\n' || CHR(160))"

    def epoch(self, x: str) -> str:
        """Seconds since 1970, or in an interval."""
        raise NotImplementedError

    def number_from_text(self, x: str) -> str:
        return f"CASE WHEN {self.matches(x, _NUMBER)} THEN {self.as_double(x)} END"

    def plain_number(self, x: str, column: ColumnDescription) -> Reading:
        """NaN would be greater than every number."""
        return Reading(f"NULLIF({self.as_double(x)}, 'NaN')")

    def time(self, x: str, column: ColumnDescription) -> Reading:
        if not column.date_order:
            return Reading(self.epoch(x))
        order = r"\3-\2-\1" if column.date_order == "day-first" else r"\3-\1-\2"
        iso = f"REGEXP_REPLACE({self.iso_text(x)}, '{_YEAR_LAST[column.date_order]}', '{order}')"
        branches = (
            f"WHEN {self.matches(iso, pattern)} THEN {self.epoch(f'CAST({iso} AS {kind})')}"
            for pattern, kind in ((_LOCAL_TIME, "TIMESTAMP"), (_ZONED_TIME, "TIMESTAMPTZ"))
        )
        return self.or_gap(f"CASE {' '.join(branches)} END", x, column)

    def iso_text(self, x: str) -> str:
        """A cell as text, in which a typed time has its year first."""
        return self.trimmed(x)

    def duration(self, x: str, column: ColumnDescription) -> Reading:
        text = self.trimmed(x)
        seconds = self.as_double(text)
        value = (
            f"CASE WHEN {self.matches(text, _NUMBER)}"
            f" THEN CASE WHEN ABS({seconds}) <= {LONGEST_DURATION} THEN {seconds} END"
            f" WHEN {self.matches(text, f'(^|^-|days? [-+]?){_CLOCK}$|^-?[0-9]+ days?$')}"
            f" THEN {self.epoch(f'CAST({text} AS INTERVAL)')} END"
        )
        return self.or_gap(value, x, column)


class Postgres(_WithPatterns):
    title = "PostgreSQL"
    float_suffix = ""

    def as_result(self, x: str) -> str:
        """A result made of constants alone would be a decimal."""
        return self.as_double(x)

    def is_text(self, x: str) -> str:
        return f"CAST(PG_TYPEOF({x}) AS TEXT) IN ('text', 'character varying', 'character')"

    def iso_text(self, x: str) -> str:
        """A cast would follow the session's DateStyle."""
        return f"TRIM(TO_JSON({x}) #>> '{{}}')"

    def epoch(self, x: str) -> str:
        return self.as_double(f"EXTRACT(EPOCH FROM {x})")


class DuckDB(_WithPatterns):
    lacks = ("erf", "sinh", "cosh")

    def is_text(self, x: str) -> str:
        return f"TYPEOF({x}) = 'VARCHAR'"

    def failure(self, message: str, x: str) -> str:
        return f"ERROR({self.string(message + ': ')} || {x})"

    def epoch(self, x: str) -> str:
        return f"EPOCH({x})"


class MySQL(_WithPatterns):
    """It compares text in any case, and makes a number or a date of any text."""

    title = "MySQL and MariaDB"
    lacks = Database.lacks
    kinds = Database.kinds | {
        "time": "a DATE, or a DATETIME in UTC",
        "duration": "a TIME, a number of seconds, or text such as 9:30",
    }

    def expectation(self, column: ColumnDescription) -> str:
        return "a TIMESTAMP" if column.zoned else super().expectation(column)

    def as_text(self, x: str) -> str:
        return f"CONVERT({x} USING utf8mb4)"

    def as_double(self, x: str) -> str:
        return f"({x} + 0e0)"

    def bytewise(self, x: str) -> str:
        return f"CAST({x} AS BINARY)"

    def trimmed(self, x: str) -> str:
        return f"REGEXP_REPLACE({self.as_text(x)}, '^[[:space:]]+|[[:space:]]+$', '')"

    def is_text(self, x: str) -> str:
        return f"CHARSET({x}) <> 'binary'"

    def failure(self, message: str, x: str) -> str:
        """The error for an overflow quotes the expression."""
        return f"EXP(1000 + LENGTH(CONCAT({self.string(message + ': ')}, {x})))"

    def matches(self, x: str, pattern: str) -> str:
        return f"{x} REGEXP '{pattern}'"

    def plain_number(self, x: str, column: ColumnDescription) -> Reading:
        is_word = f"{self.is_text(x)} AND NOT {self.matches(f'TRIM({x})', _NUMBER)}"
        return Reading(self.as_double(x), is_word)

    def epoch(self, x: str) -> str:
        return f"(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {x}) / 1e6)"

    def time(self, x: str, column: ColumnDescription) -> Reading:
        """A TIMESTAMP reads in the session's zone and a DATETIME in none, yet they look alike."""
        text = self.as_text(x)
        typed = f"WHEN NOT {self.is_text(x)} THEN UNIX_TIMESTAMP({x}) + 0e0 " * column.zoned
        value = f"CASE {typed}WHEN {self.matches(text, _LOCAL_TIME)} THEN {self.epoch(x)}"
        if column.date_order:
            layout = "%d/%m/%Y" if column.date_order == "day-first" else "%m/%d/%Y"
            slashed = f"REPLACE(REPLACE({text}, '.', '/'), '-', '/')"
            parsed = f"STR_TO_DATE({slashed}, '{layout} %H:%i:%s')"
            pattern = f"{_YEAR_LAST[column.date_order]}( [0-9:]+)?$"
            value += f" WHEN {self.matches(text, pattern)} THEN {self.epoch(parsed)}"
        return self.or_gap(f"{value} END", x, column)

    def duration(self, x: str, column: ColumnDescription) -> Reading:
        text, seconds = self.as_text(x), self.as_double(x)
        clock = f"TIME_TO_SEC(SUBSTRING_INDEX({text}, '.', 1))"
        fraction = f"MICROSECOND({x}) / IF({text} LIKE '-%', -1e6, 1e6)"
        value = (
            f"CASE WHEN {self.matches(text, f'^-?{_CLOCK}$')} THEN {clock} + {fraction}"
            f" WHEN {self.matches(text, _NUMBER)} AND ABS({seconds}) <= {LONGEST_DURATION}"
            f" THEN {seconds} END"
        )
        return self.or_gap(value, x, column)


class Other(Database):
    """Any other of SQLGlot's dialects, for columns of the proper types."""

    _EPOCHS = {  # noqa: RUF012
        "BigQuery": "UNIX_MICROS(CAST({} AS TIMESTAMP)) / 1e6",
        "ClickHouse": "toUnixTimestamp64Micro(toDateTime64({}, 6, 'UTC')) / 1e6",
        "Databricks": "UNIX_MICROS(CAST({} AS TIMESTAMP)) / 1e6",
        "Redshift": "CAST(EXTRACT(EPOCH FROM {}) AS DOUBLE PRECISION)",
        "Snowflake": "DATE_PART(EPOCH_MICROSECOND, CAST({} AS TIMESTAMP_TZ)) / 1e6",
        "Spark": "UNIX_MICROS(CAST({} AS TIMESTAMP)) / 1e6",
        "Trino": "TO_UNIXTIME({})",
    }

    def as_text(self, x: str) -> str:
        """Oracle can't compare its unbounded text."""
        return self._cast(x, "VARCHAR(4000)" if self.title == "Oracle" else "TEXT")

    def expectation(self, column: ColumnDescription) -> str:
        if column.kind == "time":
            return "a date or a timestamp; set the session's time zone to UTC"
        return super().expectation(column)

    def time(self, x: str, column: ColumnDescription) -> Reading:
        if self.title not in self._EPOCHS:
            return super().time(x, column)
        return Reading(f"({self._EPOCHS[self.title].format(x)})")


class SqlServer(Database):
    title = "SQL Server"

    def string(self, text: str) -> str:
        return "N" + super().string(text)

    def as_text(self, x: str) -> str:
        return f"CAST({x} AS NVARCHAR(4000))"

    def bytewise(self, x: str) -> str:
        return f"{x} COLLATE Latin1_General_BIN2"

    def time(self, x: str, column: ColumnDescription) -> Reading:
        instant = f"CAST({x} AS DATETIMEOFFSET)"
        return Reading(f"(DATEDIFF_BIG(MICROSECOND, '1970-01-01T00:00:00Z', {instant}) / 1e6)")


_DATABASES = {
    "": Standard,
    "duckdb": DuckDB,
    "mysql": MySQL,
    "postgres": Postgres,
    "sqlite": SQLite,
    "tsql": SqlServer,
}
_ALIASES = {"mariadb": "mysql", "mssql": "tsql", "postgresql": "postgres", "standard": ""}


def database_for(dialect: str | None) -> Database:
    """Raises `ValueError` if SQLGlot has no such dialect."""
    name = str(dialect or "").lower()
    name = _ALIASES.get(name, name)
    return _DATABASES.get(name, Other)(Dialect.get_or_raise(name))
