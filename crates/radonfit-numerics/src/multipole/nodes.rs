//! The nodes that stand for a cube of one size.
//!
//! A Chebyshev grid would do, but most of its points are redundant for a given kernel. Pivoted
//! elimination on random mixtures of far fields picks those that are not.

use faer::linalg::triangular_solve::{
    solve_unit_lower_triangular_in_place, solve_unit_upper_triangular_in_place,
    solve_upper_triangular_in_place,
};
use faer::{Mat, Par};

use super::MAX_DIM;
use super::chebyshev::{self, Basis};
use super::cubes::is_upper;
use crate::dense::{add_product, product, select_rows};
use crate::pairs::Sources;
use crate::radial::Radial;

/// Offsets from a cube's centre: point after point, and packed.
pub struct NodeSet {
    pub offsets: Vec<f64>,
    pub packed: Sources,
}

impl NodeSet {
    fn chosen(from: &[f64], chosen: &[usize], dim: usize) -> Self {
        let offsets: Vec<f64> =
            chosen.iter().flat_map(|node| &from[node * dim..][..dim]).copied().collect();
        Self { packed: Sources::new(&offsets, dim), offsets }
    }

    /// At most `most` of the nodes that suffice for `far` points, and their shares in every node.
    fn thinned(
        &self,
        radial: &Radial,
        dim: usize,
        far: &[f64],
        most: usize,
        accuracy: f64,
    ) -> (Self, Mat<f64>) {
        let mut fields = Mat::zeros(self.offsets.len() / dim, far.len() / dim);
        self.packed.fill(radial, 0, far, fields.as_mut());
        let (chosen, shares) = skeleton(&fields, most, accuracy);
        (Self::chosen(&self.offsets, &chosen, dim), shares)
    }
}

/// Whether a cube at this offset, counted in cubes, is further away than the nearest far ones.
pub fn is_remote(offset: impl Iterator<Item = f64>) -> bool {
    offset.map(|step| (step.abs() - 1.0).max(0.0)).sum::<f64>() > 1.0
}

pub struct Nodes {
    dim: usize,
    half: f64,
    /// The number of Chebyshev polynomials along each axis.
    pub order: usize,
    pub all: NodeSet,
    /// The same, axis after axis.
    columns: [Vec<f64>; MAX_DIM],
    /// In 3 dimensions, those that suffice between remote cubes, and what takes weights to them.
    pub few: Option<(NodeSet, Mat<f64>)>,
    /// Takes Chebyshev moments to the nodes' weights. Its transpose takes values to coefficients.
    pub from_moments: Mat<f64>,
    /// For each corner, likewise from the weights of the child there.
    pub from_children: Vec<Mat<f64>>,
}

