from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from qgis.core import QgsProcessingContext, QgsProcessingFeedback, QgsProcessingParameterFileDestination

from ...core.errors import InputError
from .. import parameters as p
from ..algorithm import TransitAlgorithm
from ..parameters import common
from ..resources import tr

if TYPE_CHECKING:
    from ...core.packaging.memo import Risk
    from ..algorithm import Inputs, Log, Progress
    from ..manifest import Manifest


class Algorithm(TransitAlgorithm):
    ID = "writeapprovalmemo"
    GROUP = "plan"
    TAGS = "approve sign signature lawyer risk pdf"
    MANUAL_PAGE = "packaging#the-approval-memo"
    SHOWN = "INPUT RISK TITLE PUBLISHER OUTPUT"
    _risk_manifest: Manifest | None = None

    def displayName(self) -> str:
        return tr("Write an approval memo")

    def declare(self) -> list[p.Parameter]:
        memo = QgsProcessingParameterFileDestination("OUTPUT", tr("Memo (private, do not publish)"), "PDF (*.pdf)")
        memo.setHelp(tr("A new file, outside any package."))
        risk = tr("The layer that Assess re-identification risk made from the same records.")
        return [
            common.release(tr("The main output of the release that is to be approved.")),
            p.release("RISK", tr("Risk of the raw data"), risk, optional=True),
            *common.title_and_publisher(),
            memo,
        ]

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        if self.canExecute()[0] and (layer := self.parameterAsVectorLayer(parameters, "RISK", context)) is not None:
            from ..reading.releases import manifest_of

            self._risk_manifest = manifest_of(layer)
        return super().prepareAlgorithm(parameters, context, feedback)

    def produce(self, inputs: Inputs, progress: Progress, log: Log) -> tuple[None, dict[str, Any]]:
        from ..packaging.folder import check_outside_packages, writing_to
        from ..packaging.printed_memo import write_memo
        from ..writing.drafts import draft_folder
        from ..writing.files import flush, move_into_place

        release, path = inputs["INPUT"], Path(inputs["OUTPUT"])
        path = path if path.suffix.lower() == ".pdf" else path.with_name(f"{path.name}.pdf")
        check_outside_packages(path, "OUTPUT")
        if path.exists():
            raise InputError(f"OUTPUT: {path.name} exists, and may have been signed. Choose another name.")
        statement, risk = release.publishable_statement().titled(*inputs.title_and_publisher()), self._risk(inputs)
        with writing_to(path), draft_folder(path.parent) as draft:
            write_memo(statement, release.run, risk, draft / path.name)
            flush(draft)
            progress(1)
            move_into_place(draft, path)
        return None, {"OUTPUT": str(path)}

    def _risk(self, inputs: Inputs) -> Risk | None:
        from ...core.packaging.memo import Risk

        if not inputs.wants("RISK"):
            return None
        manifest = self._risk_manifest
        if manifest is None or manifest.algorithm != "assessrisk":
            raise InputError("RISK must be the layer that Assess re-identification risk wrote.")
        return Risk(manifest.figures, manifest.settings["WINDOW"], manifest.settings["CELL_SIZE"])
