//! A model as an ONNX file. The messages are the few of `onnx.proto` that it needs, with their tags.

use std::path::Path;

use prost::Message;
use radonfit::Model;
use radonfit::graph::{self, Attribute, Element, Elements};

use crate::{Result, write_atomically};

const IR_VERSION: i64 = 8;
const ML: &str = "ai.onnx.ml";
/// What a Protocol Buffers message can hold.
const MAX_BYTES: usize = i32::MAX as usize;

#[derive(Message)]
struct ModelProto {
    #[prost(int64, tag = 1)]
    ir_version: i64,
    #[prost(string, tag = 2)]
    producer_name: String,
    #[prost(string, tag = 3)]
    producer_version: String,
    #[prost(message, tag = 7)]
    graph: Option<GraphProto>,
    #[prost(message, repeated, tag = 8)]
    opset_import: Vec<OperatorSet>,
    #[prost(message, repeated, tag = 14)]
    metadata_props: Vec<Entry>,
}

#[derive(Message)]
struct OperatorSet {
    #[prost(string, optional, tag = 1)]
    domain: Option<String>,
    #[prost(int64, tag = 2)]
    version: i64,
}

#[derive(Message)]
struct Entry {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(string, tag = 2)]
    value: String,
}

#[derive(Message)]
struct GraphProto {
    #[prost(message, repeated, tag = 1)]
    node: Vec<NodeProto>,
    #[prost(string, tag = 2)]
    name: String,
    #[prost(message, repeated, tag = 5)]
    initializer: Vec<TensorProto>,
    #[prost(message, repeated, tag = 11)]
    input: Vec<ValueInfo>,
    #[prost(message, repeated, tag = 12)]
    output: Vec<ValueInfo>,
}

#[derive(Message)]
struct NodeProto {
    #[prost(string, repeated, tag = 1)]
    input: Vec<String>,
    #[prost(string, tag = 2)]
    output: String,
    #[prost(string, tag = 4)]
    op_type: String,
    #[prost(message, repeated, tag = 5)]
    attribute: Vec<AttributeProto>,
    #[prost(string, tag = 7)]
    domain: String,
}

#[derive(Message)]
struct AttributeProto {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(int64, optional, tag = 3)]
    i: Option<i64>,
    #[prost(message, tag = 6)]
    g: Option<GraphProto>,
    #[prost(int64, repeated, tag = 8)]
    ints: Vec<i64>,
    #[prost(string, repeated, tag = 9)]
    strings: Vec<String>,
    #[prost(int32, tag = 20)]
    r#type: i32,
}

#[derive(Message)]
struct TensorProto {
    #[prost(uint64, repeated, tag = 1)]
    dims: Vec<u64>,
    #[prost(int32, tag = 2)]
    data_type: i32,
    #[prost(string, repeated, tag = 6)]
    string_data: Vec<String>,
    #[prost(int64, repeated, tag = 7)]
    int64_data: Vec<i64>,
    #[prost(string, tag = 8)]
    name: String,
    #[prost(double, repeated, tag = 10)]
    double_data: Vec<f64>,
}

#[derive(Message)]
struct ValueInfo {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(message, tag = 2)]
    r#type: Option<TypeProto>,
}

#[derive(Message)]
struct TypeProto {
    #[prost(message, tag = 1)]
    tensor_type: Option<TensorType>,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = 1)]
    elem_type: i32,
    #[prost(message, tag = 2)]
    shape: Option<Shape>,
}

#[derive(Message)]
struct Shape {
    #[prost(message, repeated, tag = 1)]
    dim: Vec<Dimension>,
}

#[derive(Message)]
struct Dimension {
    #[prost(uint64, optional, tag = 1)]
    dim_value: Option<u64>,
    #[prost(string, optional, tag = 2)]
    dim_param: Option<String>,
}