impl Nodes {
    /// For cubes of this half-side, whose field must be right up to `reach` away.
    pub fn new(radial: &Radial, dim: usize, half: f64, reach: f64, accuracy: f64) -> Self {
        let order =
            order_for(radial, half, reach, 10.0 * accuracy).min(if dim == 3 { 13 } else { 26 });
        let (zeros, count) = (chebyshev::zeros(order), order.pow(dim as u32));
        let grid: Vec<f64> = (0..count * dim)
            .map(|i| half * zeros[i / dim / order.pow((i % dim) as u32) % order])
            .collect();

        let most = (20 + count * 6 / 10).min(count);
        let grid = NodeSet { packed: Sources::new(&grid, dim), offsets: grid };
        let (all, mut from_moments) = grid.thinned(
            radial,
            dim,
            &far_points(dim, half, reach, 2 * most + 300),
            most,
            accuracy,
        );
        let rank = from_moments.nrows();
        let few = (dim == 3 && rank > 0).then(|| {
            all.thinned(radial, dim, &remote_points(half, 3 * rank + 100), rank, accuracy)
        });
        let from_coefficients =
            Mat::from_fn(order, order, |i, degree| chebyshev::share(order, degree, i));
        for stride in (0..dim).map(|axis| order.pow(axis as u32)) {
            for first in (0..count).filter(|first| first / stride % order == 0) {
                let line =
                    Mat::from_fn(rank, order, |node, i| from_moments[(node, first + i * stride)]);
                let line = product(line.as_ref(), from_coefficients.as_ref());
                (0..order).for_each(|degree| {
                    from_moments.col_mut(first + degree * stride).copy_from(line.col(degree))
                });
            }
        }
        let columns = std::array::from_fn(|axis| {
            all.offsets.chunks_exact(dim).filter_map(|node| node.get(axis).copied()).collect()
        });
        Self { dim, half, order, all, columns, few, from_moments, from_children: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.from_moments.nrows()
    }

    pub fn columns(&self) -> [&[f64]; MAX_DIM] {
        self.columns.each_ref().map(Vec::as_slice)
    }

    /// The matrices for [`Self::from_children`].
    pub fn transfers_from(&self, child: &Self) -> Vec<Mat<f64>> {
        let transfer = |corner: usize| {
            let mut moments = Mat::zeros(self.from_moments.ncols(), child.len());
            if child.len() > 0 {
                let centre = std::array::from_fn(|axis| {
                    if is_upper(corner, axis, self.dim) { -child.half } else { child.half }
                });
                let mut basis = Basis::default();
                basis.set(child.columns(), centre, self.half, self.order);
                (0..child.len())
                    .for_each(|node| basis.products(node, moments.col_as_slice_mut(node)));
            }
            product(self.from_moments.as_ref(), moments.as_ref())
        };
        (0..1 << self.dim).map(transfer).collect()
    }
}

/// At most `most` rows of `fields`, and for each of them its share in every row, such that the
/// root mean square error of a row is about `accuracy`.
fn skeleton(fields: &Mat<f64>, most: usize, accuracy: f64) -> (Vec<usize>, Mat<f64>) {
    // A single field may be zero, and so give no pivot. Mixtures with a trace of noise all do.
    let mut bits = Bits(1);
    let mut mixtures = Mat::from_fn(fields.nrows(), most, |_, _| 1e-3 * accuracy * bits.next());
    add_product(
        mixtures.as_mut(),
        1.0,
        fields.as_ref(),
        Mat::from_fn(fields.ncols(), most, |_, _| bits.next()).as_ref(),
    );
    let elimination = mixtures.partial_piv_lu();
    let (mut chosen, lower) = (elimination.P().arrays().0[..most].to_vec(), elimination.L());
    // faer's QR drops a column that is nearly dependent, so it gets what elimination leaves of each.
    let mut remains = select_rows(fields.as_ref(), &chosen);
    solve_unit_lower_triangular_in_place(lower.subrows(0, most), remains.as_mut(), Par::Seq);
    let factors = remains.transpose().qr();
    // Each diagonal entry is what the rows before leave of a row that they explain badly.
    let error = |k: usize| factors.thin_R()[(k, k)].abs() / ((fields.ncols() - k) as f64).sqrt();
    let is_enough =
        |k: usize| !error(k).is_normal() || (k..most.min(k + 6)).all(|k| error(k) <= accuracy);
    let rank = (0..most).find(|&k| is_enough(k)).unwrap_or(most);
    let mut shares =
        product(factors.compute_thin_Q().subcols(0, rank).transpose(), fields.transpose());
    solve_upper_triangular_in_place(
        factors.thin_R().get(..rank, ..rank),
        shares.as_mut(),
        Par::Seq,
    );
    solve_unit_upper_triangular_in_place(
        lower.get(..rank, ..rank).transpose(),
        shares.as_mut(),
        Par::Seq,
    );
    chosen.truncate(rank);
    (chosen, shares)
}

/// The least order that leaves less than `accuracy` of the kernel along a line through the cube,
/// seen from the nearest far points and from further ones.
fn order_for(radial: &Radial, half: f64, reach: f64, accuracy: f64) -> usize {
    const TRIAL: usize = 32;
    let zeros = chebyshev::zeros(TRIAL);
    let shares = Mat::from_fn(TRIAL, TRIAL, |degree, i| chebyshev::share(TRIAL, degree, i));
    let distances = std::iter::successors(Some(3.0 * half), |distance| {
        Some(2.0 * distance).filter(|&next| next < 2.0 * reach)
    });
    let needed = |distance: f64| {
        let values = Mat::from_fn(TRIAL, 2, |i, across| {
            radial.value(if across == 0 {
                (distance - half * zeros[i]).hypot(half)
            } else {
                (distance - half).hypot(half * zeros[i])
            })
        });
        let (coefficients, floor) =
            (product(shares.as_ref(), values.as_ref()), 4.0 * f64::EPSILON * values.norm_max());
        (0..TRIAL - 1)
            .find(|&degree| coefficients.subrows(degree, 2).norm_max() <= accuracy.max(floor))
            .unwrap_or(TRIAL)
    };
    distances.map(needed).fold(2, usize::max)
}

/// Points on the faces of cubes around ours: most just beyond its neighbours, and some up to `reach`.
fn far_points(dim: usize, half: f64, reach: f64, count: usize) -> Vec<f64> {
    let mut bits = Bits(2);
    let mut points = Vec::new();
    for i in 0..count {
        let share = (bits.next() + 1.0) / 2.0;
        let distance = 3.0
            * half
            * if i % 5 < 4 { 2f64.powf(share.powi(4)) } else { (reach / half / 3.0).powf(share) };
        let (face, side) = (i / 5 % dim, bits.next().signum());
        points.extend(
            (0..dim).map(|axis| distance * if axis == face { side } else { bits.central() }),
        );
    }
    points
}

/// Points on the near sides of the remote cubes in 3 dimensions: beyond an edge, or a face.
fn remote_points(half: f64, count: usize) -> Vec<f64> {
    let mut bits = Bits(3);
    let point = |i: usize| {
        let [a, b] = [(); 2].map(|()| 1.0 + 1.3 * bits.next().powi(6));
        let mut point = match i % 3 {
            0 => [(4.0 + a).copysign(bits.next()), 7.0 * bits.central(), 7.0 * bits.central()],
            _ => [
                (3.0 * a).copysign(bits.next()),
                (3.0 * b).copysign(bits.next()),
                7.0 * bits.central() * bits.next().abs(),
            ],
        };
        point.rotate_left(i / 3 % 3);
        point.map(|x| half * x)
    };
    (0..count).flat_map(point).collect()
}

/// Fixed numbers that look evenly random between −1 and 1.
struct Bits(u64);

impl Bits {
    /// One that favours the middle of a face, which is nearest to the cube.
    fn central(&mut self) -> f64 {
        let x = self.next();
        x * x.abs().sqrt()
    }

    fn next(&mut self) -> f64 {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 as i64 >> 11) as f64 / (1u64 << 52) as f64
    }
}
