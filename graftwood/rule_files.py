"""A rule list or a scorecard in a text file."""

import os
from pathlib import Path
from typing import Any

import gabil
from gabil.text.reading import kind_of_text
from gabil.text.tokens import MAX_CHARACTERS

_ESTIMATORS = {
    "list": "GabilClassifier",
    "classes": "ScorecardClassifier",
    "numbers": "ScorecardRegressor",
}


def read_rule_text(path: str | os.PathLike[str]) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            return file.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not a Graftwood model, nor rules in UTF-8 text.") from None


def load_rules(path: str | os.PathLike[str], classes: bool = False) -> Any:
    """The estimator that a text stands for. With `classes`, a bare sum is a classifier."""
    text = read_rule_text(path)
    try:
        kind = kind_of_text(text)
        name = _ESTIMATORS["classes" if classes and kind == "numbers" else kind]
        return getattr(gabil, name).from_text(text)
    except ValueError as error:
        raise ValueError(f"{path} is not a Graftwood model. {error}") from None
