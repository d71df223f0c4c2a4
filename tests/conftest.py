import os
import sys

from hypothesis import HealthCheck, settings

# Seeded and quick by default; KNNX_EXAMPLES=n draws n fresh examples for each property.
EXAMPLES = os.environ.get("KNNX_EXAMPLES")
settings.register_profile(
    "knnx",
    max_examples=int(EXAMPLES or 40),
    derandomize=EXAMPLES is None,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("knnx")

# Dask's profiler samples every 10 ms, and each spawned worker imports pandas and Dask anew.
os.environ["DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED"] = "False"
if sys.platform == "linux":
    os.environ["DASK_DISTRIBUTED__WORKER__MULTIPROCESSING_METHOD"] = "forkserver"


def pytest_configure(config):
    # Small random tables give this warning by chance. The tests that are about it catch it.
    config.addinivalue_line("filterwarnings", "ignore:.*beyond those of the training rows")
