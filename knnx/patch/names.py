"""Putting a subclass in the place of its base, in the modules that are loaded."""

import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any, TypeVar

ClassT = TypeVar("ClassT", bound=type)

STAND_INS: dict[type, type] = {}  # by scikit-learn's class


def stand_in(subclass: ClassT) -> ClassT:
    """Register a class, whose metaclass is `ABCMeta`, as the stand-in for its last base."""
    original = subclass.__bases__[-1]

    def accepts(asked: type, other: type) -> Any:
        # An estimator from before the patch must still pass `isinstance` with the name.
        return (asked is subclass and original in other.__mro__) or NotImplemented

    subclass.__subclasshook__ = classmethod(accepts)  # type: ignore[assignment, method-assign]
    subclass.__doc__ = original.__doc__
    STAND_INS[original] = subclass
    return subclass


def replace_everywhere(original: type, subclass: type) -> None:
    # pickle looks for a class where it is defined. A module that has a subclass of its own may
    # hand that subclass's objects to the class's methods.
    keepers = {kind.__module__ for kind in _family(original) if subclass not in kind.__mro__}
    _swap(original, subclass, keepers)


def restore_everywhere(original: type, subclass: type) -> None:
    _swap(subclass, original, {subclass.__module__})


def _swap(old: type, new: type, keepers: set[str]) -> None:
    for name, module in sys.modules.copy().items():
        if name not in keepers and isinstance(module, ModuleType):
            names = object.__getattribute__(module, "__dict__")  # `vars` would wake a lazy module.
            if names.get(old.__name__) is old:
                names[old.__name__] = new

    # Two tables are filled with the classes themselves on import.
    trees = _loaded("sklearn.neighbors._kde", "TREE_DICT")
    trees |= {algorithm: new for algorithm, tree in trees.items() if tree is old}
    converters = _loaded("skl2onnx._supported_operators", "sklearn_operator_name_map")
    if old in converters:
        converters[new] = converters[old]


def _loaded(module: str, table: str) -> dict:
    return getattr(sys.modules.get(module), table, {})


def _family(kind: type) -> Iterator[type]:
    yield kind
    subclasses: list[type] = kind.__subclasses__()
    for subclass in subclasses:
        yield from _family(subclass)