/// Writes the model's predictions as ONNX. [`Model::graph`] says what it takes and gives.
pub fn export_onnx(model: &Model, path: &Path) -> Result<()> {
    let graph = graph_proto(model.graph()?);
    let uses_ml = graph.node.iter().any(|node| node.domain == ML);
    let sets = [("", 17), (ML, 2)].into_iter().take(1 + usize::from(uses_ml));
    let columns: Vec<&str> = model.inputs().map(|(name, _)| name).collect();
    let entries =
        [("columns", serde_json::json!(columns)), ("outputs", serde_json::json!(model.outputs()))];
    let proto = ModelProto {
        ir_version: IR_VERSION,
        producer_name: "radonfit".into(),
        producer_version: env!("CARGO_PKG_VERSION").into(),
        graph: Some(graph),
        opset_import: sets
            .map(|(domain, version)| OperatorSet { domain: Some(domain.into()), version })
            .collect(),
        metadata_props: entries
            .map(|(key, value)| Entry { key: key.into(), value: value.to_string() })
            .into(),
    };
    if proto.encoded_len() > MAX_BYTES {
        let (what, remedy) =
            ("the bytes of the ONNX file".into(), "fit with solver=\"centers\", or at p = 1");
        return Err(radonfit::Error::PastLimit {
            what,
            found: proto.encoded_len() as f64,
            limit: MAX_BYTES,
            remedy,
        }
        .into());
    }
    write_atomically(path, |file| file.write_all(&proto.encode_to_vec()))
}

fn graph_proto(graph: graph::Graph) -> GraphProto {
    GraphProto {
        node: graph.nodes.into_iter().map(node_proto).collect(),
        name: "radonfit".into(),
        initializer: graph.constants.into_iter().map(tensor_proto).collect(),
        input: graph.inputs.into_iter().map(value_info).collect(),
        output: graph.outputs.into_iter().map(value_info).collect(),
    }
}

fn node_proto(node: graph::Node) -> NodeProto {
    let attribute = |(name, value): (&str, Attribute)| {
        let named = AttributeProto { name: name.into(), ..AttributeProto::default() };
        match value {
            Attribute::Integer(i) => AttributeProto { i: Some(i), r#type: 2, ..named },
            Attribute::Graph(g) => AttributeProto { g: Some(graph_proto(g)), r#type: 5, ..named },
            Attribute::Integers(ints) => AttributeProto { ints, r#type: 7, ..named },
            Attribute::Texts(strings) => AttributeProto { strings, r#type: 8, ..named },
        }
    };
    NodeProto {
        input: node.inputs,
        output: node.output,
        op_type: node.operation.into(),
        attribute: node.attributes.into_iter().map(attribute).collect(),
        domain: if node.operation == "LabelEncoder" { ML } else { "" }.into(),
    }
}

fn tensor_proto((name, tensor): (String, graph::Tensor)) -> TensorProto {
    let shaped = TensorProto {
        name,
        dims: tensor.shape.iter().map(|&size| size as u64).collect(),
        ..TensorProto::default()
    };
    match tensor.elements {
        Elements::Integers(int64_data) => {
            TensorProto { int64_data, data_type: Element::Integer as i32, ..shaped }
        }
        Elements::Texts(string_data) => {
            TensorProto { string_data, data_type: Element::Text as i32, ..shaped }
        }
        Elements::Doubles(double_data) => {
            TensorProto { double_data, data_type: Element::Double as i32, ..shaped }
        }
    }
}

fn value_info(port: graph::Port) -> ValueInfo {
    let dimension = |size: Option<usize>| Dimension {
        dim_value: size.map(|size| size as u64),
        dim_param: size.is_none().then(|| "rows".into()),
    };
    let shape = port.shape.map(|sizes| Shape { dim: sizes.into_iter().map(dimension).collect() });
    ValueInfo {
        name: port.name,
        r#type: Some(TypeProto {
            tensor_type: Some(TensorType { elem_type: port.element as i32, shape }),
        }),
    }
}
