//! Times a fit and its codes on a data file, for `bench/binding.py`, which makes the same calls from Python.

use std::io::Write;
use std::time::Instant;

use autoassoc::api::{Request, Source};
use autoassoc::data::File;

#[global_allocator]
static ALLOCATOR: autoassoc::LargeBlocks = autoassoc::LargeBlocks;

/// The least seconds of several tries.
fn fastest<T>(tries: usize, work: impl Fn() -> T) -> f64 {
    let once = |_| {
        let started = Instant::now();
        std::hint::black_box(work());
        started.elapsed().as_secs_f64()
    };
    (0..tries).map(once).fold(f64::INFINITY, f64::min)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, path, tries] = &arguments[..] else { return Err("give a data file and a number of tries".into()) };
    let (rows, tries) = (File::at(path).load(&Request::default())?.features, tries.parse()?);
    // Row by row, as NumPy holds them.
    let flat: Vec<f64> = rows.row_iter().flat_map(|row| row.iter().copied()).collect();
    let rows = autoassoc::MatrixRef::from_row_major_slice(&flat, rows.nrows(), rows.ncols());
    let params = autoassoc::params(3).activation("tanh").optimizer("max_steps", 50).analyses(&["pca"]);
    let model = params.fit(&rows)?;
    let (fit, encode) = (fastest(tries, || params.fit(&rows)), fastest(5 * tries, || model.encode(&rows)));
    Ok(writeln!(std::io::stdout(), "{fit} {encode}")?)
}
