"""What knnx refuses at once, whatever memory there is."""

from knnx.errors import InputError

MAX_ROWS = 2**31 - 2  # Row numbers are 32-bit inside the index.
MAX_COLUMNS = 2**24
MAX_RESULTS = 2**32  # neighbours or distances from one call: 64 GB of them


def require_size(n_rows: int, n_columns: int) -> None:
    if n_rows > MAX_ROWS:
        raise InputError(
            f"One index holds at most {MAX_ROWS:,} rows, not {n_rows:,}. "
            "knnx.distributed can spread them over several."
        )
    if n_columns > MAX_COLUMNS:
        raise InputError(f"knnx takes at most {MAX_COLUMNS:,} columns, not {n_columns:,}.")


def require_results(n_queries: int, k: int) -> None:
    if n_queries * k > MAX_RESULTS:
        raise too_many_results(f"{k:,} neighbours for each of {n_queries:,} queries")


def too_many_results(asked: str) -> InputError:
    return InputError(
        f"One call returns at most {MAX_RESULTS:,} results, and {asked} would be more. "
        "Pass the queries in batches."
    )
