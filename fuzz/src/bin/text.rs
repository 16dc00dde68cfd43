//! Delimited text and ARFF.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| autoassoc_fuzz::read(b"", bytes));
