//! IDX files.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| autoassoc_fuzz::read(&[0, 0], bytes));
