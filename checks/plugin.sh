#!/usr/bin/env bash
# Builds the example plugin as an outside crate, and uses it through the command line.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cd "$root/examples/plugin"
# The workspace's versions, so that its build is reused.
cp "$root/Cargo.lock" .
cargo test --release
cargo build --release

lab=$CARGO_TARGET_DIR/release/my-lab
"$lab" run sweep.toml --out "$scratch/out"
for expected in idle_parameters parameter_sizes.parquet figures/sizes-1.svg; do
  grep -q "$expected" "$scratch/out/report.html"
done
grep 'quadratic.*nonlinear is better' "$scratch/out/comparison.csv"
"$lab" plugins sign | grep 'shrink = 0.999'
"$lab" schema | grep -c idle_below
("$lab" plan sweep.toml --set optimizer.shrink=2 2>&1 || true) | grep 'shrink` must be at most 1'
"$lab" export "$scratch/out" --run "$(tail -n 1 "$scratch/out/runs.csv" | cut -d, -f1)" -o "$scratch/model"
"$lab" apply "$scratch/model" "$root/crates/data/bundled/iris.csv" -o "$scratch/scored.csv"

# Any other build of an outside plugin trains again, and says why.
"$lab" run sweep.toml --out "$scratch/out" | grep ' 0 trained now'
cp "$lab" "$scratch/edited"
echo >> "$scratch/edited"
"$scratch/edited" plan sweep.toml --out "$scratch/out" | grep 'is an outside plugin, and the program or its version changed'
