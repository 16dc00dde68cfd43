//! Formats that are not read, and the way to convert each.

use std::path::Path;

const UNPACK: &str = "unpack it, or pack it with gzip";

/// What a file is that starts with these bytes, and what to do; `None` if it is no format that is known here.
pub fn refusal(path: &Path, start: &[u8]) -> Option<String> {
    let starts = |signature: &[u8]| start.starts_with(signature);
    let through = |reader: &str| format!("convert it with {reader} and DataFrame.to_parquet");
    let (format, fix) = match start {
        _ if starts(b"\x0e\x03\x13\x01") => ("an HDF4 file", "convert it with h4toh5".into()),
        _ if starts(b"GRIB") => ("a GRIB file", "convert it with grib_to_netcdf".into()),
        _ if starts(b"\xfd7zXZ") => ("packed with xz", UNPACK.into()),
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => ("packed with bzip2", UNPACK.into()),
        _ if starts(b"\x28\xb5\x2f\xfd") => ("packed with zstd", UNPACK.into()),
        _ if starts(b"7z\xbc\xaf") => ("packed with 7-Zip", UNPACK.into()),
        [0x80, 2..=5, ..] => ("a Python pickle", through("pandas.read_pickle")),
        _ if starts(b"RDX2\n") || starts(b"RDX3\n") || starts(b"X\n\0\0") => {
            ("an R data file", "save it with write.csv".into())
        }
        _ if starts(b"$FL2") => ("an SPSS file", through("pandas.read_spss")),
        _ if starts(b"<stata_dta>") => ("a Stata file", through("pandas.read_stata")),
        _ if starts(b"SQLite format") => ("an SQLite database", through("pandas.read_sql")),
        _ if starts(b"FEA1") => ("a Feather 1 file", through("pandas.read_feather")),
        _ if has_extension(path, "mat") && start.iter().take(4).any(|&byte| byte == 0) => {
            ("a MATLAB 4 file", "load it and save it with -v7, or with scipy.io.savemat".into())
        }
        _ if has_extension(path, "json") || has_extension(path, "jsonl") => ("JSON", through("pandas.read_json")),
        _ if is_libsvm(start) => {
            ("in LIBSVM's sparse format", "convert it with sklearn.datasets.load_svmlight_file and numpy.savez".into())
        }
        _ => return None,
    };
    Some(format!("it is {format}, which autoassoc does not read; {fix}"))
}

pub fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Whether the first line is a label and then rising pairs such as `3:0.5`. Times of day have no such
/// order or decimals.
fn is_libsvm(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start);
    let mut words = text.lines().next().unwrap_or_default().split_whitespace().take(20);
    let has_label = words.next().is_some_and(|label| label.parse::<f64>().is_ok());
    let index =
        |pair: &str| pair.split_once(':').filter(|(_, value)| value.parse::<f64>().is_ok())?.0.parse::<usize>().ok();
    has_label
        && words
            .map(index)
            .collect::<Option<Vec<usize>>>()
            .is_some_and(|indices| !indices.is_empty() && indices.is_sorted())
}
