//! Writes a graph by doing arithmetic on its values.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Sub};

use faer::MatRef;
use radonfit_numerics::dense::flatten;

use super::{Attribute, Element, Elements, Graph, Node, Port, Tensor};

/// The terms of a sum that a runtime holds at once, for each row.
const BLOCK: usize = 128;

#[derive(Default)]
pub struct Builder {
    graph: RefCell<Graph>,
    names: RefCell<Vec<String>>,
    /// Starts the names that we make up, and none of the user's.
    prefix: String,
}

#[derive(Clone, Copy)]
pub struct Value<'g>(&'g Builder, usize);

impl Builder {
    pub fn avoiding<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let longest = names.map(|name| name.bytes().take_while(|&byte| byte == b'_').count()).max();
        Self { prefix: "_".repeat(longest.unwrap_or(0) + 1), ..Self::default() }
    }

    pub fn finish(self) -> Graph {
        self.graph.into_inner()
    }

    fn value(&self, name: Option<&str>) -> Value<'_> {
        let mut names = self.names.borrow_mut();
        let index = names.len();
        names.push(name.map_or_else(|| format!("{}{index}", self.prefix), String::from));
        Value(self, index)
    }

    pub fn input(&self, name: &str, element: Element, shape: &[Option<usize>]) -> Value<'_> {
        self.graph.borrow_mut().inputs.push(Port {
            name: name.into(),
            element,
            shape: Some(shape.into()),
        });
        self.value(Some(name))
    }

    /// The name gets underscores until no input has it.
    pub fn output(&self, name: &str, value: Value, element: Element, shape: &[Option<usize>]) {
        let (mut graph, mut name) = (self.graph.borrow_mut(), name.to_string());
        while graph.inputs.iter().any(|input| input.name == name) {
            name.push('_');
        }
        graph.nodes.push(Node {
            operation: "Identity",
            inputs: vec![value.name()],
            output: name.clone(),
            attributes: Vec::new(),
        });
        graph.outputs.push(Port { name, element, shape: Some(shape.into()) });
    }

    pub fn constant(&self, shape: &[usize], elements: Elements) -> Value<'_> {
        let value = self.value(None);
        self.graph
            .borrow_mut()
            .constants
            .push((value.name(), Tensor { shape: shape.into(), elements }));
        value
    }

    pub fn number(&self, number: f64) -> Value<'_> {
        self.constant(&[], Elements::Doubles(vec![number]))
    }

    pub fn row(&self, numbers: Vec<f64>) -> Value<'_> {
        self.constant(&[numbers.len()], Elements::Doubles(numbers))
    }

    pub fn integers(&self, integers: Vec<i64>) -> Value<'_> {
        self.constant(&[integers.len()], Elements::Integers(integers))
    }

    pub fn matrix(&self, matrix: MatRef<'_, f64>) -> Value<'_> {
        self.constant(
            &[matrix.nrows(), matrix.ncols()],
            Elements::Doubles(flatten(matrix.transpose())),
        )
    }

    pub fn node(
        &self,
        operation: &'static str,
        inputs: &[Value],
        attributes: Vec<(&'static str, Attribute)>,
    ) -> Value<'_> {
        let (value, inputs) = (self.value(None), inputs.iter().map(|input| input.name()).collect());
        self.graph.borrow_mut().nodes.push(Node {
            operation,
            inputs,
            output: value.name(),
            attributes,
        });
        value
    }

    /// Matrices side by side.
    pub fn concat(&self, parts: &[Value]) -> Value<'_> {
        self.node("Concat", parts, vec![("axis", Attribute::Integer(1))])
    }

    /// `start` plus the sum of `term` over blocks of the rows of `tables`, so that a runtime needs
    /// little memory. The last block is padded with rows of zeros, whose terms must be zero.
    pub fn sum_over<'g, const N: usize>(
        &'g self,
        start: Value<'g>,
        tables: [MatRef<'_, f64>; N],
        term: impl FnOnce([Value<'g>; N]) -> Value<'g>,
    ) -> Value<'g> {
        let blocks = tables[0].nrows().div_ceil(BLOCK);
        if blocks < 2 {
            return if blocks == 0 {
                start
            } else {
                start + term(tables.map(|table| self.matrix(table)))
            };
        }
        let size = tables[0].nrows().div_ceil(blocks);
        let stacked = tables.map(|table| {
            let mut rows = flatten(table.transpose());
            rows.resize(blocks * size * table.ncols(), 0.0);
            self.constant(&[blocks, size, table.ncols()], Elements::Doubles(rows))
        });
        let (total, parts) = (self.value(None), tables.map(|_| self.value(None)));
        let outer = std::mem::take(&mut self.graph.borrow_mut().nodes);
        let port =
            |value: Value| Port { name: value.name(), element: Element::Double, shape: None };
        let outputs = vec![port(total + term(parts))];
        let nodes = std::mem::replace(&mut self.graph.borrow_mut().nodes, outer);
        let body = Graph {
            inputs: [total].into_iter().chain(parts).map(port).collect(),
            outputs,
            nodes,
            constants: Vec::new(),
        };
        let attributes = vec![
            ("body", Attribute::Graph(body)),
            ("num_scan_inputs", Attribute::Integer(N as i64)),
        ];
        self.node("Scan", &[&[start][..], &stacked].concat(), attributes)
    }
}

