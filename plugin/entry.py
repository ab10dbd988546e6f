"""What QGIS loads and unloads."""

from __future__ import annotations

from qgis.core import QgsApplication

from .provider import TransitPrivacyProvider


class TransitPrivacyPlugin:
    def __init__(self) -> None:
        self._provider: TransitPrivacyProvider | None = None

    def initProcessing(self) -> None:
        if self._provider is None:
            self._provider = TransitPrivacyProvider()
            QgsApplication.processingRegistry().addProvider(self._provider)
            self._provider.load_models()

    def initGui(self) -> None:
        self.initProcessing()

    def unload(self) -> None:
        if self._provider is not None:
            QgsApplication.processingRegistry().removeProvider(self._provider)
            self._provider = None
