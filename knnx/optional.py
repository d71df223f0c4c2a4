"""Import an optional package, or say what to install."""

import re
from importlib import import_module
from types import ModuleType


def require(package: str, minimum: str, purpose: str) -> ModuleType:
    """`require("openpyxl", "3.1", "Excel files")` gives the module, if it is new enough."""
    need = f"{purpose} need {package} {minimum} or later"
    advice = f'pip install "{package}>={minimum}"'
    try:
        module = import_module(package)
    except ImportError as error:
        raise ImportError(f"{need}: {advice}", name=package) from error
    if _release(module.__version__) < _release(minimum):
        raise ImportError(f"{need}, not {module.__version__}: {advice}", name=package)
    return module


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
