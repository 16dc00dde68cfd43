#!/usr/bin/env bash
# Installs the last commit from git and from the packaged crates, and uses each copy in an empty folder.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Built dependencies are reused, which saves a quarter of an hour each time.
target=${CARGO_TARGET_DIR:-$root/target}
install() { cargo install --config "$root/.cargo/config.toml" --target-dir "$target" "$@"; }

try() {
  mkdir "$scratch/$1/empty"
  cd "$scratch/$1/empty"
  ../bin/autoassoc reproduce --quiet | tail -n 1
  ../bin/autoassoc compare --quiet "$root/crates/data/bundled/iris.csv" | tail -n 1
}

cd "$scratch"
install --locked --git "file://$root" autoassoc --root "$scratch/git"
try git

# The crates are not in a registry yet, so each is patched to its unpacked package.
git clone --quiet "$root" "$scratch/clone"
(cd "$scratch/clone" && cargo package --workspace --exclude autoassoc-python --no-verify --target-dir "$scratch/packed")
mkdir "$scratch/crates"
cd "$scratch/crates"
patches=()
for crate in "$scratch"/packed/package/*.crate; do
  tar xzf "$crate"
  folder=$(basename "$crate" .crate)
  case ${folder%-*} in
    autoassoc) program=$folder ;;
    *) patches+=(--config "patch.crates-io.${folder%-*}.path='$scratch/crates/$folder'") ;;
  esac
done
rm -rf "$scratch/clone"
cp "$root/Cargo.lock" "$program"
(cd "$program" && cargo metadata --format-version 1 "${patches[@]}" > /dev/null)
install --locked "${patches[@]}" --path "$program" --root "$scratch/packaged"
try packaged
