from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .. import parameters as p
from ..algorithm import TransitAlgorithm
from ..parameters import common
from ..resources import tr

if TYPE_CHECKING:
    from ..algorithm import Inputs, Log, Outputs, Progress


class Algorithm(TransitAlgorithm):
    ID = "writerelease"
    TAGS = "export convert format copy recover failed"
    MANUAL_PAGE = "outputs#if-writing-fails"
    SHOWN = "INPUT OUTPUT"

    def displayName(self) -> str:
        return tr("Write a release again")

    def declare(self) -> list[p.Parameter]:
        return [
            common.release(tr("The main output of a release, or the file that a failed run kept.")),
            p.layer_output("OUTPUT", tr("Release (to publish)"), tr("The release's other layers go beside it.")),
            common.statement(),
        ]

    def produce(self, inputs: Inputs, progress: Progress, log: Log) -> tuple[Outputs, dict[str, Any]]:
        from ..writing.content import content_of_release
        from ..writing.outputs import Outputs

        release = inputs["INPUT"]
        outputs = Outputs(inputs, release.algorithm, release.layers)
        for line in (*outputs.warnings, *release.warnings):
            log.warn(line)
        style = self.provider().algorithm(release.algorithm).style
        return outputs, outputs.write(content_of_release(release, style), progress, log.warn)
