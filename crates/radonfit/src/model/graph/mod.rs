//! A model as a graph of tensor operations, for export.
//!
//! The operations have the names and meanings of ONNX's operator set 17. All arithmetic is in double
//! precision, and uses only what onnxruntime has in that precision.

mod builder;
mod remainder;
mod rows;
mod tabulate;

pub(crate) use builder::Value;

/// Operations in an order in which they can be run. Values are known by their names.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// What it takes.
    pub inputs: Vec<Port>,
    /// What it gives.
    pub outputs: Vec<Port>,
    /// Named constants.
    pub constants: Vec<(String, Tensor)>,
    /// The operations.
    pub nodes: Vec<Node>,
}

/// An input or an output.
#[derive(Clone, Debug)]
pub struct Port {
    /// The name of its value.
    pub name: String,
    /// The type of its elements.
    pub element: Element,
    /// Its sizes, if they are known. `None` stands for the number of rows.
    pub shape: Option<Vec<Option<usize>>>,
}

/// A type of element, with the number that ONNX gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    /// `i64`.
    Integer = 7,
    /// UTF-8.
    Text = 8,
    /// `f64`.
    Double = 11,
}

/// An array, with its last axis varying fastest.
#[derive(Clone, Debug)]
pub struct Tensor {
    /// Its sizes.
    pub shape: Vec<usize>,
    /// Its elements.
    pub elements: Elements,
}

/// The elements of a tensor, or a list that is an attribute.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "they are those of `Element`")]
pub enum Elements {
    Integers(Vec<i64>),
    Texts(Vec<String>),
    Doubles(Vec<f64>),
}

/// One operation.
#[derive(Clone, Debug)]
pub struct Node {
    /// Its name in ONNX.
    pub operation: &'static str,
    /// The values that it reads.
    pub inputs: Vec<String>,
    /// The value that it defines.
    pub output: String,
    /// Its named settings.
    pub attributes: Vec<(&'static str, Attribute)>,
}

/// A setting of an operation.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each is what its name says")]
pub enum Attribute {
    Integer(i64),
    Integers(Vec<i64>),
    Texts(Vec<String>),
    Graph(Graph),
}
