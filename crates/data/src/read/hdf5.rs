//! The arrays of an HDF5 file, which netCDF-4 and MATLAB 7.3 files are too.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use autoassoc_api::{Error, Result};
use hdf5_reader::group::Group;
use hdf5_reader::{Attribute, Dataset, Datatype, FilterRegistry, H5Type, Hdf5File, OpenOptions, SliceInfo};
use hdf5_reader::{SliceInfoElem, StringSize, VarLenKind};
use netcdf_reader::nc4::attributes::extract_variable_attributes;
use netcdf_reader::nc4::types::hdf5_to_nc_type;
use netcdf_reader::{NcMetadataMode, NcType};

use super::cf;
use super::column::Column;
use super::limits::{MOST_INFLATION, admit_stored, damaged};
use super::variable::{Holds, Slabs, Variable, size, slab_ranges};

/// The number of h5py's own compression among HDF5's filters.
const LZF: u16 = 32000;
/// That of the one which netCDF recommends.
const ZSTANDARD: u16 = 32015;
const REPACK: &str = "save it with gzip compression, as `nccopy -d 1` and `h5repack -f GZIP=1` do";
const MOST_DEPTH: usize = 32;
const RECORDS: &str = "an array of records; convert it with pandas.DataFrame(array).to_parquet";
const FRAME: &str = "a pandas frame; convert it with pandas.read_hdf and DataFrame.to_parquet";
const SPARSE: &str = "a sparse matrix; save it with scipy.io.savemat, or its .toarray() with numpy.save";

/// An open file.
pub struct Hdf5 {
    file: Hdf5File,
    /// The most that its compressed arrays could unpack to.
    most_bytes: u64,
}

/// What is found at a path.
pub enum Member {
    Array(Arc<Dataset>),
    /// A group that stands for one thing, such as a sparse matrix.
    Object(Group),
}

impl Hdf5 {
    pub fn open(path: &Path, bytes: u64) -> Result<Self> {
        /// Chunks of nothing but the fill value take no room at all.
        const UNWRITTEN_BYTES: u64 = 64 << 20;
        let most_bytes = MOST_INFLATION * bytes + UNWRITTEN_BYTES;
        let mut filters = FilterRegistry::new();
        filters.register(LZF, Box::new(move |filter, packed, _| unpack_lzf(&filter.client_data, packed)));
        filters.register(ZSTANDARD, Box::new(move |_, packed, _| unpack_zstandard(packed, most_bytes)));
        let options = OpenOptions::default().with_filter_registry(filters).with_max_chunk_bytes(most_bytes as usize);
        // Each chunk is read once.
        let file = Hdf5File::open_with_options(path, options.with_chunk_cache_bytes(0)).map_err(damaged)?;
        Ok(Self { file, most_bytes })
    }

    /// All that it holds, by the parts of their paths. Groups are entered unless they are objects.
    pub fn members(&self, is_object: impl Fn(&Group) -> bool) -> Result<Vec<(Vec<String>, Member)>> {
        let (mut members, mut seen) = (vec![], HashSet::new());
        let mut waiting = vec![(vec![], self.file.root_group().map_err(damaged)?)];
        while let Some((path, group)) = waiting.pop() {
            let below = |name: &str| [&path[..], &[name.rsplit('/').next().unwrap_or(name).to_owned()]].concat();
            let (groups, arrays) = group.members().map_err(damaged)?;
            members.extend(arrays.into_iter().map(|array| (below(array.name()), Member::Array(Arc::new(array)))));
            for group in groups.into_iter().rev() {
                if is_object(&group) {
                    members.push((below(group.name()), Member::Object(group)));
                } else if path.len() < MOST_DEPTH && seen.insert(group.address()) {
                    waiting.push((below(group.name()), group));
                }
            }
        }
        Ok(members)
    }

    pub fn address_bytes(&self) -> u8 {
        self.file.superblock().offset_size
    }

