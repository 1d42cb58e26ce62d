"""The exports that every model has."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from evosearch.export.outputs import Outputs
from evosearch.export.program import Output, Program, select
from evosearch.learning.columns import Category

if TYPE_CHECKING:
    from evosearch.learning.description import ColumnDescription


class Exportable:
    """An estimator that lowers itself to terms, and so can be written in other languages.

    The printers are imported on use, since SQLGlot and SymPy are slow to load.
    """

    columns_: "list[ColumnDescription]"

    def to_sql(
        self, dialect: str | None = None, *, output: Output = "prediction", label: Any = None
    ) -> str:
        """An SQL expression over the columns' names, or for several results a list of them.

        Args:
            dialect: SQLGlot's name for the database, such as "sqlite", "duckdb", "postgres" or
                "mysql". The default is standard SQL.
            output: "prediction", "probability", or "rule" for what `apply` gives.
            label: The class whose probability to give. By default, the second of two, or else all.
        """
        from evosearch.export.sql import to_sql

        return to_sql(self._program(output, label), dialect)

    def to_excel(
        self,
        header: Sequence[str] | None = None,
        *,
        output: Output = "prediction",
        label: Any = None,
    ) -> str:
        """A spreadsheet formula for row 2, to fill down. Several results have tabs between them.

        Args:
            header: The names in row 1 of the sheet. By default, the model's columns in order.
            output: As for `to_sql`, and so is `label`.
        """
        from evosearch.export.excel import to_excel

        program = self._program(output, label)
        return to_excel(program, [c.name for c in self.columns_] if header is None else header)

    def to_python(self) -> str:
        """The source of a module whose `predict(X)` needs only NumPy and pandas."""
        from evosearch.export.python import to_python

        check_is_fitted(self)
        return to_python(self._lower(), self.columns_, self._labels(), self._has_names())

    def to_c(
        self, name: str = "predict", *, output: Output = "prediction", label: Any = None
    ) -> str:
        """A C99 function of one row. `output` and `label` are as for `to_sql`."""
        from evosearch.export.scientific import to_c

        return to_c(self._program(output, label), name)

    def to_fortran(
        self, name: str = "predict", *, output: Output = "prediction", label: Any = None
    ) -> str:
        """A Fortran 2008 module with one function. `output` and `label` are as for `to_sql`."""
        from evosearch.export.scientific import to_fortran

        return to_fortran(self._program(output, label), name)

    def to_matlab(
        self, name: str = "predict", *, output: Output = "prediction", label: Any = None
    ) -> str:
        """A MATLAB or Octave function of vectors. `output` and `label` are as for `to_sql`."""
        from evosearch.export.scientific import to_matlab

        return to_matlab(self._program(output, label), name)

    def _lower(self) -> Outputs:
        raise NotImplementedError

    def _program(self, output: Output, label: Any) -> Program:
        check_is_fitted(self)
        return select(self._lower(), self.columns_, self._labels(), output, label)

    def _labels(self) -> list[Category]:
        labels = np.asarray(getattr(self, "classes_", [])).tolist()
        plain = (label.item() if isinstance(label, np.generic) else label for label in labels)
        return [label if isinstance(label, Category) else str(label) for label in plain]

    def _has_names(self) -> bool:
        return hasattr(self, "feature_names_in_")
