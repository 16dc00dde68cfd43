set positional-arguments
set shell := ["bash", "-cu"]

# List the recipes
default:
    @just --list

# Run every bundled experiment, and check the claims
reproduce *arguments:
    cargo run --release -- reproduce "$@"

# Rewrite the tracked record in results/ from a fresh reproduction
record:
    cargo run --release -- reproduce --out target/record
    python3 checks/record.py target/record

# Run an experiment file
run *arguments:
    cargo run --release -- run "$@"

# Train 30 codes on MNIST's four uncompressed IDX files in a folder, and check the test error
mnist folder *arguments:
    cargo run --release -- run experiments/large/mnist.toml --set "dataset.path=$1/train-images-idx3-ubyte" \
        --set "dataset.test_path=$1/t10k-images-idx3-ubyte" "${@:2}"

# Run the tests
test:
    cargo test --release --workspace

# Run the tests with a new seed for the properties, which it prints
test-fresh seed=`date +%s`:
    PROPTEST_RNG_SEED={{ seed }} cargo test --release --workspace

# Fuzz the readers that we wrote, each for that many seconds (needs cargo-fuzz)
fuzz seconds="600" *targets:
    fuzz/run.sh "$@"

# Check formatting, lints, documentation and types
lint: (_python "checks")
    cargo fmt --all --check
    cargo fmt --check --manifest-path examples/plugin/Cargo.toml
    cargo fmt --check --manifest-path fuzz/Cargo.toml
    cargo clippy --workspace --all-targets -- -D warnings
    cargo clippy -p autoassoc-python --features extension -- -D warnings
    cp Cargo.lock examples/plugin/
    cargo clippy --manifest-path examples/plugin/Cargo.toml --target-dir target --all-targets -- -D warnings
    RUSTDOCFLAGS="-D warnings" cargo doc --workspace --no-deps --lib
    checks/.venv/bin/python checks/cycles.py
    checks/.venv/bin/ruff check .
    checks/.venv/bin/ruff format --check .
    checks/.venv/bin/mypy

# Time autoassoc beside JAX and PyTorch, and as runs and rows grow (needs GNU time); on MNIST too, given its folder
bench mnist="": _build (_python "bench")
    bench/.venv/bin/python bench/minibatch.py ${1:+--mnist "$1"}
    test -z "$1" || bench/.venv/bin/python bench/mnist.py "$1"
    bench/.venv/bin/python bench/burn_models.py ${1:+--mnist "$1"}
    bench/.venv/bin/python bench/answer.py
    bench/.venv/bin/python bench/fields.py
    bench/.venv/bin/python bench/dependence.py
    bench/.venv/bin/python bench/structure.py
    bench/.venv/bin/python bench/dimension.py --seeds 2
    bench/.venv/bin/python bench/density.py
    bench/.venv/bin/python bench/detection.py
    cargo build --release --examples
    bench/.venv/bin/python bench/reading.py
    bench/.venv/bin/pip install --quiet --force-reinstall --no-deps .
    bench/.venv/bin/python bench/binding.py
    bench/.venv/bin/python bench/peers.py
    bench/.venv/bin/python bench/scale.py

# Open a report in headless Chromium (needs chromium)
test-browser: _build (_python "checks")
    checks/.venv/bin/python checks/browser.py

# Run a sweep through a one-node Slurm on loopback (needs root, slurm-wlm and munge)
test-slurm: _build (_python "checks")
    PATH="$PWD/checks/.venv/bin:$PATH" checks/slurm.sh

# Build the example plugin, and run the conformance suite on it
test-plugin:
    checks/plugin.sh

# Build the Python package into target/wheels
wheel: (_python "checks")
    checks/.venv/bin/maturin build --release

# Install the wheel in a fresh environment, and test it there
test-python: wheel
    checks/python.sh

# Install from git and from the packaged crates, and use both outside the checkout
test-install:
    checks/install.sh
    checks/python.sh git

# Hold the wgpu backend against the CPU (needs a GPU, or mesa-vulkan-drivers)
test-gpu:
    cargo test --release -p autoassoc-core --features wgpu --lib steps_on_a_device
    cargo run --release --features wgpu -- run checks/gpu.toml

_build:
    cargo build --release

_python folder:
    test -d {{ folder }}/.venv || python3 -m venv {{ folder }}/.venv
    {{ folder }}/.venv/bin/pip install --quiet -r {{ folder }}/requirements.txt
