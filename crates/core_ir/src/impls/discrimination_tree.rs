//! A discrimination tree over impl headers.
//!
//! Each header is flattened into its constructors in preorder and inserted into a trie. A search
//! follows only the edges that can unify with the goal's arguments. For example, `impl<T> Tr<T> for
//! Vec<u8>` has the path `Vec u8 Global *`. The goal `Vec<_>: Tr<bool>` follows `Vec`, skips one
//! whole subterm for the `_`, follows `Global`, and then tries both `bool` and `*`.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::{Key, TreatParams, constructor_key};
use crate::{ConstKind, Db, GenericArg, GenericArgKind, TyKind};

/// Subterms after this many steps are treated as wildcards. Types share subterms, so a flattened
/// header can be exponentially long.
const MAX_STEPS: usize = 128;

/// The number of headers that can be fast-rejected in the time it takes to visit a node.
const NODE_COST: usize = 64;

/// A set of headers, each identified by its index in the list passed to [`Self::new`].
#[derive(Clone, Debug)]
pub struct DiscriminationTree {
    edges: BTreeMap<(Node, Step), Node>,
    /// For each node, the headers whose path ends there.
    leaves: Vec<SmallVec<u32, 2>>,
    header_count: usize,
}

type Node = u32;

/// A type constructor and its arity.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
struct Step {
    key: u32,
    arity: u32,
}

impl Step {
    const ANY: Self = Self { key: Key::ANY.as_u32(), arity: 0 };
}

/// A flattened header: each step, with the index of the first step after its subterms.
type FlatHeader = SmallVec<(Step, usize), 16>;

impl DiscriminationTree {
    /// Each header is an impl's self type, followed by any other arguments of its trait.
    pub fn new<H: AsRef<[GenericArg]>>(db: &Db, headers: impl Iterator<Item = H>) -> Self {
        let mut tree =
            Self { edges: BTreeMap::new(), leaves: vec![SmallVec::new()], header_count: 0 };
        for (header_index, header) in (0..).zip(headers) {
            let steps = flatten_header(db, header.as_ref(), TreatParams::AsWildcard);
            let end = steps.iter().fold(0, |node, &(step, _)| {
                *tree.edges.entry((node, step)).or_insert_with(|| {
                    tree.leaves.push(SmallVec::new());
                    tree.leaves.len() as Node - 1
                })
            });
            tree.leaves[end as usize].push(header_index);
            tree.header_count += 1;
        }
        tree
    }

    /// The sorted indices of a superset of the headers that unify with `args`. `None` if `args` has
    /// so many wildcards that a linear scan is faster.
    pub fn search(&self, db: &Db, args: &[GenericArg]) -> Option<SmallVec<u32, 8>> {
        let goal_steps = flatten_header(db, args, TreatParams::AsRigid);
        let mut found = SmallVec::<u32, 8>::new();
        // A node, the index of the next step of the goal, and the number of subterms to skip first.
        let mut pending = SmallVec::<(Node, usize, u32), 8>::from([(0, 0, 0)]);
        let mut budget = MAX_STEPS + self.header_count / NODE_COST;
        while let Some((node, index, to_skip)) = pending.pop() {
            match goal_steps.get(index) {
                _ if to_skip > 0 => {
                    let edges = self.edges.range((node, Step::ANY)..(node + 1, Step::ANY));
                    for (&(_, step), &next) in edges {
                        budget = budget.checked_sub(1)?;
                        pending.push((next, index, to_skip - 1 + step.arity));
                    }
                }
                None => found.extend(&self.leaves[node as usize]),
                Some((Step::ANY, _)) => pending.push((node, index + 1, 1)),
                Some(&(step, end)) => {
                    let follow = |step, index| Some((*self.edges.get(&(node, step))?, index, 0));
                    pending
                        .extend(follow(step, index + 1).into_iter().chain(follow(Step::ANY, end)));
                }
            }
        }
        found.sort_unstable();
        Some(found)
    }
}

fn flatten_header(db: &Db, args: &[GenericArg], treat_params: TreatParams) -> FlatHeader {
    let mut steps = FlatHeader::new();
    args.iter().for_each(|&arg| flatten_arg(db, arg, treat_params, &mut steps));
    steps
}

fn flatten_arg(db: &Db, arg: GenericArg, treat_params: TreatParams, steps: &mut FlatHeader) {
    let start = steps.len();
    let (key, subterms): (Key, SmallVec<GenericArg, 4>) = match arg.kind() {
        GenericArgKind::Ty(ty) if start < MAX_STEPS => {
            let subterms = match db[ty] {
                TyKind::Adt(_, args) => db[args].into(),
                TyKind::Tuple(fields) => db[fields].iter().map(|&ty| ty.into()).collect(),
                TyKind::Array(ty, length) => SmallVec::from([ty.into(), length.into()]),
                TyKind::Ref(_, ty, _) | TyKind::RawPtr(ty, _) | TyKind::Slice(ty) => {
                    SmallVec::from([ty.into()])
                }
                _ => SmallVec::new(),
            };
            (constructor_key(db, ty, treat_params), subterms)
        }
        GenericArgKind::Const(constant) if let ConstKind::Value(_, value) = db[constant] => {
            (Key::of_value(value), SmallVec::new())
        }
        _ => (Key::ANY, SmallVec::new()),
    };
    steps.push((Step { key: key.as_u32(), arity: subterms.len() as u32 }, 0));
    subterms.into_iter().for_each(|subterm| flatten_arg(db, subterm, treat_params, steps));
    steps[start].1 = steps.len();
}
