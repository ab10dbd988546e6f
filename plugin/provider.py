"""The Processing provider. Loading it imports no library beyond QGIS."""

from __future__ import annotations

from importlib import import_module

from qgis.core import QgsApplication, QgsProcessingProvider, QgsVectorFileWriter
from qgis.PyQt.QtGui import QIcon

from .models import ExampleModel
from .resources import RESOURCES, icon, tr
from .writing.formats import SUFFIXES

# Each is a module of `algorithms` that has a class named Algorithm.
_MODULES = (
    "privatize_stop_counts",
    "privatize_trips",
    "privatize_loads",
    "choose_epsilon",
    "cloaking_window_band",
    "cloak_timestamps",
    "assess_risk",
    "privatize_traffic",
    "replay_trajectory_stream",
    "summarize_release",
    "write_release",
    "package_release",
    "write_approval_memo",
    "manage_ledger",
    "create_sample_data",
)


class TransitPrivacyProvider(QgsProcessingProvider):
    def id(self) -> str:
        return "transitprivacy"

    def name(self) -> str:
        return tr("Transit Privacy")

    def icon(self) -> QIcon:
        return icon("plugin")

    def supportsNonFileBasedOutput(self) -> bool:
        return True

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return [suffix[1:] for suffix in SUFFIXES if QgsVectorFileWriter.driverForExtension(suffix)]

    def loadAlgorithms(self) -> None:
        for module in _MODULES:
            self.addAlgorithm(import_module(f".algorithms.{module}", __package__).Algorithm())
        if QgsApplication.processingRegistry().providerById(self.id()):
            self.load_models()

    def load_models(self) -> None:
        """The example models. They find their steps only once this provider is in the registry."""
        for path in sorted((RESOURCES / "models").glob("*.model3")):
            self.addAlgorithm(ExampleModel(path))
        self.algorithmsLoaded.emit()
