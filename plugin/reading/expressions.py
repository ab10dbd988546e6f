"""A text layer's filter on chunks of rows. QGIS evaluates it, but once for each distinct value, not each row."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from qgis.core import (
    QgsExpression,
    QgsExpressionContext,
    QgsExpressionNode,
    QgsExpressionNodeBetweenOperator,
    QgsExpressionNodeBinaryOperator,
    QgsExpressionNodeColumnRef,
    QgsFeature,
    QgsField,
    QgsFields,
)
from qgis.PyQt.QtCore import QDate, QDateTime, QMetaType, Qt, QTime

from ...core.reading.faults import Faults
from ...core.reading.table import Table
from ...core.reading.time_formats import plain_iso

_TYPE, _OPERATOR = QMetaType.Type, QgsExpressionNodeBinaryOperator.BinaryOperator
_BOOLEANS = dict.fromkeys(["true", "t", "yes", "1"], True) | dict.fromkeys(["false", "f", "no", "0"], False)
_OF_THE_FEATURE = {"$id", "$currentfeature", "id", "feature", "geometry", "rand", "randf", "uuid"}
_MOST_REMEMBERED = 200_000
KnownFields: TypeAlias = QgsFields | Callable[[], QgsFields]


def _moment(kind: Any) -> Callable[[str], Any]:
    def read(text: str) -> Any:
        value = kind.fromString(text, Qt.DateFormat.ISODate)
        if not value.isValid():
            raise ValueError(text)
        return value

    return read


_READERS: dict[Any, Callable[[str], Any]] = {
    _TYPE.QString: str,
    _TYPE.Int: int,
    _TYPE.LongLong: int,
    _TYPE.Double: lambda text: float(text.replace(",", ".")),
    _TYPE.Bool: lambda text: _BOOLEANS[text.lower()],
    _TYPE.QDateTime: _moment(QDateTime),
    _TYPE.QDate: _moment(QDate),
    _TYPE.QTime: _moment(QTime),
}


def conditions(text: str, table: Table, fields: KnownFields, context: QgsExpressionContext) -> list[Condition] | None:
    """The parts of a filter, all of which must hold. None if it needs more of a row than the values of its fields."""
    expression = QgsExpression(text)
    if (
        expression.hasParserError()
        or expression.needsGeometry()
        or _OF_THE_FEATURE & {*expression.referencedFunctions(), *expression.referencedVariables()}
        or not all(map(table.find, expression.referencedColumns()))
    ):
        return None
    known_fields = fields if isinstance(fields, QgsFields) else cache(fields)
    return [Condition(part, table, known_fields, context) for part in _parts(expression.rootNode())]


def _parts(node: QgsExpressionNode) -> list[QgsExpressionNode]:
    """Copies of the nodes. Their text would not do, since QGIS writes NOT (a AND b) without its brackets."""
    if isinstance(node, QgsExpressionNodeBinaryOperator) and node.op() == _OPERATOR.boAnd:
        return _parts(node.opLeft()) + _parts(node.opRight())
    if isinstance(node, QgsExpressionNodeBetweenOperator) and not node.negate():
        bounds = ((_OPERATOR.boGE, node.lowerBound()), (_OPERATOR.boLE, node.higherBound()))
        return [QgsExpressionNodeBinaryOperator(op, node.node().clone(), bound.clone()) for op, bound in bounds]
    return [node.clone()]


class Condition:
    """`known_fields` has the fields' types. A function reads a whole file for them, so it is called only if need be."""

    def __init__(
        self, node: QgsExpressionNode, table: Table, known_fields: KnownFields, context: QgsExpressionContext
    ) -> None:
        self._node, self._known_fields = node, known_fields
        self._names = sorted(node.referencedColumns())
        self.fields = [table.field(name) for name in self._names]
        fields = QgsFields()
        for name in self._names:
            fields.append(QgsField(name))
        self._feature, self._context = QgsFeature(fields), QgsExpressionContext(context)
        self._context.setFields(fields)
        self._errors = QgsExpression("true")  # a node reports to an expression
        node.prepare(self._errors, self._context)
        self._types = self._types_in(known_fields) if isinstance(known_fields, QgsFields) else None
        self._answers: dict[tuple[str, ...], bool] = {}
        self._is_bound = (
            isinstance(node, QgsExpressionNodeBinaryOperator)
            and node.op() in (_OPERATOR.boLT, _OPERATOR.boLE, _OPERATOR.boGT, _OPERATOR.boGE)
            and isinstance(node.opLeft(), QgsExpressionNodeColumnRef)
            and not node.opRight().referencedColumns()
        )

    def __call__(self, chunk: pd.DataFrame, faults: Faults | None) -> np.ndarray:
        passes, left = np.zeros(len(chunk), bool), np.ones(len(chunk), bool)
        if self._is_bound:
            left = self._bisect_times(chunk[self.fields[0]], passes)
        if left.any():
            rows = chunk[self.fields] if left.all() else chunk[self.fields][left]
            group = np.zeros(len(rows), np.int64)
            for field in self.fields:
                codes, distinct = pd.factorize(rows[field])
                group = pd.factorize(group * (len(distinct) + 1) + codes + 1)[0]
            example = np.zeros(group.max() + 1, np.int64)
            example[group] = np.arange(len(group))
            answers = list(map(self._remembered, map(tuple, rows.iloc[example].to_numpy().tolist())))
            passes[left] = np.array(answers)[group]
        return passes

    def _remembered(self, row: tuple[str, ...]) -> bool:
        """Most values come again in every chunk."""
        answer = self._answers.get(row)
        if answer is None:
            answer = self._holds(row)
            if len(self._answers) < _MOST_REMEMBERED:
                self._answers[row] = answer
        return answer

    def _bisect_times(self, column: pd.Series, passes: np.ndarray) -> np.ndarray:
        """Nearly every time is distinct, but a bound on times changes its answer once. Returns the rows left to do."""
        times = plain_iso(column)
        rows = np.flatnonzero(~np.isnan(times))
        rows, values = rows[np.argsort(times[rows], kind="stable")], column.tolist()
        if rows.size:
            first = self._holds([values[rows[0]]])
            change = bisect_left(rows, True, key=lambda row: self._holds([values[row]]) != first)
            passes[rows[:change]], passes[rows[change:]] = first, not first
        return np.isnan(times)

    def _holds(self, row: Sequence[str]) -> bool:
        if self._types is None:
            choices = [_possible_values(value) for value in row]
            if sum(len(values) > 1 for values in choices) <= 1:
                count = max(map(len, choices), default=1)
                answers = {self._evaluate([values[n % len(values)] for values in choices]) for n in range(count)}
                if len(answers) == 1:
                    return answers.pop()
            self._types = self._types_in(self._known_fields())
        return self._evaluate([_typed(value, kind) for value, kind in zip(row, self._types, strict=True)])

    def _types_in(self, fields: QgsFields) -> list[Any]:
        return [fields.at(fields.lookupField(name)).type() for name in self._names]

    def _evaluate(self, values: list[Any]) -> bool:
        self._feature.setAttributes(values)
        self._context.setFeature(self._feature)
        self._errors.setEvalErrorString(None)
        answer = self._node.eval(self._errors, self._context)
        if isinstance(answer, str):  # as Qt reads a text
            return answer.lower() not in ("", "0", "false")
        return isinstance(answer, (int, float)) and bool(answer)


def _typed(text: str, kind: Any) -> Any:
    """The value that QGIS has in a field of this type. What is empty or does not fit the type is NULL."""
    with suppress(ValueError, KeyError):
        return next((read for known, read in _READERS.items() if known == kind), str)(text) if text else None
    return None


def _possible_values(text: str) -> list[Any]:
    return [value for kind in _READERS if (value := _typed(text, kind)) is not None] or [None]
