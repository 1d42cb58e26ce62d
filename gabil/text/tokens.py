"""Cutting rule text into words and marks, and reading names and values from them."""

import codecs
import math
import re
from collections.abc import Callable, Collection
from datetime import UTC, datetime
from typing import Literal, NamedTuple, NoReturn

from evosearch.learning.columns import Category
from evosearch.text import quote
from gabil.model.conditions import DATE, NUMERAL

MAX_CHARACTERS = 2_000_000

_TOKEN = re.compile(
    r"""(?P<space>[^\S\n]+|\#[^\n]*)
    |(?P<end>[\n;])
    |(?P<quoted>'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|“[^”\n]*+”|‘[^’\n]*+’|`[^`\n]*+`)
    |(?P<mark><=|>=|=<|=>|->|!=|<>|==|&&|[<>=≤≥≠→&{}()\[\],]|:(?!\S))
    |(?P<word>(?:(?!->|!=|:(?!\S))[^\s;<>=≤≥≠→&{}()\[\],])+)""",
    re.VERBOSE,
)
_SAME_AS = {
    **{"≤": "<=", "=<": "<=", "≥": ">=", "≠": "!=", "<>": "!=", "==": "=", "&": "and", "&&": "and"},
    **{"->": "then", "=>": "then", "→": "then", "otherwise": "else", "elif": "elseif"},
}
_AFTER_NAME = {
    *("<", "<=", ">", ">=", "=", "!=", "is", "in", "not", "between"),
    *("and", "or", "then", "above", "below", "from"),
}


class Token(NamedTuple):
    """A piece of the text. `key` is what it means as a keyword or a mark."""

    kind: Literal["word", "quoted", "mark", "end"]
    key: str
    line: int
    start: int
    stop: int


class Value(NamedTuple):
    """A name, a category or a number as it was written."""

    text: str
    quoted: bool
    line: int

    @property
    def number(self) -> float | None:
        text = self.text.replace("−", "-")
        if self.quoted or not re.fullmatch(NUMERAL, text):
            return None
        if not math.isfinite(number := float(text)):
            fail(self.line, f"{quote(text)} is too large a number")
        return number

    @property
    def time(self) -> float | None:
        """Seconds since 1970. A time with no offset is in UTC."""
        if self.quoted or not re.match(DATE, self.text):
            return None
        try:
            moment = datetime.fromisoformat(self.text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).timestamp()
        except (ValueError, OverflowError):
            fail(self.line, f"{quote(self.text)} is no date. Write one like 2024-01-31")

    @property
    def category(self) -> Category:
        if not self.quoted and self.text.lower() in ("false", "true"):
            return self.text.lower() == "true"
        if (number := self.number) is None:
            return self.text
        if re.fullmatch(r"-?[1-9]\d*|0", self.text):
            return int(self.text)
        return self.text if re.match(r"0\d", self.text) else number  # 02134 is a code.


def fail(line: int, fault: str) -> NoReturn:
    raise ValueError(f"The rules can't be read: line {line}: {fault}.")


class Tokens:
    """The tokens of a text, and a place among them. Nothing in the text is ever evaluated."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise ValueError(f"Rules are given as text, not as {type(text).__name__}.")
        if len(text) > MAX_CHARACTERS:
            raise ValueError(f"The rules are over the limit of {MAX_CHARACTERS:,} characters.")
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.tokens: list[Token] = []
        self.place, line = 0, 1
        for found in _TOKEN.finditer(self.text):
            kind, key = found.lastgroup, found[0].lower()
            if kind != "space":
                key = {"quoted": "", "end": "\n"}.get(str(kind), _SAME_AS.get(key, key))
                self.tokens.append(Token(kind, key, line, *found.span()))  # type: ignore[arg-type]
            line += found[0] == "\n"
        last = self.tokens[-1].line if self.tokens else 1
        self.tokens.append(Token("end", "\n", last, len(self.text), len(self.text)))

    @property
    def finished(self) -> bool:
        """Whether only blank lines are left. This moves past any that come first."""
        while self.place < len(self.tokens) - 1 and self.peek().kind == "end":
            self.place += 1
        return self.place >= len(self.tokens) - 1

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[min(self.place + ahead, len(self.tokens) - 1)]

    def take(self, *keys: str) -> bool:
        """Move past these keywords or marks, if they come next."""
        found = all(self.peek(ahead).key == key for ahead, key in enumerate(keys))
        self.place += len(keys) * found
        return found

    def take_on_any_line(self, key: str) -> bool:
        place = self.place
        if self.finished or not self.take(key):
            self.place = place
        return self.place != place

    def expect(self, *keys: str) -> None:
        if not self.take(*keys):
            self.expected(quote(" ".join(keys)))

    def expected(self, what: str) -> NoReturn:
        token = self.peek()
        found = quote(self.text[token.start : token.stop])
        fail(
            token.line, f"expected {what}, but found {'its end' if token.kind == 'end' else found}"
        )

    def end_line(self) -> None:
        """Move past a note in brackets, which must be all that is left of the line."""
        if self.take("("):
            self.skip_line()
        if self.peek().kind != "end":
            self.expected("the end of the line")

    def skip_line(self) -> None:
        while self.peek().kind != "end":
            self.place += 1

    def value(self, what: str, stops: Collection[str] | Callable[[], bool] = ()) -> Value:
        """Quoted text, or else the words up to a mark or one of the keywords `stops`."""
        first, place = self.peek(), self.place
        if first.kind == "quoted":
            self.place += 1
            return Value(self._unquoted(first), True, first.line)
        while self.peek().kind == "word":
            if stops() if callable(stops) else self.peek().key in stops:
                break
            self.place += 1
        if self.place == place:
            self.expected(what)
        self._take_unit()
        text = " ".join(self.text[first.start : self.peek(-1).stop].split())
        if text[0] in "'\"“‘`":
            fail(first.line, f"the quote that opens {quote(text)} is never closed")
        return Value(text, False, first.line)

    def amount(self, what: str, stops: Collection[str] | Callable[[], bool] = ()) -> Value:
        """A `value` that may be a number with a currency sign, or with commas between thousands."""
        value = self.value(what, stops)
        text = re.sub(r"^([-+−]?)[$€£]", r"\1", value.text)
        if value.quoted or not re.fullmatch(NUMERAL, text):
            return value
        while self.peek().key == "," and self.peek(1).start == self.peek(-1).stop + 1:
            if not re.fullmatch(r"\d{3}(\.\d+)?", self.peek(1).key) or re.match(r"\D?0|.*\.", text):
                fail(value.line, "write decimals with a point, as in 1.5")
            text += self.peek(1).key
            self.place += 2
        return value._replace(text=text)

    def number(self, what: str) -> float:
        """One word that is a number."""
        token = self.peek()
        number = Value(token.key, False, token.line).number
        if number is None:
            self.expected(what)
        self.place += 1
        return number

    def _take_unit(self) -> None:
        """Move past brackets that end a name, as in `length (cm) > 3`. Others hold a note."""
        length = 1
        while self.peek().key == "(" and self.peek(length).kind == "word":
            length += 1
        if length > 1 and self.peek(length).key == ")" and self.peek(length + 1).key in _AFTER_NAME:
            self.place += length + 1

    def _unquoted(self, token: Token) -> str:
        inside = self.text[token.start + 1 : token.stop - 1]
        if self.text[token.start] not in "'\"":
            return inside
        escape = r"""\\(?:[\\'"nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})"""
        return re.sub(escape, lambda found: codecs.decode(found[0], "unicode_escape"), inside)
