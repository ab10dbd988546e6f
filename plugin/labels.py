"""Messages name parameters as scripts do, such as TIME_ZONE. In the desktop, those names become the dialog's labels."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from qgis.core import QgsApplication, QgsProcessingAlgorithm, QgsProcessingFeedback, QgsProject

from .parameters import Parameter, is_advanced
from .resources import tr

_QUOTED = r"""(?<!\w)'[^']*'(?!\w)|"[^"]*"|“[^”]*”"""
_FIELDS = r"\bField \w+|\bIts fields are: .*"
_NAME = r"(?<![\w/\\.-])(?P<name>[A-Z][A-Z_]+)(?![\w/\\-]|\.\w)"  # and not part of a path or a file's name


def is_desktop() -> bool:
    return bool(QgsApplication.platform() == "desktop")


class Labels:
    """Text in quotes, and whatever the user named in the run's `parameters`, is left as it is.

    Make it in the main thread, since it reads the names of the project's layers.
    """

    def __init__(self, algorithm: QgsProcessingAlgorithm, parameters: Mapping[str, Any]) -> None:
        self._algorithm = algorithm
        texts = sorted({text for text in _texts(list(parameters.values())) if text}, key=len, reverse=True)
        own = [rf"(?<!\w){re.escape(text)}(?!\w)" for text in texts if text.lower() != text]
        self._pattern = re.compile("|".join([_QUOTED, _FIELDS, *own, _NAME]))

    def in_line(self, text: str) -> str:
        return self._labelled(text, locate=False)

    def in_problem(self, text: str) -> str:
        """It also says which of the parameters are under Advanced."""
        return self._labelled(text, locate=True)

    def _labelled(self, text: str, *, locate: bool) -> str:
        if not is_desktop():
            return text
        parts: list[str] = []
        hidden: list[str] = []
        done = 0
        for match in self._pattern.finditer(text):
            name = match["name"]
            if name and match.start() >= done and (parameter := self._parameter(name, text[match.end() :])):
                label, length = _label(parameter, text[match.end() :])
                parts += [text[done : match.start()], label]
                done = match.end() + length
                if self._algorithm.parameterDefinition(name) and is_advanced(parameter):
                    hidden.append(_label(parameter)[0])
        where = tr("(Look under Advanced Parameters for {}.)").format(", ".join(dict.fromkeys(hidden)))
        return "".join(parts) + text[done:] + f" {where}" * (locate and bool(hidden))

    def _parameter(self, name: str, following: str) -> Parameter | None:
        """Advice may name a parameter of another algorithm. A name that its label holds, such as GTFS, is a word."""
        provider, is_name = self._algorithm.provider(), "_" in name or re.match(" to [a-z]", following)
        others = sorted(provider.algorithms(), key=lambda each: each.name()) if provider and is_name else []
        found = (each.parameterDefinition(name) for each in (self._algorithm, *others))
        parameter = next(filter(None, found), None)
        return None if parameter is None or name in parameter.description() else parameter


class Log:
    """A run's log, in the words that its user sees."""

    def __init__(self, feedback: QgsProcessingFeedback, labels: Labels) -> None:
        self._feedback, self.labels = feedback, labels

    def info(self, line: str) -> None:
        self._feedback.pushInfo(self.labels.in_line(line))

    def warn(self, line: str) -> None:
        self._feedback.pushWarning(self.labels.in_problem(line))


def _label(parameter: Parameter, following: str = "") -> tuple[str, int]:
    """The label, and how much of the `following` text it takes in: the label again, or one of the choices."""
    label, repeated = _quoted(parameter.description()), f" ({parameter.description()})"
    if following.startswith(repeated):
        return label, len(repeated)
    for number, word in enumerate(parameter.metadata().get("words", ())):
        if match := re.match(rf"(=| = | to | is ){re.escape(word)}\b", following):
            link = " = " if match[1] == "=" else match[1]
            return label + link + _quoted(parameter.options()[number]), match.end()
    return label, 0


def _quoted(label: str) -> str:
    """Without the remark in brackets at its end, or the "Or:" at its start."""
    short = re.sub(r"^Or: | \([^()]*\)$", "", label)
    return f"“{short[0].upper()}{short[1:]}”"


def _texts(value: Any) -> Iterator[str]:
    """A dialog gives a layer by its id, and messages give its name."""
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str):
        layer = QgsProject.instance().mapLayer(value)
        yield from (value, *re.split(r"\s*,\s*", value)) if layer is None else (layer.name(),)
