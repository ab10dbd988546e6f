"""What each field of a layer means, in plain words."""

from collections.abc import Collection

from ..publishing.kinds import kind_of

_LABEL = "An id, a name or a category that the publisher supplied. It has no noise."
POSITION = {
    "longitude": "The longitude of the place, in degrees east (WGS 84).",
    "latitude": "The latitude of the place, in degrees north (WGS 84).",
}


def own_field_text(algorithm: str, key: str, field: str, fields: Collection[str]) -> str | None:
    """None for a field that the publisher supplied. `fields` are all those of the layer `key`."""
    kind = kind_of(algorithm)
    texts = {**kind.fields, **kind.layer(key).fields}
    if field in texts:
        return texts[field]
    for name in (other.removesuffix("_margin95") for other in fields if other.endswith("_margin95")):
        if field.startswith(f"{name}_") and (ending := field.removeprefix(f"{name}_")) in texts:
            return f"For {name}. {texts[ending]}"
    return None


def field_text(algorithm: str, key: str, field: str, fields: Collection[str]) -> str:
    return own_field_text(algorithm, key, field, fields) or _LABEL
