"""The seeded split into training and test rows."""

import reprlib
from collections.abc import Sized
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np

from knnx.errors import InputError, InputTypeError, Option, OptionName
from knnx.inputs.checks import is_whole, require_flag
from knnx.inputs.interop import is_arrow, is_instance
from knnx.inputs.targets import as_targets, encode_labels
from knnx.search import is_sparse

DEFAULT_TEST_SIZE = 0.2


def train_test_split(
    *arrays: Any,
    test_size: float | None = None,
    train_size: float | None = None,
    random_state: Any = None,
    shuffle: bool = True,
    stratify: Any = None,
) -> list[Any]:
    """Split arrays, DataFrames or lists alike: the training part, then the test part, of each.

    Parameters
    ----------
    test_size, train_size : a fraction, which is rounded down, or a number of rows. One defaults
        to the rows that the other leaves; with neither, 20% are held out. Two fractions that add
        up to 1 leave no row out.
    random_state : a seed, or a `numpy.random.RandomState`. None gives a new split each time.
    shuffle : with False, the rows keep their order and the test rows follow the training rows.
    stratify : labels whose proportions both parts keep.
    """
    require_flag("shuffle", shuffle)
    lengths = [_count_rows(array) for array in arrays]
    if len(set(lengths)) != 1:
        raise ValueError(
            f"train_test_split needs one or more arrays of the same length, but got {lengths}."
        )
    parts = split_rows(
        lengths[0],
        test_size=test_size,
        train_size=train_size,
        random_state=random_state,
        shuffle=shuffle,
        stratify=stratify,
    )
    return [_take_rows(array, rows) for array in arrays for rows in parts]


def _count_rows(table: Any) -> int:
    if shape := getattr(table, "shape", None):
        return shape[0]
    if isinstance(table, Sized) and hasattr(table, "__getitem__"):
        return len(table)
    raise InputTypeError(
        f"train_test_split splits arrays, frames and lists, not {reprlib.repr(table)}. "
        "Give options by name, as in ",
        Option("test_size", DEFAULT_TEST_SIZE),
        ".",
    )


def _take_rows(table: Any, rows: np.ndarray) -> Any:
    """A copy of some rows, by position, in the container that they came in."""
    if type(table) is np.ndarray and table.flags.c_contiguous:
        return table.take(rows, axis=0)  # quicker than indexing
    if is_instance(table, "pandas", "DataFrame", "Series") or is_arrow(table):
        return table.take(rows)
    if is_sparse(table):
        return table.tocsr()[rows]
    return table[rows] if hasattr(table, "shape") else [table[row] for row in rows.tolist()]


def split_rows(
    n_rows: int,
    *,
    test_size: float | None = None,
    train_size: float | None = None,
    random_state: Any = None,
    shuffle: bool = True,
    stratify: Any = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The (training, test) row numbers of `train_test_split`."""
    n_train, n_test = _part_sizes(n_rows, train_size, test_size)
    if not shuffle:
        if stratify is not None:
            raise InputError("A stratified split needs ", Option("shuffle", True), ".")
        return np.arange(n_train), np.arange(n_train, n_train + n_test)
    # RandomState gives C longs, which have 32 bits on Windows.
    order = as_generator(random_state).permutation(n_rows).astype(np.intp, copy=False)
    if stratify is None:
        return order[n_test : n_test + n_train], order[:n_test]
    codes = _strata(stratify, n_rows)
    in_test = _in_proportion(codes[order], n_test)
    train = order[~in_test]
    if n_train < len(train):
        train = train[_in_proportion(codes[train], n_train)]
    return train, order[in_test]


def _part_sizes(n_rows: int, train_size: Any, test_size: Any) -> tuple[int, int]:
    if test_size is None and train_size is None:
        test_size = DEFAULT_TEST_SIZE
    given = {"test_size": test_size, "train_size": train_size}
    given = {name: size for name, size in given.items() if size is not None}
    asked = [part for each in given.items() for part in (" and ", Option(*each))][1:]
    exact = {name: _exact_count(name, size, n_rows) for name, size in given.items()}
    total = sum(exact.values())
    are_fractions = not any(map(is_whole, given.values()))
    if are_fractions and total > n_rows:
        raise InputError(*asked, " add up to more than 1.")
    n_test = int(exact["test_size"]) if "test_size" in exact else n_rows - int(exact["train_size"])
    takes_rest = "train_size" not in exact or (are_fractions and total == n_rows)
    n_train = n_rows - n_test if takes_rest else int(exact["train_size"])
    if min(n_train, n_test) < 1:
        raise InputError(
            f"With {n_rows} rows and ",
            *asked,
            f", the {'test' if n_test < 1 else 'training'} set would be empty. "
            "Change the size, or use more rows.",
        )
    if n_train + n_test > n_rows:
        raise InputError(*asked, f" ask for {n_train + n_test} rows, but there are {n_rows}.")
    return n_train, n_test


def _exact_count(name: str, size: Any, n_rows: int) -> Fraction:
    """The rows that a size asks for, before rounding."""
    if is_whole(size) and size >= 0:
        return Fraction(int(size))
    if not isinstance(size, Real) or not 0 < float(size) < 1:
        raise InputError(
            OptionName(name),
            f" must be a fraction between 0 and 1 or a whole number of rows, not {size!r}.",
        )
    # The fraction that was meant: in floats, 0.29 * 100 is just under 29.
    return n_rows * Fraction(float(size)).limit_denominator(10**6)


def as_generator(random_state: Any) -> "np.random.RandomState":
    if isinstance(random_state, np.random.RandomState):
        return random_state
    if random_state is not None and not (is_whole(random_state) and 0 <= random_state < 2**32):
        raise InputError(
            OptionName("random_state"),
            " must be a whole number from 0 to 2**32 - 1, a RandomState or None, "
            f"not {random_state!r}.",
        )
    return np.random.RandomState(random_state)


def _strata(stratify: Any, n_rows: int) -> np.ndarray:
    """One code for each distinct label or, with several columns, combination of labels."""
    columns = as_targets(stratify, n_rows, "stratify").reshape(n_rows, -1).T
    classes, codes = encode_labels(columns[0], "stratify")
    for column in columns[1:]:
        classes, codes = encode_labels(codes * n_rows + encode_labels(column, "stratify")[1])
    return codes.astype(np.min_scalar_type(len(classes)))  # NumPy sorts narrow integers by radix.


def _in_proportion(codes: np.ndarray, count: int) -> np.ndarray:
    """A mask of `count` rows: the first few of each class, shared out by largest remainder.

    Each place in turn goes to the class that is furthest below its quota. That is the same as
    giving a class's i-th row the claim `quota - i`, and choosing the rows with the highest claims.
    The claims are multiplied by the number of rows, which makes them whole numbers.
    """
    n_rows = len(codes)
    sizes = np.bincount(codes).astype(np.int64)
    starts = sizes.cumsum() - sizes
    claims = np.repeat(sizes * count + starts * n_rows, sizes)
    claims -= np.arange(n_rows, dtype=np.int64) * n_rows
    # To put a class of several rows on both sides, its first row gets a claim above all ordinary
    # ones, and its last row a claim below them.
    divisible = sizes > 1
    claims[starts[divisible]] += n_rows**2
    claims[(starts + sizes - 1)[divisible]] -= n_rows**2
    by_class = codes.argsort(kind="stable")
    chosen = np.zeros(n_rows, dtype=bool)
    chosen[by_class[(-claims).argsort(kind="stable")[:count]]] = True
    return chosen
