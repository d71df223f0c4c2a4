"""knnx's search beneath programs that were written for scikit-learn.

    estimators, trees   subclasses of scikit-learn's classes, which ask knnx first
    served              the metrics for which the two libraries agree
    names               puts those subclasses in the place of scikit-learn's, and takes them out

Only the first two import scikit-learn.
"""

from importlib import import_module

from knnx.errors import warn
from knnx.patch.names import STAND_INS, replace_everywhere, restore_everywhere

__all__ = ["patch_sklearn", "unpatch_sklearn"]

TESTED_VERSIONS = "1.6", "1.7", "1.8", "1.9"


def patch_sklearn() -> None:
    """Have scikit-learn's neighbour classes, and all that is built on them, search with knnx.

    It also reaches the modules that have already imported those classes by name.
    """
    version = import_module("sklearn").__version__
    if ".".join(version.split(".")[:2]) not in TESTED_VERSIONS:
        warn(
            f"patch_sklearn has not been tested with scikit-learn {version}, only with "
            f"{TESTED_VERSIONS[0]} to {TESTED_VERSIONS[-1]}. Compare a result with and without it."
        )
    import_module("knnx.patch.estimators")
    import_module("knnx.patch.trees")
    for original, stand_in in STAND_INS.items():
        replace_everywhere(original, stand_in)


def unpatch_sklearn() -> None:
    """Put scikit-learn's own classes back. Estimators that were made meanwhile keep working."""
    for original, stand_in in STAND_INS.items():
        restore_everywhere(original, stand_in)