    /// Every array, with the names of its axes and its values as the CF conventions have them.
    pub fn variables(&self) -> Result<Vec<Variable>> {
        let is_frame = |group: &Group| group.attribute("pandas_type").is_ok();
        let is_sparse = |group: &Group| text(group.attribute("encoding-type")).ends_with("_matrix");
        let members = self.members(|group| is_frame(group) || is_sparse(group))?;
        let scale = |(path, member): &(Vec<String>, Member)| match member {
            Member::Array(array) if text(array.attribute("CLASS")) == "DIMENSION_SCALE" => {
                Some((array.address(), path.last()?.clone()))
            }
            _ => None,
        };
        let scales: HashMap<u64, String> = members.iter().filter_map(scale).collect();

        let mut variables = vec![];
        for (path, member) in members {
            let name = path.join("/").replace("_nc4_non_coord_", "");
            match member {
                Member::Object(group) => {
                    variables.push(Variable::unread(name, vec![], if is_frame(&group) { FRAME } else { SPARSE }));
                }
                Member::Array(array) if text(array.attribute("NAME")).contains("but not a netCDF variable") => {}
                Member::Array(array) => {
                    let mut variable = self.variable(name, &array);
                    variable.axes = self.axes(&array, &scales).unwrap_or_default();
                    variable.axes.truncate(variable.shape.len());
                    let stored = hdf5_to_nc_type(array.dtype()).unwrap_or(NcType::Double);
                    let attributes = extract_variable_attributes(&array, NcMetadataMode::Lossy).map_err(damaged)?;
                    variables.push(cf::decoded(variable, &stored, &attributes));
                }
            }
        }
        Ok(variables)
    }

    /// The names of an array's axes, if all have one.
    fn axes(&self, array: &Dataset, scales: &HashMap<u64, String>) -> Option<Vec<String>> {
        if let Some(name) = scales.get(&array.address()) {
            return (array.ndim() == 1 || is_letters(array)).then(|| vec![name.clone()]);
        }
        let (list, width) = (array.attribute("DIMENSION_LIST").ok()?, self.address_bytes());
        let name = |entry: &[u8]| {
            let addresses = array.resolve_vlen_reference_bytes(entry, width.into()).ok()?;
            scales.get(&hdf5_reader::reference::resolve_object_reference(&addresses, width).ok()?).cloned()
        };
        let names: Vec<String> = list.raw_data.chunks_exact(array.vlen_reference_size()).map_while(name).collect();
        names.get(..array.ndim()).map(<[String]>::to_vec)
    }

    /// An array as it is stored.
    pub fn variable(&self, name: String, array: &Arc<Dataset>) -> Variable {
        let (mut shape, array, most_bytes) = (shape(array), array.clone(), self.most_bytes);
        let holds = match array.dtype() {
            Datatype::FixedPoint { .. } | Datatype::FloatingPoint { size: ..=8, .. } | Datatype::Enum { .. } => {
                Holds::Real
            }
            Datatype::Compound { fields, .. } => match &fields[..] {
                [first, second] if matches!((&*first.name, &*second.name), ("r", "i") | ("real", "imag")) => {
                    Holds::Complex
                }
                _ => return Variable::unread(name, shape, RECORDS),
            },
            Datatype::String { .. } | Datatype::VarLen { kind: VarLenKind::String, .. } => Holds::Text,
            _ => return Variable::unread(name, shape, "not of plain numbers"),
        };
        let values = size(&shape);
        if is_letters(&array) {
            shape.pop();
        }
        Variable::new(name, shape, holds, move || {
            admit_stored(values, array.raw_element_size().map_err(damaged)?, most_bytes)?;
            Ok(if holds == Holds::Text { Box::new(std::iter::once(texts(&array))) } else { slabs(array.clone()) })
        })
    }
}

/// An attribute's text; empty if it has none.
pub fn text(attribute: hdf5_reader::error::Result<Attribute>) -> String {
    attribute.and_then(|attribute| attribute.read_string()).unwrap_or_default()
}

pub fn shape(array: &Dataset) -> Vec<usize> {
    array.shape().iter().map(|&length| length as usize).collect()
}

/// Whether its last axis runs along each text, as in netCDF's arrays of characters.
fn is_letters(array: &Dataset) -> bool {
    matches!(array.dtype(), Datatype::String { size: StringSize::Fixed(1), .. }) && array.ndim() > 1
}

fn texts(array: &Dataset) -> Result<Column> {
    if !is_letters(array) {
        return array.read_strings().map(Column::of_strings).map_err(damaged);
    }
    let (bytes, length) = (array.read_raw_bytes().map_err(damaged)?, shape(array)[array.ndim() - 1]);
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned();
    Ok(Column::of_strings(bytes.chunks(length.max(1)).map(text).collect()))
}

