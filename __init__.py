"""Transit Privacy: a QGIS Processing provider over `transit_privacy.core`, which needs no QGIS."""


def classFactory(iface: object) -> object:
    """The entry point that QGIS calls."""
    from .plugin.entry import TransitPrivacyPlugin

    return TransitPrivacyPlugin()
