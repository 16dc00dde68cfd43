#!/usr/bin/env bash
# Installs the wheel in a fresh environment outside the checkout, and tests it there. With `git`, installs the last
# commit from its URL instead.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
python3 -m venv environment
if [ "${1:-}" = git ]; then
  # Built dependencies are reused, which saves a quarter of an hour.
  export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
  package="git+file://$root"
else
  package=$(ls -t "$root"/target/wheels/autoassoc-*.whl | head -n 1)
fi
environment/bin/pip install --quiet "$package" onnxruntime polars pytest xarray
environment/bin/pytest --quiet -p no:cacheprovider "$root/crates/python/tests"
