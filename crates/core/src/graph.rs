//! One half of a model as a graph of ONNX operators, all in f64.

use std::cell::RefCell;

use autoassoc_api::MatrixRef;
use prost::Message;
use serde::Deserialize;

use crate::onnx;

const PRODUCER: &str = "autoassoc";
/// Versions that every current runtime reads.
const IR_VERSION: i64 = 8;
const OPERATOR_SET: i64 = 17;

/// One half of an autoencoder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Half {
    /// From rows to codes, before any projection.
    Encoder,
    /// From codes to rows.
    Decoder,
}

/// A tensor within a [`Graph`].
#[derive(Clone, Copy)]
pub struct Value(usize);

/// Operators that are being put together.
#[derive(Default)]
pub struct Graph(RefCell<onnx::Graph>);

impl Graph {
    /// Its one input, which has a row for each pattern.
    pub const INPUT: Value = Value(0);

    /// What the ONNX `operator` makes of these `inputs`.
    pub fn apply(&self, operator: &str, inputs: &[Value]) -> Value {
        self.apply_with(operator, inputs, &[])
    }

    /// The same, with attributes that are whole numbers.
    pub fn apply_with(&self, operator: &str, inputs: &[Value], attributes: &[(&str, i64)]) -> Value {
        let attribute = |&(name, value): &(&str, i64)| onnx::Attribute {
            name: name.into(),
            integer: Some(value),
            kind: onnx::INTEGER,
        };
        let output = self.next();
        self.0.borrow_mut().node.push(onnx::Node {
            input: inputs.iter().map(|input| input.name()).collect(),
            output: vec![output.name()],
            op_type: operator.into(),
            attribute: attributes.iter().map(attribute).collect(),
        });
        output
    }

    /// A constant matrix.
    pub fn matrix(&self, matrix: MatrixRef) -> Value {
        let bytes = matrix.row_iter().flat_map(|row| row.iter()).flat_map(|value| value.to_le_bytes());
        self.constant(&[matrix.nrows(), matrix.ncols()], onnx::DOUBLE, bytes.collect())
    }

    /// A constant number.
    pub fn number(&self, value: f64) -> Value {
        self.constant(&[], onnx::DOUBLE, value.to_le_bytes().into())
    }

    /// inputs·weights, with one row added to each of the product's.
    pub fn affine(&self, inputs: Value, weights: MatrixRef, offset: MatrixRef) -> Value {
        self.apply("Add", &[self.product(inputs, weights), self.matrix(offset)])
    }

    /// inputs·weights.
    pub fn product(&self, inputs: Value, weights: MatrixRef) -> Value {
        self.apply("MatMul", &[inputs, self.matrix(weights)])
    }

    /// Those columns of a matrix, in that order.
    pub fn columns(&self, matrix: Value, columns: impl IntoIterator<Item = usize>) -> Value {
        self.apply_with("Gather", &[matrix, self.positions(columns)], &[("axis", 1)])
    }

    /// The tensor with a further axis of length 1 at that place.
    pub fn with_axis(&self, tensor: Value, axis: usize) -> Value {
        self.apply("Unsqueeze", &[tensor, self.positions([axis])])
    }

    /// Its sums along that axis, which is removed.
    pub fn sums(&self, tensor: Value, axis: usize) -> Value {
        self.apply_with("ReduceSum", &[tensor, self.positions([axis])], &[("keepdims", 0)])
    }

    /// The bytes of its file. The input and the output each have a name and a width, and `notes` become metadata.
    pub fn into_onnx(self, result: Value, [input, output]: [(&str, usize); 2], notes: Vec<(&str, String)>) -> Vec<u8> {
        let copy = |from: String, to: String| onnx::Node {
            input: vec![from],
            output: vec![to],
            op_type: "Identity".into(),
            attribute: vec![],
        };
        let mut graph = self.0.into_inner();
        graph.node.insert(0, copy(input.0.into(), Self::INPUT.name()));
        graph.node.push(copy(result.name(), output.0.into()));
        graph.name = format!("{} to {}", input.0, output.0);
        [graph.input, graph.output] = [input, output].map(|(name, width)| vec![onnx::ValueInfo::matrix(name, width)]);
        let metadata_props = notes.into_iter().map(|(key, value)| onnx::Entry { key: key.into(), value }).collect();
        let opset_import = vec![onnx::OperatorSet { version: OPERATOR_SET }];
        onnx::Model { graph: Some(graph), opset_import, metadata_props, ..Self::heading() }.encode_to_vec()
    }

    /// The bytes with which each of its files starts.
    pub fn signature() -> Vec<u8> {
        Self::heading().encode_to_vec()
    }

    fn heading() -> onnx::Model {
        onnx::Model { ir_version: IR_VERSION, producer_name: PRODUCER.into(), ..onnx::Model::default() }
    }

    fn positions(&self, positions: impl IntoIterator<Item = usize>) -> Value {
        let bytes: Vec<u8> = positions.into_iter().flat_map(|position| (position as i64).to_le_bytes()).collect();
        self.constant(&[bytes.len() / size_of::<i64>()], onnx::INT64, bytes)
    }

    fn constant(&self, shape: &[usize], data_type: i32, raw_data: Vec<u8>) -> Value {
        let (value, dims) = (self.next(), shape.iter().map(|&length| length as i64).collect());
        self.0.borrow_mut().initializer.push(onnx::Tensor { dims, data_type, name: value.name(), raw_data });
        value
    }

    fn next(&self) -> Value {
        let graph = self.0.borrow();
        Value(1 + graph.node.len() + graph.initializer.len())
    }
}

impl Value {
    fn name(self) -> String {
        format!("v{}", self.0)
    }
}
