"""What every algorithm does around its call to the core."""

from __future__ import annotations

import gc
from importlib import import_module
from typing import TYPE_CHECKING, Any

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsMessageLog,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingOutputNumber,
)
from qgis.PyQt.QtGui import QIcon

from ..core.errors import TransitPrivacyError
from ..core.progress import Progress
from .labels import Labels, Log
from .manual import page_url
from .parameters import Parameter
from .reading.paths import is_read_directly
from .resources import help_text, icon, tr
from .threads import keep_task_threads, own_crs_cache
from .versions import what_is_lacking

if TYPE_CHECKING:
    from ..core.result import Result
    from .inputs import Inputs
    from .reading.sources import Source
    from .styles.canvas import Canvas
    from .writing.outputs import Outputs


class TransitAlgorithm(QgsProcessingAlgorithm):
    """A subclass declares its parameters, calls the core in `compute`, and styles the layers.

    The core's layer "output" goes to OUTPUT and its layer "zones" to OUTPUT_ZONES; its figure "threshold"
    becomes the output THRESHOLD.
    """

    ID: str
    GROUP = "publish"
    TAGS = ""
    MANUAL_PAGE: str  # of docs/, for the Help button
    SHOWN = ""  # the parameters that the dialog shows, in this order; the others go under Advanced
    NEEDED = ""  # those that only unusual runs can do without, so the dialog does not call them optional
    _sources: dict[str, Source] | None = None
    _outputs: Outputs | None = None
    _labels: Labels | None = None

    def declare(self) -> list[Parameter]:
        raise NotImplementedError

    def figures(self) -> dict[str, str]:
        """The numeric outputs, by name, with their labels."""
        return {}

    def compute(self, inputs: Inputs, progress: Progress) -> Result:
        raise NotImplementedError

    def style(self, canvas: Canvas) -> None:
        """Styles one written layer."""

    def name(self) -> str:
        return self.ID

    def groupId(self) -> str:
        return self.GROUP

    def group(self) -> str:
        return {"publish": tr("Publish"), "plan": tr("Plan and check"), "start": tr("Get started")}[self.GROUP]

    def tags(self) -> list[str]:
        return ["privacy", "anonymize", "transit", *self.TAGS.split()]

    def icon(self) -> QIcon:
        return icon(self.ID)

    def shortHelpString(self) -> str:
        return help_text(self.ID)

    def helpUrl(self) -> str:
        return page_url(self.MANUAL_PAGE)

    def createInstance(self) -> TransitAlgorithm:
        return type(self)()

    def createCustomParametersWidget(self, parent: Any = None) -> Any:
        return dialog_for(self, parent)

    def canExecute(self) -> tuple[bool, str]:
        lacking = what_is_lacking()
        return not lacking, lacking

    def initAlgorithm(self, configuration: Any = None) -> None:
        declared = {parameter.name(): parameter for parameter in self.declare()}
        for name in self.NEEDED.split():
            declared[name].setMetadata(declared[name].metadata() | {"usually_needed": True})
        for name in self.SHOWN.split():
            self.addParameter(declared.pop(name))
        for parameter in declared.values():
            parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Advanced)
            self.addParameter(parameter)
        for name, label in self.figures().items():
            self.addOutput(QgsProcessingOutputNumber(name, label))

    def preprocessParameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Only QGIS's dialogs call this. A companion is written beside OUTPUT if it is left out, and not if it is None.

        The usual dialog leaves out what the user skipped. The batch table starts with every output blank.
        """
        skipped = {d.name(): None for d in self.destinationParameterDefinitions() if d.metadata().get("companion")}
        blank = self._blank_outputs(parameters)
        return {name: value for name, value in (skipped | parameters).items() if name not in blank}

    def _blank_outputs(self, parameters: dict[str, Any]) -> list[str]:
        """Batches and models wrap the empty text in a layer definition."""
        texts = {d.name(): parameters.get(d.name()) for d in self.destinationParameterDefinitions()}
        for name, value in texts.items():
            if isinstance(value, QgsProcessingOutputLayerDefinition):
                texts[name] = value.sink.staticValue()
        return [name for name, text in texts.items() if text == ""]

    def checkParameterValues(self, parameters: dict[str, Any], context: QgsProcessingContext) -> tuple[bool, str]:
        """As in QGIS, but a choice may be a word, and a text file is not loaded, which would read the whole file."""
        for definition in self.parameterDefinitions():
            value = parameters.get(definition.name())
            is_unloaded = definition.type() == "source" and is_read_directly(value)
            if is_unloaded or value in definition.metadata().get("words", ()):
                continue
            if not definition.checkValueIsAcceptable(value, context):
                problem = tr("{0} ({1}) is missing.") if value is None else tr("{0} ({1}) cannot be {2}.")
                if value is not None and definition.type() == "source":
                    problem = tr("{0} ({1}): {2} is not a layer that QGIS can load.")
                message = problem.format(definition.name(), definition.description(), value)
                return False, Labels(self, parameters).in_problem(message)
        return True, ""

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        """Runs in the main thread, which alone may use the project's layers. A subclass calls it too."""
        if QgsApplication.platform() == "qgis_process":
            # Importing the libraries would set off full collections, each of which visits all of QGIS's classes.
            gc.set_threshold(*gc.get_threshold()[:2], 200)
        keep_task_threads()
        self._labels = Labels(self, parameters)
        if self.canExecute()[0]:
            from .inputs import Inputs

            self._sources = Inputs(self, parameters, context).sources
        return True

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        for module in ("osgeo", "pandas", "shapely") if self.canExecute()[0] else ():
            import_module(module)  # a build with no record of its packages shows their versions only now
        usable, reason = self.canExecute()
        if not usable:
            raise QgsProcessingException(reason)
        skipped = dict.fromkeys(self._blank_outputs(parameters))
        with own_crs_cache():
            outcome = self._run(parameters | skipped, context, feedback)
        if isinstance(outcome, str):
            raise QgsProcessingException(outcome)
        return outcome

    def _run(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any] | str:
        """The run's values, or why it was refused.

        QGIS never frees an exception. One that is raised from here would keep the true data and the open inputs.
        """
        from .inputs import Inputs
        from .session import note_run

        log = Log(feedback, self._labels or Labels(self, parameters))
        progress = Progress(
            lambda share: feedback.setProgress(100 * share), lambda: _is_cancelled(feedback), say=log.info
        )
        sources, self._sources = self._sources, None
        try:
            self._outputs, values = self.produce(Inputs(self, parameters, context, sources), progress, log)
        except (TransitPrivacyError, OSError) as error:
            return log.labels.in_problem(str(error))
        except MemoryError:
            return tr("This run needs more memory than the computer has free. Take a shorter period at a time.")
        if self._outputs:
            note_run(self._outputs.content.run, parameters)
        return fit_for_batch(self, values, feedback)

    def produce(self, inputs: Inputs, progress: Progress, log: Log) -> tuple[Outputs | None, dict[str, Any]]:
        """Proves the destinations, computes and writes. Returns what was written, and the run's values by name."""
        from ..core.result import Release
        from .writing.content import content_of, public_settings
        from .writing.outputs import Outputs

        outputs, settings = Outputs(inputs), public_settings(inputs)
        result = self.compute(inputs, progress.part(0, 0.8))
        if isinstance(result, Release):
            result = result.titled(*inputs.title_and_publisher())
        for line in result.private.log:
            log.info(line)
        skipped = [line for source in inputs.sources.values() for line in source.warnings]
        for line in (*outputs.warnings, *skipped, *result.private.warnings):
            log.warn(line)
        written = outputs.write(content_of(result, self, settings), progress.part(0.8, 1), log.warn)
        figures = result.figures | result.private.figures  # their labels say which are private
        return outputs, written | {name: figures.get(name.lower()) for name in self.figures()}

    def postProcessAlgorithm(self, context: QgsProcessingContext, feedback: QgsProcessingFeedback) -> dict[str, Any]:
        """Layer post-processors fail silently inside models, so styles are applied here."""
        outputs, self._outputs = self._outputs, None
        if outputs:
            outputs.style_loaded_layers(context)
        if outputs and context.layersToLoadOnCompletion():
            from .pacific import show_in_one_piece
            from .temporal import set_temporal_controller
            from .view import bring_into_view

            show_in_one_piece(outputs.content.layers.values())
            set_temporal_controller(outputs.content)
            bring_into_view()
        return {}


