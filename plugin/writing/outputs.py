"""A run's outputs, from the proof that they can be written to the layers in the project."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

from qgis.core import QgsMapLayer, QgsProcessingContext, QgsProcessingException

from ...core.errors import CancelledError
from ...core.privacy.ledger import Ledger
from ...core.progress import Progress
from ..inputs import Inputs
from . import recovery
from .content import Content
from .delivery import Delivery
from .destinations import destinations, key_of
from .loading import hand_over, style_loaded_layers
from .proving import Proof


class Outputs:
    """Make it before any budget is spent: it refuses destinations that cannot be written, or must not be.

    A run that writes another run's result gives that run's `algorithm`, and the keys of its `layers`.
    """

    def __init__(self, inputs: Inputs, algorithm: str | None = None, layers: Iterable[str] = ()) -> None:
        self._inputs, self._is_copy = inputs, algorithm is not None
        self._places = destinations(inputs, layers)
        self._proof = Proof(inputs, self._places, algorithm or inputs.algorithm.name())
        self.warnings = self._proof.warnings

    def write(self, content: Content, progress: Progress, warn: Callable[[str], None]) -> dict[str, str]:
        """Returns where each output is, by parameter name."""
        delivery = self._delivery = Delivery(content, self._places, self._inputs.context)
        try:
            delivery.write(progress, partial(self._proof.check_occupants, delivery.layers))
            hand_over(delivery, self._inputs)
        except Exception as error:
            if content.statement is None or self._is_copy:
                raise
            raise QgsProcessingException(self._keep(content, error, progress, warn)) from error
        for line in delivery.warnings:
            warn(line)
        return dict(delivery.outputs)

    @property
    def content(self) -> Content:
        """What has been written."""
        return self._delivery.content

    def style_loaded_layers(self, context: QgsProcessingContext) -> None:
        given = [self._inputs.parameters.get(name) for name in ("INPUT", "STOPS", "CELLS")]
        ids = [each.id() if isinstance(each, QgsMapLayer) else str(each) for each in given]
        style_loaded_layers(self._delivery, context, self._inputs.algorithm.displayName(), ids)

    def _keep(self, content: Content, error: Exception, progress: Progress, warn: Callable[[str], None]) -> str:
        """Keeps the release unless the user cancelled, and says what to do next."""
        inputs, spent = self._inputs, recovery.what_was_spent(content)
        if isinstance(error, CancelledError):
            return f"{error} {spent} {recovery.advice(None)}" if spent else str(error)
        cause = recovery.cause(error, self._places["OUTPUT"].path.parent)
        ledger = Ledger(inputs["LEDGER"] if inputs.wants("LEDGER") else None).path
        keys, folders = [key_of(name) for name in self._delivery.layers], recovery.lasting_folders(content, ledger)
        keep = partial(recovery.keep, content, keys, folders, inputs.context)
        kept = keep()
        if kept is None and spent and isinstance(error, OSError):
            kept = recovery.wait_for_room(keep, progress, warn)
        return " ".join(filter(None, [cause, spent, recovery.advice(kept)]))
