#!/bin/bash
# Fuzzes each reader for that many seconds, from a few valid files. What it finds is left in fuzz/artifacts.
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=$1
shift

formats=crates/autoassoc/tests/fixtures/formats
mkdir -p fuzz/corpus/{text,matlab,idx}
printf '0Trial 4\ndate;a;b;kind\n2020-01-31 10:00;1,5;-2e3;x\n2020-02-01 11:00;NA;"4";y\n' >fuzz/corpus/text/dated
printf '0,0,1\n0,0.5,2\n1,"1,000.5",3\n2,7,1\nmean,1,2\n' >fuzz/corpus/text/indexed
printf '0@relation r\n@attribute a numeric\n@attribute b {x,y}\n@data\n1,x\n?,y\n' >fuzz/corpus/text/arff
printf '0\x08\x03\0\0\0\x02\0\0\0\x01\0\0\0\x02abcd' >fuzz/corpus/idx/images
# The target writes all of the header but one byte, which stands for the options.
for file in "$formats"/*.mat; do tail -c +128 "$file" >"fuzz/corpus/matlab/$(basename "$file")"; done

cp Cargo.lock fuzz/
targets=("$@")
[ $# -gt 0 ] || targets=(text matlab idx)
for target in "${targets[@]}"; do
  # The readers have no unsafe code, so a sanitizer would only slow them.
  cargo fuzz run --sanitizer none --target-dir target/fuzz "$target" -- -max_total_time="$seconds" -timeout=10
done
