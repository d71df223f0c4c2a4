"""What was learned, as named arrays. docs/file-format.md lists them.

The kernels check nothing, so loading checks all that they rely on.
"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields

import numpy as np

from knnx.learning.contents import Centering, Projection
from knnx.learning.curves import Curves
from knnx.learning.derived import FORMULAS, Derived
from knnx.learning.examples import Contents
from knnx.learning.features import FeatureMap
from knnx.learning.learned import Learned
from knnx.learning.members import Member
from knnx.learning.outcomes import LINK_SIZE, outcome_type
from knnx.learning.records import Records
from knnx.learning.rules import RULES, VOTE
from knnx.learning.tails import Tails
from knnx.predict.label_scale import LabelScale
from knnx.text import Terms

Arrays = Mapping[str, np.ndarray]
MAX_LINK = 20  # The link's constants are logs, and far smaller when they are fitted.


def to_arrays(learned: Learned) -> dict[str, np.ndarray]:
    parts: dict[str, Mapping[str, object]] = {
        "features": asdict(learned.features.curves),
        "outcome": asdict(learned.outcome),
        "tails": asdict(learned.tails),
        "records": asdict(learned.records),
    }
    for at, (formula, reads, constants) in enumerate(learned.features.derived):
        code = np.array([list(FORMULAS).index(formula), *reads], np.int64)
        parts[f"derived{at}"] = {"formula": code, "constants": constants}
    for at, each in enumerate(learned.features.projections):
        terms = each.terms.to_arrays() if isinstance(each.terms, Terms) else asdict(each.terms)
        parts[f"projection{at}"] = terms | {
            "column": np.int64(each.column),
            "matrix": each.matrix.astype(np.float32),
            "outputs": each.outputs,
        }
    for at, member in enumerate(learned.members):
        parts[f"member{at}"] = asdict(member.scales) | {
            "rule": np.int64(RULES.index(member.rule)),
            "constants": member.constants,
            "slope": member.slope,
            "share": member.share,
        }
    arrays = {f"{part}_{name}": it for part, named in parts.items() for name, it in named.items()}
    arrays |= {
        "is_log": learned.scale.is_log,
        "shift": learned.scale.shift,
        "offset": learned.offset,
        "column_weights": learned.column_weights,
    }
    return {name: np.atleast_1d(np.asarray(each)) for name, each in arrays.items()}


def from_arrays(
    arrays: Arrays, n_columns: int, contents: Contents, n_classes: int | None
) -> Learned:
    """The inverse of `to_arrays`, for a table with these columns. Damage is a `ValueError`."""
    try:
        if "trend_slope" in arrays:
            arrays = _from_format_2(arrays, n_classes)
        return _learned(_Part(arrays, ""), n_columns, contents, n_classes)
    except KeyError as missing:
        raise ValueError(f"The learned distance lacks its array {missing}.") from None


def _from_format_2(arrays: Arrays, n_classes: int | None) -> Arrays:
    """It held one member, a vote, on curves of the table's own columns."""
    n_scores = 1 if n_classes in (None, 2) else n_classes or 1
    added = {f"tails_{name}": each for name, each in asdict(Tails.of([])).items()} | {
        "outcome_base": np.zeros(n_scores),
        "outcome_trended": np.zeros(1, np.int64),
        "outcome_link": np.zeros(LINK_SIZE),
        "member0_rule": np.array([RULES.index(VOTE)], np.int64),
        "member0_constants": np.empty(0),
        "member0_slope": arrays["trend_slope"],
        "member0_share": np.ones(1),
        "is_log": np.zeros(1, bool),
        "shift": np.zeros(1),
        "offset": np.zeros(1),
        "records_columns": np.empty(0, np.int64),
        "records_share": np.zeros(1),
    }
    return {name.replace("scales_", "member0_"): each for name, each in arrays.items()} | added


