"""The table of settings that decide a model's answers.

`Model` takes its parameters from it, the command its flags, and the model file its keys. To add a
setting, add a field whose default keeps today's answers: older files lack it, and get the default.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from difflib import get_close_matches
from math import inf
from numbers import Real
from typing import Any

import numpy as np

from knnx.errors import InputError, InputTypeError, Option, OptionName

LEARNED, KRIGING = "learned", "kriging"
FIXED_METRICS = (
    "euclidean",
    "manhattan",
    "chebyshev",
    "minkowski",
    "cosine",
    "correlation",
    "braycurtis",
    "hamming",
)
METRICS = (*FIXED_METRICS, LEARNED)
DISTANCE_SETTINGS = ("metric", "p", "scaling", "column_weights")
TAKES_P = frozenset({"minkowski"})
MIN_WEIGHT, MAX_WEIGHT = 1e-30, 1e30


def setting(default: Any, kind: type, summary: str, choices: Sequence[str] = ()) -> Any:
    """A value is of the `kind`, or one of the `choices`. A `dict` holds weights by name."""
    return field(default=default, metadata={"kind": kind, "summary": summary, "choices": choices})


@dataclass(eq=False)
class Settings:
    n_neighbors: int = setting(3, int, "the number of neighbours that vote")
    _: KW_ONLY
    metric: str = setting("euclidean", str, "the distance", METRICS)
    p: float = setting(2.0, float, "the power of minkowski")
    weights: str = setting(
        "uniform",
        str,
        "what a neighbour counts: 1, 1/d, exp(-d), or as the learned metric finds best",
        ("uniform", "distance", "kernel", KRIGING),
    )
    ties: str = setting("first", str, "which class wins a tied vote", ("first", "nearest"))
    include_ties: bool = setting(True, bool, "whether all rows at the k-th distance share its vote")
    scaling: str = setting(
        "minmax", str, "how numbers are scaled", ("minmax", "standard", "rank", "none")
    )
    column_weights: Any = setting(None, dict, "what each column weighs in the distance")
    class_weight: Any = setting(None, dict, "what each class's votes weigh", ("balanced", "sqrt"))
    costs: Any = setting(None, dict, "the cost of missing a row of a class", ("balanced", "sqrt"))
    task: str | None = setting(None, str, "what the labels are", ("classification", "regression"))

    @staticmethod
    def pop_from(options: dict[str, Any]) -> dict[str, Any]:
        """Take the settings out of a function's keywords, which leaves the reading options."""
        for name in options.keys() - SETTINGS.keys():
            if meant := get_close_matches(name, SETTINGS, 1, cutoff=0.85):
                raise InputTypeError(f"There is no option {name}=. Did you mean {meant[0]}=?")
        return {name: options.pop(name) for name in SETTINGS if name in options}

    @staticmethod
    def from_state(state: Any) -> "Settings":
        if unknown := sorted(state.keys() - SETTINGS.keys()):
            raise InputError(f"It has the setting {unknown[0]!r:.40}. Upgrade to a newer knnx.")
        pairs = {name: dict(value) for name, value in state.items() if isinstance(value, list)}
        return Settings(**state | pairs).checked()

    def to_state(self) -> dict[str, Any]:
        """Plain JSON values. Weights become pairs, since a JSON key can only be text."""
        return {
            name: list(map(list, value.items())) if isinstance(value, dict) else value
            for name, value in self.as_dict().items()
        }

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SETTINGS}

    def changed(self) -> dict[str, Any]:
        """The settings that are not at their defaults."""
        return {
            name: value for name, value in self.as_dict().items() if value != SETTINGS[name].default
        }

    def checked(self) -> "Settings":
        """A copy in plain Python values. k is checked later, against the number of rows."""
        given = {
            name: _checked(name, value)
            for name, definition in SETTINGS.items()
            if (value := getattr(self, name)) is not definition.default
        }
        copy = Settings(**given)
        if copy.p != Settings.p and copy.metric not in TAKES_P:
            needed = Option("metric", min(TAKES_P))
            raise InputError(Option("p", self.p), " needs ", needed, f', not "{copy.metric}".')
        if copy.weights == KRIGING and copy.metric != LEARNED:
            needed = Option("metric", LEARNED)
            raise InputError(
                Option("weights", KRIGING), " needs ", needed, f', not "{copy.metric}".'
            )
        for name in ("scaling", "column_weights") if copy.metric == LEARNED else ():
            if name in copy.changed():
                learned = Option("metric", LEARNED)
                raise InputError(learned, " scales and weighs by itself. Omit ", Option(name), ".")
        return copy

    def describe(self) -> str:
        """For example "k=3, euclidean metric, uniform weights"."""
        power = f" (p={self.p:g})" if self.metric in TAKES_P else ""
        weights, costs = (
            each if isinstance(each, str) else "given" for each in (self.class_weight, self.costs)
        )
        remarks = {
            "ties": "ties to the nearest",
            "include_ties": "exactly k rows",
            "scaling": "no scaling" if self.scaling == "none" else f"{self.scaling} scaling",
            "column_weights": "weighted columns",
            "class_weight": f"{weights} class weights",
            "costs": f"{costs} costs",
        }
        basics = [
            f"k={self.n_neighbors}",
            f"{self.metric} metric{power}",
            f"{self.weights} weights",
        ]
        return ", ".join(basics + [remarks[name] for name in self.changed() if name in remarks])


SETTINGS = {each.name: each for each in fields(Settings)}
DESCRIPTIONS = {
    float: "a finite number above 0",
    bool: "True or False",
    dict: "weights by name",
}


def _checked(name: str, value: Any) -> Any:
    facts = SETTINGS[name].metadata
    kind, choices = facts["kind"], facts["choices"]
    if isinstance(value, str) and value in choices:
        return value
    if kind is int:
        return int(value) if isinstance(value, np.integer) else value
    if isinstance(value, bool | np.bool_):
        if kind is bool:
            return bool(value)
    elif kind is float and isinstance(value, Real) and 0 < float(value) < inf:
        return float(value)
    elif kind is dict and hasattr(value, "items"):
        return _checked_weights(name, value)
    allowed = [f"one of {', '.join(map(repr, choices))}"] if choices else []
    if kind in DESCRIPTIONS:
        allowed.append(DESCRIPTIONS[kind])
    raise InputError(OptionName(name), f" must be {' or '.join(allowed)}, not {value!r}.")


def _checked_weights(name: str, weights: Mapping[Any, Any]) -> dict[Any, float]:
    checked = {}
    for key, weight in weights.items():
        if not isinstance(weight, Real) or not (
            weight == 0 or MIN_WEIGHT <= float(weight) <= MAX_WEIGHT
        ):
            raise InputError(
                Option(name),
                f" gives {key!r} the weight {weight!r}. "
                f"A weight is 0, or a number from {MIN_WEIGHT} to {MAX_WEIGHT}.",
            )
        checked[key.item() if isinstance(key, np.generic) else key] = float(weight)
    return checked
