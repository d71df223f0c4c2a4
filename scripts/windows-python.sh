#!/usr/bin/env bash
# Unpack conda-forge's Python for Windows, with what the tests import, into the folder given, and
# set Wine up to run it. WINEPREFIX must be set. Nothing is installed on the system.
set -euo pipefail
root=$(realpath --canonicalize-missing "$1")
version=3.12

micromamba create --quiet --yes --prefix "$root" --platform win-64 --channel conda-forge \
    "python=$version"
# pip reads the conditions on requirements for this system, so those for Windows are named too.
"${PIP:-pip}" install --quiet --no-compile --target "$root/Lib/site-packages" --upgrade \
    --only-binary :all: --platform win_amd64 --python-version "$version" colorama tzdata \
    numpy pandas scipy threadpoolctl tqdm pytest pytest-xdist hypothesis \
    matplotlib openpyxl pyarrow scikit-learn

wine wineboot --init
wine winecfg -v win10
# Wine lacks what these two call, and Python does without them.
rm -f "$root/DLLs/_wmi.pyd"
echo 'import _winapi; del _winapi.CopyFile2' >"$root/Lib/site-packages/wine.pth"
