"""Why some of scikit-learn's and SciPy's tests fail on knnx.

Each reason has a pattern, which is searched for in "test name: error message". The differences
are in docs/scikit-learn.md and docs/scipy.md.
"""

KNOWN_FAILURES = {
    "left out: boxsize": r"does not support boxsize=",
    "left out: kernel_density": r"has no kernel_density",
    "private: the tree's nodes": r"Its nodes are private|no attribute '_build_weights'",
    "differs: eps changes no answer": r"^test_query_pairs_eps",
    "differs: workers=-1 does not ask os.cpu_count": r"^test_ckdtree_parallel.*NotImplementedError",
}
