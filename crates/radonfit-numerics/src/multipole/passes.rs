//! One evaluation: weights go up the tree, across between far cubes, and down to the targets.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::reborrow::ReborrowMut;
use faer::{Accum, Mat, MatMut, Par};

use super::chebyshev::Basis;
use super::interactions::{Translations, offset};
use super::near::{Weighted, add_mutual_sums, add_sums};
use super::nodes::{NodeSet, Nodes, is_remote};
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
        let weights: Vec<f64> =
            self.cubes.sources.order.iter().map(|&i| weights[i as usize]).collect();
        let outgoing = self.upward(&weights, job)?;
        let fields = self.downward(self.across(&weights, &outgoing, job)?, job)?;

        let order = &self.cubes.targets().order;
        let mut sorted = vec![0.0; order.len()];
        let (mut rest, mut tasks) = (&mut sorted[..], Vec::new());
        // Pairs within one task are computed once, so tasks are long.
        let run = (self.interactions.leaves.len().div_ceil(12)).clamp(BLOCK, 512);
        for leaves in self.interactions.leaves.chunks(run) {
            let count = leaves
                .iter()
                .map(|&(level, index)| self.cubes.levels[level][index].targets.len())
                .sum();
            tasks.push((leaves, rest.split_off_mut(..count).unwrap_or_default()));
        }
        job.for_each(tasks.into_iter(), |(leaves, sums)| {
            self.at_leaves(leaves, &weights, &outgoing, &fields, sums, job)
        })?;
        let mut sums = vec![0.0; order.len()];
        order.iter().zip(sorted).for_each(|(&i, sum)| sums[i as usize] = sum);
        Ok(sums)
    }

    fn zeros(&self) -> AtNodes {
        let zeros = |(nodes, cubes): (&Option<Nodes>, &Vec<_>)| {
            Mat::zeros(nodes.as_ref().map_or(0, Nodes::len), cubes.len())
        };
        self.nodes.iter().zip(&self.cubes.levels).map(zeros).collect()
    }

    fn sources<'a>(&'a self, range: Range<usize>, weights: &'a [f64]) -> Weighted<'a> {
        (self.cubes.sources.get(range.clone()), &weights[range])
    }

    /// The weights of every cube's nodes.
    fn upward(&self, weights: &[f64], job: &Job) -> Result<AtNodes, Stopped> {
        let (cubes, mut outgoing) = (&self.cubes, self.zeros());
        for level in (0..cubes.levels.len()).rev() {
            let Some(nodes) = &self.nodes[level] else { break };
            let (own, below) = outgoing[level..].split_at_mut(1);
            job.for_each(
                row_blocks(own[0].as_mut().transpose_mut(), BLOCK),
                |(indices, block)| {
                    let (mut block, mut basis) = (block.transpose_mut(), Basis::default());
                    let mut moments = Mat::zeros(nodes.from_moments.ncols(), 0);
                    for (column, cube) in cubes.levels[level][indices].iter().enumerate() {
                        if cube.children.is_empty() && !cube.sources.is_empty() {
                            moments.resize_with(moments.nrows(), block.ncols(), |_, _| 0.0);
                            basis.set(
                                cubes.sources.get(cube.sources.clone()),
                                cubes.centre(level, cube),
                                cubes.half(level),
                                nodes.order,
                            );
                            basis.moments(
                                &weights[cube.sources.clone()],
                                moments.col_as_slice_mut(column),
                            );
                        }
                        for child in cube.children.clone() {
                            let transfer = &nodes.from_children
                                [cubes.levels[level + 1][child].corner(cubes.dim)];
                            add_product(
                                block.rb_mut().subcols_mut(column, 1),
                                1.0,
                                transfer.as_ref(),
                                below[0].subcols(child, 1),
                            );
                        }
                    }
                    add_product(
                        block.subcols_mut(0, moments.ncols()),
                        1.0,
                        nodes.from_moments.as_ref(),
                        moments.as_ref(),
                    );
                },
            )?;
        }
        Ok(outgoing)
    }

    /// At every cube's nodes, the field of what is far from it but not from its parent.
    fn across(&self, weights: &[f64], outgoing: &AtNodes, job: &Job) -> Result<AtNodes, Stopped> {
        let to_few = |(nodes, weights): (&Option<Nodes>, &Mat<f64>)| {
            Some(product(nodes.as_ref()?.few.as_ref()?.1.as_ref(), weights.as_ref()))
        };
        let (mut fields, remote) =
            (self.zeros(), job.map(self.nodes.iter().zip(outgoing), to_few)?);
        let blocks = fields.iter_mut().flat_map(|level| {
            row_blocks(level.as_mut().transpose_mut(), super::interactions::BATCH)
        });
        let tasks: Vec<_> = self.interactions.translations.iter().flatten().zip(blocks).collect();
        job.for_each(tasks.into_iter(), |(batch, (_, block))| {
            let Some(nodes) = self.nodes[batch.level].as_ref().filter(|nodes| nodes.len() > 0)
            else {
                return;
            };
            let is_near = |index: usize| {
                nodes.few.is_none() || !is_remote((0..MAX_DIM).map(|axis| offset(index, axis)))
            };
            let mut fields =
                self.translate(batch, &nodes.all, &outgoing[batch.level], is_near, job);
            if let (Some((few, shares)), Some(outgoing)) = (&nodes.few, &remote[batch.level]) {
                let at_few = self.translate(batch, few, outgoing, |index| !is_near(index), job);
                add_product(fields.as_mut(), 1.0, shares.transpose(), at_few.as_ref());
            }
            for (column, index) in batch.cubes.clone().enumerate() {
                let ranges = &self.interactions.incoming[batch.level][index].on_nodes;
                if !ranges.is_empty() {
                    let sources: Vec<Weighted> = ranges
                        .iter()
                        .map(|range| {
                            self.sources(range.start as usize..range.end as usize, weights)
                        })
                        .collect();
                    let centre =
                        self.cubes.centre(batch.level, &self.cubes.levels[batch.level][index]);
                    add_sums(
                        &self.radial,
                        nodes.columns(),
                        centre,
                        &sources,
                        fields.col_as_slice_mut(column),
                    );
                }
            }
            block.transpose_mut().copy_from(fields);
        })?;
        Ok(fields)
    }

    /// The kernel between nodes is computed anew for each batch: that is faster than reading it.
    fn translate(
        &self,
        batch: &Translations,
        nodes: &NodeSet,
        outgoing: &Mat<f64>,
        serves: impl Fn(usize) -> bool,
        job: &Job,
    ) -> Mat<f64> {
        let (dim, side, rank) =
            (self.cubes.dim, 2.0 * self.cubes.half(batch.level), outgoing.nrows());
        let [mut fields, mut gathered, mut images] =
            [(); 3].map(|()| Mat::zeros(rank, batch.cubes.len()));
        let mut kernel = Mat::zeros(rank, rank);
        for (index, pairs) in batch
            .by_offset
            .iter()
            .enumerate()
            .filter(|(index, pairs)| !pairs.is_empty() && serves(*index) && job.check().is_ok())
        {
            let moved: Vec<f64> = nodes
                .offsets
                .iter()
                .enumerate()
                .map(|(i, x)| x - side * offset(index, i % dim))
                .collect();
            nodes.packed.fill(&self.radial, 0, &moved, kernel.as_mut());
            for (column, &(_, source)) in pairs.iter().enumerate() {
                gathered
                    .col_as_slice_mut(column)
                    .copy_from_slice(outgoing.col_as_slice(source as usize));
            }
            let used: MatMut<'_, f64> = images.as_mut().subcols_mut(0, pairs.len());
            matmul(
                used,
                Accum::Replace,
                kernel.as_ref(),
                gathered.subcols(0, pairs.len()),
                1.0,
                Par::Seq,
            );
            vectorized!(|_simd| {
                for (column, &(target, _)) in pairs.iter().enumerate() {
                    add_scaled(
                        fields.col_as_slice_mut(target as usize),
                        1.0,
                        images.col_as_slice(column),
                    );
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
            job.for_each(
                row_blocks(own[0].as_mut().transpose_mut(), 4 * BLOCK),
                |(indices, block)| {
                    for (cube, field) in self.cubes.levels[level][indices]
                        .iter()
                        .zip(block.transpose_mut().col_iter_mut())
                    {
                        let transfer = nodes.from_children[cube.corner(self.cubes.dim)].transpose();
                        add_product(
                            field.as_mat_mut(),
                            1.0,
                            transfer,
                            above[0].subcols(cube.parent, 1),
                        );
                    }
                },
            )?;
        }
        Ok(fields)
    }

    /// The sums at the targets of consecutive leaves.
    fn at_leaves(
        &self,
        leaves: &[(usize, usize)],
        weights: &[f64],
        outgoing: &AtNodes,
        fields: &AtNodes,
        mut rest: &mut [f64],
        job: &Job,
    ) {
        let (cubes, mut basis) = (&self.cubes, Basis::default());
        let first = cubes.levels[leaves[0].0][leaves[0].1].targets.start;
        // Where the targets are the sources, these pairs act both ways at once.
        let shared = if cubes.are_mutual() { first..first + rest.len() } else { 0..0 };
        let runs = leaves.chunk_by(|a, b| a.0 == b.0).flat_map(|run| run.chunks(BLOCK));
        for run in runs.take_while(|_| job.check().is_ok()) {
            let (level, nodes) = (run[0].0, self.nodes[run[0].0].as_ref());
            let own = Mat::from_fn(fields[level].nrows(), run.len(), |node, column| {
                fields[level][(node, run[column].1)]
            });
            let far = nodes
                .map(|nodes| (nodes.order, product(nodes.from_moments.transpose(), own.as_ref())));
            for (column, &(_, index)) in run.iter().enumerate() {
                let cube = &cubes.levels[level][index];
                let (targets, sums) = (
                    cubes.targets().get(cube.targets.clone()),
                    rest.split_off_mut(..cube.targets.len()).unwrap_or_default(),
                );
                if let Some((order, coefficients)) = &far {
                    basis.set(targets, cubes.centre(level, cube), cubes.half(level), *order);
                    basis.add_values(coefficients.col_as_slice(column), sums);
                }
                for &(level, index) in &self.interactions.incoming[level][index].from_nodes {
                    let shift = cubes.centre(level, &cubes.levels[level][index]).map(|x| -x);
                    let nodes = self.nodes[level]
                        .as_ref()
                        .map(|nodes| (nodes.columns(), outgoing[level].col_as_slice(index)));
                    add_sums(&self.radial, targets, shift, nodes.as_slice(), sums);
                }
                self.add_near((level, index), &shared, weights, sums, rest);
            }
        }
    }

    /// Adds the direct sums of a leaf to its `own`. Sources in `shared` that come before the leaf
    /// have added theirs, and those after it get the leaf's added to `later`.
    fn add_near(
        &self,
        (level, index): (usize, usize),
        shared: &Range<usize>,
        weights: &[f64],
        own: &mut [f64],
        later: &mut [f64],
    ) {
        let places = self.cubes.levels[level][index].targets.clone();
        let (mut one_way, mut mutual) = (Vec::new(), Vec::new());
        // What acts directly on a cube's targets acts on those of every leaf in it.
        (0..=level).rev().fold(index, |index, level| {
            for range in &self.interactions.incoming[level][index].on_targets {
                let within = |low: usize, high: usize| {
                    Some(low.max(range.start as usize)..high.min(range.end as usize))
                        .filter(|part| !part.is_empty())
                };
                let itself = within(places.start, places.end.min(shared.end));
                let parts = [within(0, shared.start), itself, within(shared.end, usize::MAX)];
                one_way.extend(parts.into_iter().flatten().map(|part| self.sources(part, weights)));
                mutual
                    .extend(within(places.end, shared.end).map(|part| {
                        (self.sources(part.clone(), weights), part.start - places.end)
                    }));
            }
            self.cubes.levels[level][index].parent
        });
        add_sums(
            &self.radial,
            self.cubes.targets().get(places.clone()),
            [0.0; MAX_DIM],
            &one_way,
            own,
        );
        if !mutual.is_empty() {
            add_mutual_sums(&self.radial, self.sources(places, weights), &mutual, own, later);
        }
    }
}
