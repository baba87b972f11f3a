//! One evaluation: weights go up the tree, across between far cubes, and down to the targets.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::reborrow::ReborrowMut;
use faer::{Accum, Mat, MatMut, Par};

use super::chebyshev::Basis;
use super::interactions::{Translations, offset};
use super::near::{Weighted, add_sums};
use super::nodes::Nodes;
use super::{MAX_DIM, Multipole};
use crate::dense::{add_product, add_scaled, product, row_blocks};
use crate::{Job, Stopped};

/// The cubes that one task takes up or down.
const BLOCK: usize = 32;

/// For each level, a column for each cube with a number for each node.
type AtNodes = Vec<Mat<f64>>;

impl Multipole {
    /// For each target, the sum over the sources of the function times their weights.
    pub fn sums(&self, weights: &[f64], job: &Job) -> Result<Vec<f64>, Stopped> {
        let weights: Vec<f64> = self.cubes.sources.order.iter().map(|&i| weights[i as usize]).collect();
        let t=std::time::Instant::now(); let outgoing = self.upward(&weights, job)?; let t1=t.elapsed(); let fields = self.across(&weights, &outgoing, job)?; let t2=t.elapsed(); let fields = self.downward(fields, job)?; let t3=t.elapsed();

        let order = &self.cubes.targets().order;
        let mut sorted = vec![0.0; order.len()];
        let (mut rest, mut tasks) = (&mut sorted[..], Vec::new());
        for leaves in self.interactions.leaves.chunks(BLOCK) {
            let count = leaves.iter().map(|&(level, index)| self.cubes.levels[level][index].targets.len()).sum();
            tasks.push((leaves, rest.split_off_mut(..count).unwrap_or_default()));
        }
        job.for_each(tasks.into_iter(), |(leaves, sums)| self.at_leaves(leaves, &weights, &outgoing, &fields, sums))?;
        if std::env::var_os("TRACE").is_some() { eprintln!("    up {t1:.1?} across {:.1?} down {:.1?} leaves {:.1?}", t2-t1, t3-t2, t.elapsed()-t3); }
let mut sums = vec![0.0; order.len()];
        order.iter().zip(sorted).for_each(|(&i, sum)| sums[i as usize] = sum);
        Ok(sums)
    }

    fn zeros(&self) -> AtNodes {
        let zeros = |(nodes, cubes): (&Option<Nodes>, &Vec<_>)| Mat::zeros(nodes.as_ref().map_or(0, Nodes::len), cubes.len());
        self.nodes.iter().zip(&self.cubes.levels).map(zeros).collect()
    }

    fn sources<'a>(&'a self, range: &Range<u32>, weights: &'a [f64]) -> Weighted<'a> {
        let range = range.start as usize..range.end as usize;
        (self.cubes.sources.get(range.clone()), &weights[range])
    }

    /// The weights of every cube's nodes.
    fn upward(&self, weights: &[f64], job: &Job) -> Result<AtNodes, Stopped> {
        let (cubes, mut outgoing) = (&self.cubes, self.zeros());
        for level in (0..cubes.levels.len()).rev() {
            let Some(nodes) = &self.nodes[level] else { break };
            let (own, below) = outgoing[level..].split_at_mut(1);
            job.for_each(row_blocks(own[0].as_mut().transpose_mut(), BLOCK), |(indices, block)| {
                let (mut block, mut basis) = (block.transpose_mut(), Basis::default());
                let mut moments = Mat::zeros(nodes.from_moments.ncols(), 0);
                for (column, cube) in cubes.levels[level][indices].iter().enumerate() {
                    if cube.children.is_empty() && !cube.sources.is_empty() {
                        moments.resize_with(moments.nrows(), block.ncols(), |_, _| 0.0);
                        basis.set(cubes.sources.get(cube.sources.clone()), cubes.centre(level, cube), cubes.half(level), nodes.order);
                        basis.moments(&weights[cube.sources.clone()], moments.col_as_slice_mut(column));
                    }
                    for child in cube.children.clone() {
                        let transfer = &nodes.from_children[cubes.levels[level + 1][child].corner(cubes.dim)];
                        add_product(block.rb_mut().subcols_mut(column, 1), 1.0, transfer.as_ref(), below[0].subcols(child, 1));
                    }
                }
                add_product(block.subcols_mut(0, moments.ncols()), 1.0, nodes.from_moments.as_ref(), moments.as_ref());
            })?;
        }
        Ok(outgoing)
    }

