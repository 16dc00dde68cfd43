//! What every target does with its bytes. Any error is fine, and a panic, a hang or a huge allocation is a fault.

use std::sync::LazyLock;

use autoassoc_data::File;
use autoassoc_data::read::{Format, Reader};
use tempfile::NamedTempFile;

static SCRATCH: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().expect("a temporary file can be made"));

/// Reads a file that starts with the format's `signature`, as `compare` would. The first byte decides on `transpose`.
pub fn read(signature: &[u8], bytes: &[u8]) {
    let Some((options, contents)) = bytes.split_first() else { return };
    std::fs::write(SCRATCH.path(), [signature, contents].concat()).expect("the temporary file can be written");
    let format = Format { transpose: *options == 0xff, ..Format::default() };
    let file = File { exclude_counters: true, format, ..File::at(SCRATCH.path()) };
    if let Ok(dataset) =
        Reader::open(&file.path, &file.format).and_then(|reader| file.interpret(reader, &Default::default()))
    {
        assert_eq!(dataset.feature_names.len(), dataset.features.ncols());
    }
}
