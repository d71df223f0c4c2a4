"""From scikit-learn's `metric`, `p` and `metric_params` to a `Metric`, and back."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from knnx.errors import InputError, Option
from knnx.search.metrics.base import FAMILIES, Metric
from knnx.search.metrics.distance_metric import is_distance_metric, settings_of
from knnx.search.metrics.function import Function


def metric_names() -> list[str]:
    """Each family's plainest name."""
    return sorted({family.names[0] for family in FAMILIES.values()})


def sparse_metric_names() -> list[str]:
    """Those that take sparse training rows."""
    return [name for name in metric_names() if FAMILIES[name].sparse_kind]


def resolve_metric(name: Any, p: Any = 2, params: Mapping[str, Any] | None = None) -> Metric:
    """`name` may also be a function of two rows, or one of scikit-learn's `DistanceMetric`s."""
    has_no_options = params is None or (type(params) is dict and not params)
    if has_no_options and type(name) is str and type(p) is int:
        return _without_options(name, p)
    return _new_metric(name, p, params)


@lru_cache
def _without_options(name: str, p: int) -> Metric:
    """A metric never changes, so the usual ones are made once."""
    return _new_metric(name, p, None)


def _new_metric(name: Any, p: Any, params: Mapping[str, Any] | None) -> Metric:
    if params is not None and not isinstance(params, Mapping):
        raise InputError(Option("metric_params"), f" takes a dict, not {params!r}.")
    if callable(name):
        return Function(name, params or {})
    if is_distance_metric(name):
        return resolve_metric(*settings_of(name))
    family = FAMILIES.get(name.lower()) if isinstance(name, str) else None
    if family is None:
        raise InputError(
            "knnx does not support ",
            Option("metric", name),
            f". Choose one of {', '.join(metric_names())}, or pass a function.",
        )
    if not params or family.options is None:
        return family.from_options(p, params or {})
    options = {key: value for key, value in params.items() if key != "p" and value is not None}
    if unknown := options.keys() - family.options:
        taken = " and ".join(f'"{option}"' for option in family.options)
        raise InputError(
            f"{name} has no option {', '.join(sorted(map(str, unknown)))}: its ",
            Option("metric_params"),
            f" take {taken} only." if taken else " take no column weights or other options.",
        )
    return family.from_options(params.get("p", p), options)


def effective_metric(
    metric: Metric, name: Any, p: Any, params: Mapping[str, Any] | None
) -> tuple[Any, dict[str, Any]]:
    """The settings behind `metric` as scikit-learn reports them: only Minkowski is renamed."""
    params = dict(params or {})
    if name != "minkowski":
        return name, params
    if params.get("w") is None and metric.name != name:
        return metric.name, {}
    return name, {"p": p, "w": None} | params
