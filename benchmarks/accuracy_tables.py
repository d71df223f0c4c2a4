"""The tables of the accuracy races, and their splits."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import train_test_split

ISO_DATE = r"\d{4}-\d\d-\d\d"


class Problem(NamedTuple):
    name: str
    has_classes: bool
    X: pd.DataFrame
    y: pd.Series
    is_raw: bool = False

    def split(self, seed: int) -> list:
        if self.name.endswith("_time"):
            return train_test_split(self.X, self.y, test_size=0.25, shuffle=False)
        strata = self.y if self.has_classes else None
        return train_test_split(self.X, self.y, test_size=0.25, random_state=seed, stratify=strata)


def read_problems(folder: Path, is_raw: bool) -> list[Problem]:
    problems = []
    for path in sorted([*folder.glob("classify_*.csv*"), *folder.glob("regress_*.csv*")]):
        table, (task, _, name) = pd.read_csv(path), path.name.partition(".")[0].partition("_")
        for column in table.select_dtypes(exclude=["number", "bool"]) if is_raw else ():
            if table[column].dropna().str.match(ISO_DATE).all():
                table[column] = pd.to_datetime(table[column])
        problems.append(
            Problem(name, task == "classify", table.iloc[:, :-1], table.iloc[:, -1], is_raw)
        )
    if not problems:
        raise SystemExit(f"{folder} has no classify_*.csv or regress_*.csv file.")
    return problems


def generate_problems(n_rows: int = 2000) -> list[Problem]:
    random = np.random.default_rng(0)
    numbers, noise = random.normal(size=(n_rows, 12)), random.logistic(size=n_rows)
    levels, has_gap = random.integers([3, 8, 60], size=(n_rows, 3)), random.random(n_rows) < 0.2
    mixed = pd.DataFrame(np.exp(numbers[:, :5]))
    mixed[1] = mixed[1].mask(has_gap)
    mixed[["few", "some", "many"]] = np.char.add("level ", levels.astype(str))
    effect = numbers[:, 0] + 2 * has_gap + 2 * ((levels[:, 0] + levels[:, 1]) % 2)
    rare = datasets.make_classification(n_rows, 30, n_informative=5, weights=[0.9], random_state=0)
    return [
        Problem(name, has_classes, pd.DataFrame(X).add_prefix("x"), pd.Series(y))
        for name, has_classes, X, y in [
            ("interaction", True, numbers, 8 * numbers[:, 0] * numbers[:, 1] > noise),
            ("gaps and categories", True, mixed, effect + noise / 2 > 1.5),
            ("rare class", True, *rare),
            ("digits", True, *datasets.load_digits(return_X_y=True)),
            ("friedman", False, *datasets.make_friedman1(n_rows, 20, noise=1, random_state=0)),
            ("prices", False, mixed, np.exp(effect / 3 + noise / 10)),
        ]
    ]
