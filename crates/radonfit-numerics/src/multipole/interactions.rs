//! Which cubes act on which, and whether through their points or their nodes.

use std::ops::Range;

use super::MAX_DIM;
use super::cubes::{Cube, Cubes};
use super::nodes::Nodes;
use crate::{Job, Stopped};

/// The cubes whose far fields one task gathers.
pub const BATCH: usize = 256;
/// A product with a matrix that serves many cubes costs this share of as many kernel values.
const PRODUCT_COST: f64 = 0.1;

/// What acts on one cube, beside the nodes of its own level.
#[derive(Clone, Default)]
pub struct Incoming {
    /// Sources that act on its targets, and on its nodes.
    pub on_targets: Vec<Range<u32>>,
    pub on_nodes: Vec<Range<u32>>,
    /// Smaller cubes, by level and index, whose nodes act on its targets.
    pub from_nodes: Vec<(usize, usize)>,
}

/// Nodes that act on nodes, for one batch of cubes of one level.
pub struct Translations {
    pub level: usize,
    pub cubes: Range<usize>,
    /// For each offset between cubes, pairs of a target's place in the batch and a source.
    pub by_offset: Vec<Vec<(u32, u32)>>,
}

pub struct Interactions {
    /// By level and cube.
    pub incoming: Vec<Vec<Incoming>>,
    pub translations: Vec<Vec<Translations>>,
    /// The leaves that have targets, by level and index, in the order of their targets.
    pub leaves: Vec<(usize, usize)>,
}

/// The offset, in cubes from source to target, that has this index.
pub fn offset(index: usize, axis: usize) -> f64 {
    (index / 7usize.pow(axis as u32) % 7) as f64 - 3.0
}

impl Interactions {
    pub fn new(cubes: &Cubes, nodes: &[Option<Nodes>], job: &Job) -> Result<Self, Stopped> {
        let (dim, levels) = (cubes.dim, &cubes.levels);
        let batches = |(level, cubes): (usize, &Vec<Cube>)| {
            let batch = |cubes| Translations {
                level,
                cubes,
                by_offset: vec![Vec::new(); 7usize.pow(dim as u32)],
            };
            crate::dense::chunks(cubes.len(), BATCH).map(batch).collect()
        };
        let mut translations: Vec<Vec<Translations>> =
            levels.iter().enumerate().map(batches).collect();
        let mut incoming: Vec<_> =
            levels.iter().map(|cubes| vec![Incoming::default(); cubes.len()]).collect();
        let mut pending = vec![((0, 0), (0, 0))];
        while let Some(((to_level, to), (from_level, from))) = pending.pop() {
            let (target, source): (&Cube, &Cube) =
                (&levels[to_level][to], &levels[from_level][from]);
            if target.targets.is_empty() || source.sources.is_empty() {
                continue;
            }
            let (lists, finer) = (&mut incoming[to_level][to], to_level.max(from_level));
            let touch = (0..dim).all(|axis| {
                let span = |cube: &Cube, level: usize| {
                    [0, 1].map(|end| (cube.place[axis] + end) << (finer - level))
                };
                let ([a, b], [c, d]) = (span(target, to_level), span(source, from_level));
                a <= d && c <= b
            });
            let rank = nodes[finer].as_ref().filter(|_| !touch).map(Nodes::len);
            let pairs = (target.targets.len() * source.sources.len()) as f64;
            match rank {
                None if !(target.children.is_empty() && source.children.is_empty()) => {
                    job.check()?;
                    let parts =
                        |cube: &Cube, level: usize, index: usize| match cube.children.is_empty() {
                            true => (index..index + 1).rev().zip(std::iter::repeat(level)),
                            false => cube.children.clone().rev().zip(std::iter::repeat(level + 1)),
                        };
                    for (to, to_level) in parts(target, to_level, to) {
                        pending.extend(
                            parts(source, from_level, from)
                                .map(|(from, level)| ((to_level, to), (level, from))),
                        );
                    }
                }
                Some(0) => {}
                Some(rank)
                    if to_level == from_level && pairs > PRODUCT_COST * (rank * rank) as f64 =>
                {
                    let index = (0..MAX_DIM).take(dim).rev().fold(0, |index, axis| {
                        7 * index + target.place[axis] - source.place[axis] + 3
                    });
                    translations[to_level][to / BATCH].by_offset[index as usize]
                        .push(((to % BATCH) as u32, from as u32));
                }
                Some(rank) if from_level > to_level && source.sources.len() > rank => {
                    lists.from_nodes.push((from_level, from))
                }
                Some(rank) if to_level > from_level && target.targets.len() > rank => {
                    append(&mut lists.on_nodes, &source.sources)
                }
                _ => append(&mut lists.on_targets, &source.sources),
            }
        }

        let all = levels.iter().enumerate().flat_map(|(level, cubes)| {
            cubes.iter().enumerate().map(move |(index, cube)| (level, index, cube))
        });
        let mut leaves: Vec<_> =
            all.filter(|(.., cube)| cube.children.is_empty() && !cube.targets.is_empty()).collect();
        leaves.sort_by_key(|(.., cube)| cube.targets.start);
        Ok(Self {
            incoming,
            translations,
            leaves: leaves.into_iter().map(|(level, index, _)| (level, index)).collect(),
        })
    }
}

/// Adds a range, as part of the last one if it follows on from that.
fn append(ranges: &mut Vec<Range<u32>>, range: &Range<usize>) {
    match ranges.last_mut() {
        Some(last) if last.end == range.start as u32 => last.end = range.end as u32,
        _ => ranges.push(range.start as u32..range.end as u32),
    }
}
