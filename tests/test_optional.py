import sys
from types import SimpleNamespace

import pytest

from knnx.optional import require


def test_the_error_names_the_package_and_its_version(monkeypatch):
    monkeypatch.setitem(sys.modules, "sheets", None)
    with pytest.raises(ImportError, match=r'^Books need sheets 3\.9 or later: .* "sheets>=3\.9"$'):
        require("sheets", "3.9", "Books")
    monkeypatch.setitem(sys.modules, "sheets", SimpleNamespace(__version__="3.10.0"))
    assert require("sheets", "3.9", "Books") is sys.modules["sheets"]
    with pytest.raises(ImportError, match=r"3\.11 or later, not 3\.10\.0"):
        require("sheets", "3.11", "Books")
