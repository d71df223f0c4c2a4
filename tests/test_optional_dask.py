import subprocess
import sys

WITHOUT_DASK = """
import sys
sys.modules["dask"] = None
from knnx import *
import knnx
knnx.distributed
"""


def test_without_dask_the_import_names_the_package():
    ended = subprocess.run([sys.executable, "-c", WITHOUT_DASK], capture_output=True, text=True)
    assert ended.stderr.endswith('need dask 2025.1 or later: pip install "dask>=2025.1"\n')
