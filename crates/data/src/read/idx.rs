//! MNIST's format: two zero bytes, a type, the number of axes, each axis's length, and the values, all big-endian.

use std::io::Read;

use autoassoc_api::Result;

use super::column::Column;
use super::input::Input;
use super::limits::{admit_stored, damaged};
use super::variable::{Holds, Slabs, Variable, in_turn, size};

/// The array in what `open` gives, which is at most `most_bytes` long.
pub fn variable(most_bytes: u64, open: impl Fn() -> Result<Input> + Send + Sync + 'static) -> Result<Variable> {
    let (_, shape) = header(&mut open()?)?;
    let read = move || {
        let mut input = open()?;
        let (kind, shape) = header(&mut input)?;
        match kind {
            0x08 => slabs(input, &shape, most_bytes, u8::from_be_bytes),
            0x09 => slabs(input, &shape, most_bytes, i8::from_be_bytes),
            0x0b => slabs(input, &shape, most_bytes, i16::from_be_bytes),
            0x0c => slabs(input, &shape, most_bytes, i32::from_be_bytes),
            0x0d => slabs(input, &shape, most_bytes, f32::from_be_bytes),
            _ => slabs(input, &shape, most_bytes, f64::from_be_bytes),
        }
    };
    Ok(Variable::new("", shape, Holds::Real, read))
}

/// The type and the shape.
fn header(input: &mut Input) -> Result<(u8, Vec<usize>)> {
    let mut word = || {
        let mut bytes = [0; 4];
        input.read_exact(&mut bytes).map(|()| bytes).map_err(|_| damaged("it ends within its header"))
    };
    let [_, _, kind, axes] = word()?;
    let shape = (0..axes).map(|_| word().map(|bytes| u32::from_be_bytes(bytes) as usize));
    Ok((kind, shape.collect::<Result<_>>()?))
}

fn slabs<const BYTES: usize, T: Into<f64>>(
    mut input: Input,
    shape: &[usize],
    most_bytes: u64,
    value: impl Fn([u8; BYTES]) -> T + Send + 'static,
) -> Result<Slabs> {
    admit_stored(size(shape), BYTES, most_bytes)?;
    Ok(in_turn(shape, move |count| {
        let mut bytes = vec![0; count * BYTES];
        input.read_exact(&mut bytes)?;
        Ok(Column::of_values(bytes.as_chunks().0.iter().map(|bytes| value(*bytes)).collect()))
    }))
}
