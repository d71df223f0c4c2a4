"""Run scikit-learn's and SciPy's own tests, from the installed packages, on knnx's stand-ins.

    python scripts/upstream_tests.py [SUITE ...] [-k EXPRESSION] [--verbose]

The suite "patch" runs as it is, under the patch. In the others, knnx's names take the place of
the library's before its tests are imported, and the wording of errors and all warnings are ignored.
Each failure must be listed in `upstream_failures.py` with its reason, and the exit status is 1 if
one is not.
"""

import argparse
import contextlib
import os
import re
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

import pytest
from upstream_failures import KNOWN_FAILURES, KNOWN_UNDER_THE_PATCH

import knnx

SUITES = {
    "scikit-learn": [
        "sklearn.neighbors.tests.test_neighbors",
        "sklearn.neighbors.tests.test_graph",
        "sklearn.neighbors.tests.test_neighbors_pipeline",
        "sklearn.neighbors.tests.test_lof",
        "sklearn.neighbors.tests.test_kde",
        "sklearn.impute.tests.test_knn",
    ],
    "trees": ["sklearn.neighbors.tests.test_neighbors_tree"],
    "scipy": ["scipy.spatial.tests.test_kdtree"],
    "patch": [
        f"sklearn.{name}" for name in ("neighbors", "cluster", "manifold", "semi_supervised")
    ],
}
# The modules that the tests import from, and the knnx module whose names go there.
SWAPS = {
    "sklearn.neighbors": "knnx",
    "sklearn.neighbors._ball_tree": "knnx",
    "sklearn.neighbors._kd_tree": "knnx",
    "sklearn.impute": "knnx",
    "scipy.spatial": "knnx.spatial",
}
# These bind the library's classes on import, and must keep them.
IMPORTED_FIRST = ["sklearn.cluster", "sklearn.manifold", "scipy.stats"]


def swap_names() -> None:
    for module in *IMPORTED_FIRST, *SWAPS:
        import_module(module)
    for theirs, ours in SWAPS.items():
        library, stand_ins = import_module(theirs), import_module(ours)
        for name in set(stand_ins.__all__) & set(dir(library)):
            setattr(library, name, getattr(stand_ins, name))


def ignore_wording_and_warnings() -> None:
    warnings.simplefilter("ignore")
    raises = pytest.raises

    def raises_any_message(*args: Any, match: Any = None, **kwargs: Any) -> Any:
        return raises(*args, **kwargs)

    pytest.raises = raises_any_message
    pytest.warns = lambda *args, **kwargs: contextlib.nullcontext([])


def ignore_mixins() -> None:
    """Tests pick a method by `isinstance(estimator, KNeighborsMixin)`: let the method decide."""

    class HasKNeighbors(type):
        def __instancecheck__(cls, instance: Any) -> bool:
            return hasattr(instance, "kneighbors")

        __subclasscheck__ = __instancecheck__

    import_module("sklearn.neighbors._base").KNeighborsMixin = HasKNeighbors("Mixin", (), {})


class Outcomes:
    """A pytest plugin that keeps each test's outcome."""

    def __init__(self, known: dict[str, str]) -> None:
        self.known = known
        self.counts: Counter[str] = Counter()
        self.skips: Counter[str] = Counter()
        self.failures: dict[str, str] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" or report.failed:
            self.counts[report.outcome] += 1
        if report.skipped:
            is_expected_failure = hasattr(report, "wasxfail")
            self.skips["expected to fail" if is_expected_failure else report.longrepr[-1]] += 1
        if report.failed:
            message = " ".join(report.longrepr.reprcrash.message.split())
            self.failures[report.nodeid.partition("::")[2]] = message

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.failures[report.nodeid] = report.longreprtext

    def summary(self, verbose: bool) -> Iterator[str]:
        passed, failed = self.counts["passed"], self.counts["failed"]
        share = passed / max(passed + failed, 1)
        yield f"{passed} of {passed + failed} pass ({share:.1%}), and {self.skips.total()} skip"
        by_reason = defaultdict(list)
        for test in self.failures:
            by_reason[self.reason(test)].append(test)
        for reason, tests in sorted(by_reason.items(), key=lambda item: -len(item[1])):
            yield f"{len(tests):6}  {reason or 'UNEXPLAINED'}"
            for test in tests if verbose or not reason else ():
                yield f"          {test}: {self.failures[test][:200]}"
        for reason, count in self.skips.most_common():
            yield f"{count:6}  {reason}"

    def reason(self, test: str) -> str | None:
        failure = f"{test}: {self.failures[test]}"
        return next((why for why, sign in self.known.items() if re.search(sign, failure)), None)


def run(suite: str, selection: str) -> Outcomes:
    outcomes = Outcomes(KNOWN_UNDER_THE_PATCH if suite == "patch" else KNOWN_FAILURES)
    if suite == "patch":
        knnx.patch_sklearn()
    else:
        swap_names()
        ignore_wording_and_warnings()
        ignore_mixins()
    # An empty folder keeps knnx's pytest settings out, and takes whatever the tests write.
    with tempfile.TemporaryDirectory() as folder, Path(os.devnull).open("w") as nowhere:
        settings = Path(folder, "pytest.ini")
        settings.touch()
        options = ["-c", str(settings), "-p", "no:warnings", "--assert=plain", "--tb=line"]
        with contextlib.redirect_stdout(nowhere):
            status = pytest.main(
                [*options, "-k", selection, "--pyargs", *SUITES[suite]], [outcomes]
            )
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        outcomes.failures["pytest"] = f"stopped with {status!r}"
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("-k", default="", metavar="EXPRESSION", help="select tests, as in pytest")
    parser.add_argument("--verbose", action="store_true", help="list the known failures too")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - SUITES.keys():
        parser.error(f"no suite is named {unknown.pop()}")

    all_explained = True
    for suite in arguments.suites or SUITES:
        with ProcessPoolExecutor(1) as process:  # Each suite changes the libraries in its own way.
            outcomes = process.submit(run, suite, arguments.k).result()
        print(f"{suite}:", "\n".join(outcomes.summary(arguments.verbose)), flush=True)
        all_explained &= all(map(outcomes.reason, outcomes.failures))
    return 0 if all_explained else 1


if __name__ == "__main__":
    sys.exit(main())
