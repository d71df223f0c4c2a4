#!/usr/bin/env bash
# Install the last commit as a user would, and test it outside the checkout.
#
#   check-install.sh wheel [REQUIREMENT...]  a wheel built from the sdist
#   check-install.sh git [REQUIREMENT...]    a git+file:// URL
#
# PYTHON and CC choose the interpreter and the compiler. scikit-learn is not installed.
set -euo pipefail
source=${1:?wheel or git}
shift
checkout=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
scratch=$(mktemp -d)
trap 'echo "Failed. The environment is left in $scratch."' ERR
cd "$scratch"

"${PYTHON:-python3}" -m venv venv
PATH=$scratch/venv/bin:$PATH
unset PYTHONPATH
git clone --quiet "$checkout" clone
if [ "$source" = wheel ]; then
    pip install --quiet build
    KNNX_TARGETS=all python -m build clone >build.log 2>&1 || { cat build.log; exit 1; }
    pip install --quiet "$(echo clone/dist/*.whl)[test]" "$@"
else
    pip install --quiet "git+file://$checkout" "$@"
    pip install --quiet "knnx[test]" "$@"  # Only the extra is new. An old pip cannot take both at once.
fi
mv clone/{README.md,data,docs,pyproject.toml,tests} .
rm -rf clone

pip freeze | grep -E '^(numpy|pandas|scipy)='
knnx info
knnx evaluate
pytest -q --numprocesses=logical

if [ "$(uname -m)" = x86_64 ] && command -v qemu-x86_64 >/dev/null; then
    echo "On a processor without AVX:"
    unset OPENBLAS_CORETYPE  # It would force NumPy onto instructions that this processor lacks.
    old_python=(qemu-x86_64 -cpu Nehalem venv/bin/python)
    "${old_python[@]}" -m knnx info
    KNNX_EXAMPLES=5 "${old_python[@]}" -m pytest -q tests/search/test_properties.py
else
    echo "Not tried on an old processor: that needs qemu-x86_64."
fi
rm -rf "$scratch"