fn slabs(array: Arc<Dataset>) -> Slabs {
    let chunk = array.chunks().and_then(|chunks| chunks.first().copied()).unwrap_or(1);
    let mut slice = SliceInfo::all(array.ndim());
    Box::new(slab_ranges(&shape(&array), chunk as usize).map(move |range| {
        if let Some(first) = slice.selections.first_mut() {
            *first = SliceInfoElem::Slice { start: range.start as u64, end: range.end as u64, step: 1 };
        }
        slab(&array, &slice).map_err(|cause| match cause {
            hdf5_reader::error::Error::UnsupportedFilter(_) => Error::input(format!("{cause}; {REPACK}")),
            _ => damaged(cause),
        })
    }))
}

fn slab(array: &Dataset, slice: &SliceInfo) -> hdf5_reader::error::Result<Column> {
    macro_rules! read {
        ($type:ty) => {
            array.read_slice_parallel::<$type>(slice)?.into_raw_vec_and_offset().0
        };
    }
    Ok(match array.dtype() {
        Datatype::FloatingPoint { size: 8, .. } => Column::of_values(read!(f64)),
        Datatype::FloatingPoint { size: 4, .. } => Column::of_values(read!(f32)),
        Datatype::FixedPoint { size: 8, signed: true, .. } => Column::of_integers(read!(i64)),
        Datatype::FixedPoint { size: 8, signed: false, .. } => Column::of_integers(read!(u64)),
        Datatype::FixedPoint { size: 2, signed: true, .. } => Column::of_values(read!(i16)),
        Datatype::Compound { .. } => Column::of_values(read!(Element).iter().flat_map(|value| value.0).collect()),
        _ => Column::of_values(read!(Element).iter().map(|value| value.0[0]).collect()),
    })
}

/// The real and the imaginary part of a value of any numeric type.
#[derive(Clone)]
struct Element([f64; 2]);

impl H5Type for Element {
    fn hdf5_type() -> Datatype {
        f64::hdf5_type()
    }

    fn element_size(stored: &Datatype) -> usize {
        hdf5_reader::dtype_element_size(stored).unwrap_or(0)
    }

    fn from_bytes(bytes: &[u8], stored: &Datatype) -> hdf5_reader::error::Result<Self> {
        let real = match *stored {
            Datatype::Enum { ref base, .. } => return Self::from_bytes(bytes, base),
            Datatype::Compound { ref fields, .. } => {
                let part = |field: &hdf5_reader::CompoundField| {
                    Self::from_bytes(bytes.get(field.byte_offset as usize..).unwrap_or_default(), &field.datatype)
                };
                return Ok(Self([part(&fields[0])?.0[0], part(&fields[1])?.0[0]]));
            }
            Datatype::FloatingPoint { size: 2, byte_order } => {
                let bits = u16::from_bytes(bytes, &Datatype::FixedPoint { size: 2, signed: false, byte_order })?;
                npyz::half::f16::from_bits(bits).into()
            }
            Datatype::FloatingPoint { size: 4, .. } => f32::from_bytes(bytes, stored)?.into(),
            Datatype::FixedPoint { size: 1, signed: true, .. } => i8::from_bytes(bytes, stored)?.into(),
            Datatype::FixedPoint { size: 1, signed: false, .. } => u8::from_bytes(bytes, stored)?.into(),
            Datatype::FixedPoint { size: 2, signed: true, .. } => i16::from_bytes(bytes, stored)?.into(),
            Datatype::FixedPoint { size: 2, signed: false, .. } => u16::from_bytes(bytes, stored)?.into(),
            Datatype::FixedPoint { size: 4, signed: true, .. } => i32::from_bytes(bytes, stored)?.into(),
            Datatype::FixedPoint { size: 4, signed: false, .. } => u32::from_bytes(bytes, stored)?.into(),
            _ => f64::from_bytes(bytes, stored)?,
        };
        Ok(Self([real, 0.0]))
    }
}

/// The filter's third setting is a chunk's size.
fn unpack_lzf(settings: &[u32], packed: &[u8]) -> hdf5_reader::error::Result<Vec<u8>> {
    let length = settings.get(2).map_or(0, |&length| length as usize).min(packed.len() * MOST_INFLATION as usize);
    lzf_rust::decompress_into_vec(packed, length)
        .map_err(|cause| hdf5_reader::error::Error::InvalidData(format!("LZF: {cause}")))
}

fn unpack_zstandard(packed: &[u8], most_bytes: u64) -> hdf5_reader::error::Result<Vec<u8>> {
    let mut bytes = vec![];
    zstd::Decoder::new(packed)?.take(most_bytes).read_to_end(&mut bytes)?;
    Ok(bytes)
}