def dialog_for(algorithm: QgsProcessingAlgorithm, parent: Any) -> Any:
    """None leaves QGIS to open its own dialog. Ours extends that one, which is not part of QGIS's stable API."""
    dialog = None
    try:
        from .dialog import PreselectingDialog

        dialog = PreselectingDialog(algorithm, parent=parent)
        dialog.preselect()
    except Exception as error:
        QgsMessageLog.logMessage(f"QGIS's own dialog is used, with nothing preselected: {error!r}", "Transit Privacy")
    return dialog


def fit_for_batch(
    algorithm: QgsProcessingAlgorithm, values: dict[str, Any], feedback: QgsProcessingFeedback
) -> dict[str, Any]:
    """QGIS's batch dialog raises an error for each HTML result that it is told of. The pages are still written."""
    if not feedback.inherits("QgsProcessingBatchFeedback"):
        return values
    pages = {output.name() for output in algorithm.outputDefinitions() if output.type() == "outputHtml"}
    return {name: value for name, value in values.items() if name not in pages}


def _is_cancelled(feedback: QgsProcessingFeedback) -> bool:
    if QgsApplication.platform() == "qgis_process":
        QgsApplication.processEvents()  # left to itself, it looks for Ctrl+C only once a second
    return bool(feedback.isCanceled())
