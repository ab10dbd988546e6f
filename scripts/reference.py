"""Writes docs/algorithms.md from the provider itself. A test fails when the two differ."""

import re
from pathlib import Path

from qgis.core import Qgis, QgsApplication, QgsProcessingModelAlgorithm

import transit_privacy

PAGE = Path(__file__).parents[1] / "docs" / "algorithms.md"
_INTRODUCTION = """# Algorithm reference

<!-- Made by `scripts/python scripts/reference.py`. Edit the algorithms, not this page. -->

Run one with `qgis_process run transitprivacy:ID -- NAME=VALUE …`. **Bold** parameters are required, and those marked
▸ are under *Advanced* in the dialog. Repeat a parameter to give several fields.
"""
_KINDS = {
    "multilayer": "layers",
    "source": "layer or CSV",
    "sink": "layer",
    "fileDestination": "file",
    "boolean": "yes/no",
    "string": "text",
}


def reference(provider) -> str:
    algorithms = [a for a in provider.algorithms() if not isinstance(a, QgsProcessingModelAlgorithm)]
    algorithms.sort(key=lambda a: a.displayName())
    links = [f"- [{a.displayName()}](#{a.displayName().lower().replace(' ', '-')}): `{a.name()}`" for a in algorithms]
    return "\n".join([_INTRODUCTION, *links, *map(_section, algorithms)]) + "\n"


def _section(algorithm) -> str:
    text = re.sub("</?i>", "*", re.sub("</?b>", "**", algorithm.shortHelpString())).replace("\n", "\n\n")
    rows = [
        "| parameter | type | default | meaning |",
        "|---|---|---|---|",
        *map(_row, algorithm.parameterDefinitions()),
    ]
    figures = [f"`{o.name()}` ({o.description()})" for o in algorithm.outputDefinitions() if o.type() == "outputNumber"]
    parts = [f"\n## {algorithm.displayName()}", f"`transitprivacy:{algorithm.name()}`", text.strip(), "\n".join(rows)]
    return "\n\n".join(parts + [f"Figures that a model can use: {', '.join(figures)}."] * bool(figures))


def _row(parameter) -> str:
    flags, default = parameter.flags(), parameter.defaultValue()
    required = default is None and not flags & Qgis.ProcessingParameterFlag.Optional
    name = f"**`{parameter.name()}`**" if required else f"`{parameter.name()}`"
    meaning = f"{parameter.description()}. {parameter.help()}"
    if parameter.type() == "enum":
        options = enumerate(zip(parameter.metadata()["words"], parameter.options(), strict=True))
        meaning += " " + "; ".join(f"{number} or `{word}`: {label}" for number, (word, label) in options) + "."
    if (shown := parameter.guiDefaultValueOverride()) is not None:
        meaning += f" The dialog starts with {'yes' if shown is True else shown}."
    cells = [
        name + " ▸" * bool(flags & Qgis.ProcessingParameterFlag.Advanced),
        _KINDS.get(parameter.type(), parameter.type().replace("enum", "choice")),
        {None: "", True: "yes", False: "no"}[default] if default is None or isinstance(default, bool) else str(default),
        meaning,
    ]
    return "| " + " | ".join(cells) + " |"


if __name__ == "__main__":
    application = QgsApplication([], False)
    application.initQgis()
    plugin = transit_privacy.classFactory(None)
    plugin.initProcessing()
    PAGE.write_text(reference(application.processingRegistry().providerById("transitprivacy")), encoding="utf-8")
    application.exitQgis()
