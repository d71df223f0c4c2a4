"""Why some of scikit-learn's and SciPy's tests fail on knnx.

Each reason has a pattern, which is searched for in "test name: error message". The differences
are in docs/scikit-learn.md and docs/scipy.md.
"""

KNOWN_FAILURES = {
    # scikit-learn
    "private: _fit_method and _fit_X": r"no attribute '(_fit_method|_fit_X)'",
    "wording: an error's cause": r"^test_novelty_errors: AssertionError",
    "differs: every metric works with every algorithm": (
        r"^test_(neighbors_metrics|\w+_semimetric_algo_error|predict_sparse_ball_kd_tree)\["
        r".*DID NOT RAISE"
    ),
    "differs: radius results are nearest first": (
        r"^test_k_and_radius_neighbors_(duplicates|train_is_not_query).*Arrays are not equal"
        r"|^test_radius_neighbors_sort_results.*DID NOT RAISE"
    ),
    "differs: a graph without a diagonal loses no neighbour": (
        r"^test_precomputed_sparse_invalid.*DID NOT RAISE"
    ),
    "differs: VI may have no negative eigenvalue": r"_brute_backend.*mahalanobis.*eigenvalue",
    "differs: fit checks haversine's columns": r"_validate_parameters.*haversine needs 2 columns",
    "differs: impossible latitudes are an error": r"haversine takes radians",
    # SciPy
    "private: the tree's nodes": r"Its nodes are private|no attribute '_build_weights'",
    "differs: eps changes no answer": r"^test_query_pairs_eps.*Items are not equal",
}
KNOWN_UNDER_THE_PATCH = {
    "differs: radius results are nearest first": (
        r"^test_k_and_radius_neighbors_(duplicates|train_is_not_query).*Arrays are not equal"
    ),
    "differs: distances are float64, and t-SNE magnifies the last bit": (
        r"^test_tsne_with_different_distance_metrics\[barnes_hut-cosine.*Arrays are not equal"
    ),
}
