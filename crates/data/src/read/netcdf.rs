//! The classic formats of netCDF. Version 4 is HDF5.

use std::path::Path;
use std::sync::Arc;

use autoassoc_api::Result;
use netcdf_reader::{NcFile, NcSliceInfo, NcSliceInfoElem, NcType, NcVariable};

use super::cf;
use super::column::Column;
use super::limits::{admit_stored, damaged};
use super::variable::{Holds, Slabs, Variable, size, slab_ranges};

pub fn variables(path: &Path, bytes: u64) -> Result<Vec<Variable>> {
    let file = Arc::new(NcFile::open(path).map_err(damaged)?);
    Ok(file.variables().map_err(damaged)?.iter().map(|declared| variable(file.clone(), declared, bytes)).collect())
}

fn variable(file: Arc<NcFile>, declared: &NcVariable, bytes: u64) -> Variable {
    let (name, stored) = (declared.name.clone(), declared.dtype.clone());
    let mut shape: Vec<usize> = declared.dimensions.iter().map(|axis| axis.size as usize).collect();
    let mut variable = if stored == NcType::Char {
        // The last axis runs along each text.
        let letters = size(&shape);
        shape.pop();
        Variable::whole(&declared.name, shape, Holds::Text, move || {
            admit_stored(letters, 1, bytes)?;
            file.read_variable_as_strings(&name).map(Column::of_strings).map_err(damaged)
        })
    } else {
        Variable::new(&declared.name, shape.clone(), Holds::Real, move || {
            admit_stored(size(&shape), stored.size().unwrap_or(1), bytes)?;
            Ok(slabs(file.clone(), name.clone(), &shape, stored.clone()))
        })
    };
    variable.axes = declared.dimensions[..variable.shape.len()].iter().map(|axis| axis.name.clone()).collect();
    cf::decoded(variable, &declared.dtype, &declared.attributes)
}

fn slabs(file: Arc<NcFile>, name: String, shape: &[usize], stored: NcType) -> Slabs {
    let mut slice = NcSliceInfo::all(shape.len());
    Box::new(slab_ranges(shape, 1).map(move |range| {
        if let Some(first) = slice.selections.first_mut() {
            *first = NcSliceInfoElem::Slice { start: range.start as u64, end: range.end as u64, step: 1 };
        }
        let slab = match stored {
            NcType::Int64 => file.read_variable_slice::<i64>(&name, &slice).map(Column::of_integers),
            NcType::UInt64 => file.read_variable_slice::<u64>(&name, &slice).map(Column::of_integers),
            _ => file
                .read_variable_slice_as_f64(&name, &slice)
                .map(|values| Column::of_values(values.into_raw_vec_and_offset().0)),
        };
        slab.map_err(damaged)
    }))
}