    /// At every cube's nodes, the field of what is far from it but not from its parent.
    fn across(&self, weights: &[f64], outgoing: &AtNodes, job: &Job) -> Result<AtNodes, Stopped> {
        let mut fields = self.zeros();
        let blocks = fields.iter_mut().flat_map(|level| row_blocks(level.as_mut().transpose_mut(), super::interactions::BATCH));
        let tasks: Vec<_> = self.interactions.translations.iter().flatten().zip(blocks).collect();
        job.for_each(tasks.into_iter(), |(batch, (_, block))| {
            let Some(nodes) = self.nodes[batch.level].as_ref().filter(|nodes| nodes.len() > 0) else { return };
            let mut fields = self.translate(batch, nodes, &outgoing[batch.level], job);
            for (column, index) in batch.cubes.clone().enumerate() {
                let ranges = &self.interactions.incoming[batch.level][index].on_nodes;
                if !ranges.is_empty() {
                    let sources: Vec<Weighted> = ranges.iter().map(|range| self.sources(range, weights)).collect();
                    let centre = self.cubes.centre(batch.level, &self.cubes.levels[batch.level][index]);
                    add_sums(&self.radial, nodes.columns(), centre, &sources, fields.col_as_slice_mut(column));
                }
            }
            block.transpose_mut().copy_from(fields);
        })?;
        Ok(fields)
    }

    /// The kernel between nodes is computed anew for each batch: that is faster than reading it.
    fn translate(&self, batch: &Translations, nodes: &Nodes, outgoing: &Mat<f64>, job: &Job) -> Mat<f64> {
        let (dim, side, rank) = (self.cubes.dim, 2.0 * self.cubes.half(batch.level), nodes.len());
        let [mut fields, mut gathered, mut images] = [(); 3].map(|()| Mat::zeros(rank, batch.cubes.len()));
        let mut kernel = Mat::zeros(rank, rank);
        for (index, pairs) in batch.by_offset.iter().enumerate().filter(|(_, pairs)| !pairs.is_empty() && job.check().is_ok()) {
            let moved: Vec<f64> = nodes.offsets.iter().enumerate().map(|(i, x)| x - side * offset(index, i % dim)).collect();
            nodes.packed.fill(&self.radial, 0, &moved, kernel.as_mut());
            for (column, &(_, source)) in pairs.iter().enumerate() {
                gathered.col_as_slice_mut(column).copy_from_slice(outgoing.col_as_slice(source as usize));
            }
            let used: MatMut<'_, f64> = images.as_mut().subcols_mut(0, pairs.len());
            matmul(used, Accum::Replace, kernel.as_ref(), gathered.subcols(0, pairs.len()), 1.0, Par::Seq);
            vectorized!(|_simd| {
                for (column, &(target, _)) in pairs.iter().enumerate() {
                    add_scaled(fields.col_as_slice_mut(target as usize), 1.0, images.col_as_slice(column));
                }
            });
        }
        fields
    }

    /// Adds to each cube's field that of its parent.
    fn downward(&self, mut fields: AtNodes, job: &Job) -> Result<AtNodes, Stopped> {
        for level in 1..fields.len() {
            let Some(nodes) = &self.nodes[level - 1] else { continue };
            let (above, own) = fields[level - 1..].split_at_mut(1);
            job.for_each(row_blocks(own[0].as_mut().transpose_mut(), 4 * BLOCK), |(indices, block)| {
                for (cube, field) in self.cubes.levels[level][indices].iter().zip(block.transpose_mut().col_iter_mut()) {
                    let transfer = nodes.from_children[cube.corner(self.cubes.dim)].transpose();
                    add_product(field.as_mat_mut(), 1.0, transfer, above[0].subcols(cube.parent, 1));
                }
            })?;
        }
        Ok(fields)
    }

    /// The sums at the targets of consecutive leaves.
    fn at_leaves(&self, leaves: &[(usize, usize)], weights: &[f64], outgoing: &AtNodes, fields: &AtNodes, mut rest: &mut [f64]) {
        let (cubes, mut basis, mut sources) = (&self.cubes, Basis::default(), Vec::new());
        for run in leaves.chunk_by(|a, b| a.0 == b.0) {
            let (level, nodes) = (run[0].0, self.nodes[run[0].0].as_ref());
            let own = Mat::from_fn(fields[level].nrows(), run.len(), |node, column| fields[level][(node, run[column].1)]);
            let far = nodes.map(|nodes| (nodes.order, product(nodes.from_moments.transpose(), own.as_ref())));
            for (column, &(_, index)) in run.iter().enumerate() {
                let cube = &cubes.levels[level][index];
                let (targets, sums) = (cubes.targets().get(cube.targets.clone()), rest.split_off_mut(..cube.targets.len()).unwrap_or_default());
                if let Some((order, coefficients)) = &far {
                    basis.set(targets, cubes.centre(level, cube), cubes.half(level), *order);
                    basis.add_values(coefficients.col_as_slice(column), sums);
                }
                for &(level, index) in &self.interactions.incoming[level][index].from_nodes {
                    let shift = cubes.centre(level, &cubes.levels[level][index]).map(|x| -x);
                    let nodes = self.nodes[level].as_ref().map(|nodes| (nodes.columns(), outgoing[level].col_as_slice(index)));
                    add_sums(&self.radial, targets, shift, nodes.as_slice(), sums);
                }
                // What acts directly on a cube's targets acts on those of every leaf in it.
                sources.clear();
                (0..=level).rev().fold(index, |index, level| {
                    sources.extend(self.interactions.incoming[level][index].on_targets.iter().map(|range| self.sources(range, weights)));
                    cubes.levels[level][index].parent
                });
                add_sums(&self.radial, targets, [0.0; MAX_DIM], &sources, sums);
            }
        }
    }
}
