#!/usr/bin/env bash
# Unpack an AArch64 Python, with what the kernel tests import, into the folder given.
# It comes from this Debian or Ubuntu system's package sources. Nothing is installed on the system.
set -euo pipefail
mkdir -p "$1"/apt/{lists,archives}/partial
root=$(realpath "$1")

touch "$root/apt/status"
apt=(
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::State="$root/apt" -o Dir::State::status="$root/apt/status" -o Dir::Cache="$root/apt"
)
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends python3 libpython3-dev libstdc++6
for package in "$root"/apt/archives/*.deb; do
    dpkg-deb --extract "$package" "$root"
done

version=$(basename "$root"/usr/include/python3.*)
ln -sfn "$version" "$root/usr/include/python"
"${PIP:-pip}" install --quiet --target "$root/usr/lib/python3/dist-packages" --only-binary :all: \
    --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
    --python-version "${version#python}" numpy pandas scipy threadpoolctl tqdm pytest hypothesis