class _Part:
    """The arrays whose names have one prefix."""

    def __init__(self, arrays: Arrays, prefix: str) -> None:
        self._arrays, self._prefix = arrays, prefix

    def part(self, name: str) -> "_Part":
        return _Part(self._arrays, f"{name}_")

    def numbered(self, name: str) -> Iterator["_Part"]:
        prefixes, at = {each.partition("_")[0] for each in self._arrays}, 0
        while f"{name}{at}" in prefixes:
            yield self.part(f"{name}{at}")
            at += 1

    def unchecked(self) -> dict[str, np.ndarray]:
        own = (name for name in self._arrays if name.startswith(self._prefix))
        return {name.removeprefix(self._prefix): np.array(self._arrays[name]) for name in own}

    def array(self, name: str, dtype: type = np.float64, *shape: int) -> np.ndarray:
        """Finite, and of this shape or else of any length."""
        found = np.array(self._arrays[self._prefix + name])
        _require(found.dtype == dtype and found.shape == (shape or (found.size,)))
        _require(np.isfinite(found).all())
        return found

    def number(self, name: str) -> float:
        return self.array(name, np.float64, 1).item()

    def places(self, name: str, limit: int, *shape: int) -> np.ndarray:
        found = self.array(name, np.int64, *shape)
        _require(((found >= 0) & (found < limit)).all())
        return found

    def curves(self) -> Curves:
        named = self.unchecked()
        curves = Curves(*(named[field.name] for field in fields(Curves)))
        _require(curves.is_sound())
        return curves


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("The arrays of the learned distance do not fit together.")


def _learned(saved: _Part, n_columns: int, contents: Contents, n_classes: int | None) -> Learned:
    curves = saved.part("features").curves()
    derived = [_derived(each, at) for at, each in enumerate(saved.numbered("derived"), n_columns)]
    projections = [_projection(each, contents, curves) for each in saved.numbered("projection")]
    members = [_member(each, curves) for each in saved.numbered("member")]
    _require(curves.n_inputs == n_columns + len(derived) and members and members[0].rule == VOTE)

    part, n_scores = saved.part("outcome"), 1 if n_classes in (None, 2) else n_classes or 1
    base, trended = part.array("base", np.float64, n_scores), part.places("trended", n_scores)
    link = part.array("link", np.float64, LINK_SIZE)
    _require(0 < len(trended) <= curves.n_outputs and np.abs(link).max() < MAX_LINK)
    is_log = saved.array("is_log", bool, 1).item()
    _require(not (is_log and n_classes))
    return Learned(
        features=FeatureMap(derived, curves, projections),
        members=members,
        outcome=outcome_type(n_classes)(base, trended, link),
        scale=LabelScale(is_log, saved.number("shift")),
        tails=_tails(saved.part("tails"), n_columns),
        offset=saved.number("offset"),
        records=_records(saved.part("records"), n_columns),
        column_weights=saved.array("column_weights", np.float64, n_columns),
    )


def _derived(saved: _Part, n_earlier: int) -> Derived:
    code, constants = saved.array("formula", np.int64).tolist(), saved.array("constants")
    _require(len(code) >= 2 and 0 <= code[0] < len(FORMULAS))
    formula, reads = list(FORMULAS)[code[0]], tuple(code[1:])
    _require(all(0 <= at < n_earlier for at in reads) and len(reads) == 1 + (formula == "diagonal"))
    _require(len(constants) or formula not in ("level", "diagonal", "sine", "cosine"))
    return Derived(formula, reads, constants)


def _projection(saved: _Part, contents: Contents, curves: Curves) -> Projection:
    column = saved.array("column", np.int64, 1).item()
    _require(column in contents)
    terms: Terms | Centering
    if contents[column].dtype == object:
        terms = Terms.from_arrays(saved.unchecked())
    else:
        means = saved.array("means", np.float64, contents[column].shape[1])
        terms = Centering(means, saved.number("unit"))
        _require(terms.unit > 0)
    outputs = saved.places("outputs", curves.n_outputs)
    matrix = saved.array("matrix", np.float32, terms.n_terms, len(outputs))
    return Projection(column, terms, matrix.astype(np.float64), outputs)


def _member(saved: _Part, features: Curves) -> Member:
    rule, scales = RULES[saved.places("rule", len(RULES), 1).item()], saved.curves()
    constants = saved.array("constants", np.float64, len(rule.first_constants(False)))
    _require(scales.n_inputs == features.n_outputs and (constants > 0).all())
    return Member(rule, scales, constants, saved.number("slope"), saved.number("share"))


def _records(saved: _Part, n_columns: int) -> Records:
    columns, share = saved.places("columns", n_columns), saved.number("share")
    _require(0 <= share <= min(len(columns), 1))
    return Records(columns, share)


def _tails(saved: _Part, n_columns: int) -> Tails:
    columns = saved.places("columns", n_columns)
    names = "lows", "highs", "low_slopes", "high_slopes"
    lines = (saved.array(name, np.float64, len(columns)) for name in names)
    return Tails(columns, saved.array("in_logs", bool, len(columns)), *lines)
