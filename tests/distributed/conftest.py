from importlib.util import find_spec

import pytest

if not (find_spec("dask") and find_spec("distributed")):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="session")
def cluster():
    """Two worker processes on loopback, of two threads each."""
    from dask.distributed import LocalCluster

    with LocalCluster(
        n_workers=2,
        threads_per_worker=2,
        processes=True,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit="2 GB",
        silence_logs=50,
    ) as started:
        yield started


@pytest.fixture(scope="module")
def client(cluster):
    from dask.distributed import Client

    with Client(cluster) as connected:
        connected.wait_for_workers(2)
        yield connected
