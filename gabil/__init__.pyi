from .classifier import GabilClassifier as GabilClassifier
from .rules import OneOf as OneOf
from .rules import Rule as Rule
from .rules import RuleList as RuleList
from .rules import Within as Within
