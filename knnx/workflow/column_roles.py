"""The options of `Model.fit` that a model also takes as parameters, so that clones keep them."""

from dataclasses import KW_ONLY, dataclass, fields
from typing import Any

from knnx.tables import Name


@dataclass(eq=False, repr=False)
class ColumnRoles:
    _: KW_ONLY
    features: list[Name] | None = None
    categorical: list[Name] | None = None
    text: list[Name] | None = None
    groups: Name | None = None  # or False
    time: Name | None = None  # or False
    id: Name | None = None
    sample_weight: Name | None = None
    shuffle: bool = True

    def given_roles(self) -> dict[str, Any]:
        return {name: it for name in ROLES if (it := getattr(self, name)) is not ROLES[name]}


ROLES = {each.name: each.default for each in fields(ColumnRoles)}
