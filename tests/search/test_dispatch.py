"""The CPU probe, KNNX_SIMD, and models that move between instruction sets."""

import pickle
import pkgutil
import platform
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import knnx
from knnx import core
from knnx.core import cpu, dispatch
from knnx.core.targets import TARGETS
from learning_cases import assert_same_bits

CPU_INFO = Path("/proc/cpuinfo")
LINUX_NAMES = {"bmi": "bmi1", "avx512vnni": "avx512_vnni", "neon": "asimd", "dotprod": "asimddp"}
HASWELL = {"avx2", "fma", "bmi", "bmi2"}
SKYLAKE_X = HASWELL | {"avx512f", "avx512bw", "avx512dq", "avx512vl"}


@pytest.fixture
def pretend(monkeypatch, use_target):
    """A processor with the given features, and a build with every target."""

    def pretend(features, cap=""):
        monkeypatch.setattr(cpu, "features", lambda: features)
        monkeypatch.setattr(dispatch, "find_spec", lambda name: True)
        use_target(cap)

    return pretend


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_the_probe_agrees_with_linux():
    flags = re.search(r"^(?:flags|Features)\s*:(.*)", CPU_INFO.read_text(), re.MULTILINE)
    listed = flags[1].split() if flags else []
    wanted = {
        feature
        for target in TARGETS
        if target.architecture == platform.machine()
        for feature in target.features
    }
    assert cpu.features() == {name for name in wanted if LINUX_NAMES.get(name, name) in listed}


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        (set(), "baseline"),
        ({"fma", "bmi"}, "baseline"),
        (HASWELL, "avx2"),
        (HASWELL | {"avx512f"}, "avx2"),
        (SKYLAKE_X, "avx512bw"),
        (SKYLAKE_X | {"avx512vnni"}, "avx512"),
        ({"neon"}, "neon"),
        ({"neon", "dotprod"}, "neondot"),
    ],
)
def test_each_processor_gets_the_best_target_that_it_can_run(pretend, features, expected):
    pretend(features)
    assert dispatch.chosen_target() == expected


@pytest.mark.parametrize(("cap", "problem"), [("avx512", "lacks"), ("mmx", "does not know")])
def test_a_cap_that_cannot_be_met_names_the_choices(pretend, cap, problem):
    pretend(HASWELL, cap)
    with pytest.raises(ValueError, match=f"KNNX_SIMD={cap} .*{problem}.*: baseline, avx2\\.$"):
        knnx.NearestNeighbors().fit([[0]])


def test_the_cap_decides_which_module_runs(target, use_target):
    use_target(f" {target.upper()} ")
    assert dispatch.kernels().__name__ == f"knnx.core.tree_search_{target}"


@pytest.mark.parametrize(
    ("features", "search", "module"),
    [
        (SKYLAKE_X | {"avx512vnni"}, "tree", "tree_search_avx512"),
        (SKYLAKE_X | {"avx512vnni"}, "bits", "bits_search_avx512bw"),
        ({"neon", "dotprod"}, "sparse", "sparse_search_neon"),
    ],
)
def test_targets_share_a_module_that_has_no_products(
    pretend, monkeypatch, features, search, module
):
    pretend(features)
    monkeypatch.setattr(dispatch, "import_module", str)
    assert dispatch.kernels(search) == f"knnx.core.{module}"


@pytest.mark.parametrize(
    ("features", "expected"), [(SKYLAKE_X, "avx2"), (HASWELL, "avx2"), (set(), "baseline")]
)
def test_a_source_build_runs_on_a_lesser_processor(pretend, monkeypatch, features, expected):
    pretend(features)
    monkeypatch.setattr(dispatch, "find_spec", lambda name: not name.endswith("avx512bw"))
    assert dispatch.chosen_target() == expected


@pytest.mark.parametrize("n_columns", [3, 40])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_a_pickle_gives_the_same_bits_under_every_target(target, use_target, metric, n_columns):
    rows, queries = np.split(np.random.default_rng(0).random((2020, n_columns)), [2000])
    model = knnx.NearestNeighbors(metric=metric).fit(rows)
    expected, dumped = model.kneighbors(queries), pickle.dumps(model)
    assert b"knnx.core" not in dumped
    for other in dispatch.available_targets():
        use_target(other)
        for found, part in zip(pickle.loads(dumped).kneighbors(queries), expected, strict=True):
            assert_same_bits(found, part)


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this Python has a GIL")
def test_no_module_turns_the_gil_back_on():
    names = [module.name for module in pkgutil.iter_modules(core.__path__, "knnx.core.")]
    usable = tuple(f"_search_{target}" for target in dispatch.available_targets())
    imports = ", ".join(name for name in names if "_search" not in name or name.endswith(usable))
    code = f"import sys, {imports}; sys.exit(sys._is_gil_enabled())"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