impl<'g> Value<'g> {
    pub fn graph(self) -> &'g Builder {
        self.0
    }

    fn name(self) -> String {
        self.0.names.borrow()[self.1].clone()
    }

    pub fn apply(self, operation: &'static str) -> Self {
        self.0.node(operation, &[self], Vec::new())
    }

    pub fn with(self, operation: &'static str, other: Self) -> Self {
        self.0.node(operation, &[self, other], Vec::new())
    }

    pub fn setting(self, operation: &'static str, attribute: &'static str, value: i64) -> Self {
        self.0.node(operation, &[self], vec![(attribute, Attribute::Integer(value))])
    }

    /// Casting to integers drops the fraction.
    pub fn cast(self, element: Element) -> Self {
        self.setting("Cast", "to", element as i64)
    }

    /// Of a condition: `then` where it holds, and `otherwise` elsewhere.
    pub fn select(self, then: Self, otherwise: Self) -> Self {
        self.0.node("Where", &[self, then, otherwise], Vec::new())
    }

    pub fn max(self, least: f64) -> Self {
        self.with("Max", self.0.number(least))
    }

    pub fn clamp(self, least: f64, most: f64) -> Self {
        self.max(least).with("Min", self.0.number(most))
    }

    pub fn asinh(self) -> Self {
        (self.apply("Abs") + (self * self + 1.0).apply("Sqrt")).apply("Log") * self.apply("Sign")
    }

    pub fn matmul(self, right: Self) -> Self {
        self.with("MatMul", right)
    }

    pub fn gather(self, indices: Self, axis: i64) -> Self {
        self.0.node("Gather", &[self, indices], vec![("axis", Attribute::Integer(axis))])
    }

    /// One column of a matrix, as a matrix.
    pub fn column(self, index: usize) -> Self {
        self.gather(self.0.integers(vec![index as i64]), 1)
    }

    /// The sum along an axis, which is kept with a size of 1.
    pub fn sum(self, axis: i64) -> Self {
        self.with("ReduceSum", self.0.integers(vec![axis]))
    }

    pub fn unsqueeze(self, axis: i64) -> Self {
        self.with("Unsqueeze", self.0.integers(vec![axis]))
    }

    pub fn reshape(self, shape: &[i64]) -> Self {
        self.with("Reshape", self.0.integers(shape.into()))
    }

    /// The polynomial in `self` with these coefficients, lowest power first.
    pub fn polynomial(self, coefficients: impl DoubleEndedIterator<Item = Self>) -> Self {
        coefficients
            .rev()
            .reduce(|higher, coefficient| higher * self + coefficient)
            .unwrap_or_else(|| self * 0.0)
    }
}

macro_rules! arithmetic {
    ($($operator:ident.$method:ident),*) => {$(
        impl $operator for Value<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.with(stringify!($operator), other)
            }
        }

        impl $operator<f64> for Value<'_> {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.$method(self.0.number(other))
            }
        }
    )*};
}

arithmetic!(Add.add, Sub.sub, Mul.mul, Div.div);
