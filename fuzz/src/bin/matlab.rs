//! MATLAB 5 files.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| autoassoc_fuzz::read(
    format!("{:124}\0\x01IM", "MATLAB 5.0 MAT-file").as_bytes(),
    bytes
));
