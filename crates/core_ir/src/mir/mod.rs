//! The mid-level IR: a control-flow graph of one function, closure or coroutine.
//!
//! The shape and the names are rustc's. This is *built* MIR, the input of the borrow checker:
//!
//! - Every type is normalized, and its free regions are erased. Lifetimes that the user wrote are in
//!   [`Body::user_type_annotations`].
//! - Drops are not elaborated: a [`TerminatorKind::Drop`] does nothing if its place is not
//!   initialized.
//! - There are no cleanup blocks. Any call, drop, assertion or loop may unwind, and any yield may
//!   drop the coroutine, which ends the storage of every local.
//! - Every block is reachable from [`START_BLOCK`].
//!
//! The MIR of the standard library's metadata is only ever interpreted. It has [`Intrinsic`]s,
//! unreachable blocks, and blocks in any order.

mod place;
mod print;
mod syntax;
pub mod visit;

use std::ops::Index;

pub use self::place::*;
pub use self::syntax::*;
use crate::{DefId, GenericArgs, Mutability, Span, Symbol, Ty};

/// The MIR of one item with a body, and of the closures and `async` blocks in it.
#[derive(Debug)]
pub struct ItemMir {
    pub root: Body,
    /// Indexed by [`ClosureId::index`](crate::ClosureId::index). `None` if the closure is never
    /// constructed.
    pub closures: Vec<Option<Body>>,
    /// The bodies of [`ConstValue::Promoted`]. Built MIR has [`LocalInfo::Promoted`] instead.
    pub promoted: Vec<Body>,
}

#[derive(Debug)]
pub struct Body {
    /// The function, constant, static or variant that contains the code.
    pub owner: DefId,
    pub kind: BodyKind,
    pub basic_blocks: Vec<BasicBlockData>,
    /// The return place, then the arguments, then variables and temporaries.
    pub local_decls: Vec<LocalDecl>,
    /// The first argument of a closure or a coroutine is its environment. A closure's other
    /// arguments are not tupled.
    pub arg_count: usize,
    /// The fields of the environment.
    pub upvars: Box<[Upvar]>,
    pub user_type_annotations: Vec<UserTypeAnnotation>,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum BodyKind {
    /// A function, or the value of a constant, a static or a discriminant.
    Item,
    /// `_1` is `ty`, `&mut ty` or `&ty`, by the closure's kind. An async closure returns a
    /// coroutine, which may borrow from `_1`.
    Closure { ty: Ty, is_async: bool },
    /// `_1` is `ty`. The return place holds the output of the future.
    Coroutine { ty: Ty },
}

/// A place that a closure or a coroutine captures. The coroutine of an `async fn` or of an async
/// closure has that function's arguments as its first upvars.
#[derive(Clone, Debug)]
pub struct Upvar {
    /// The captured place as it is written, such as `config.name`. Empty for an argument.
    pub name: Symbol,
    /// If it is captured by reference, the field is a reference of this mutability.
    pub by_ref: Option<Mutability>,
    /// Whether the captured place may be mutated where the closure is written.
    pub mutability: Mutability,
    /// The use that determined the capture kind.
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct LocalDecl {
    pub ty: Ty,
    /// A temporary is always mutable.
    pub mutability: Mutability,
    pub info: LocalInfo,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum LocalInfo {
    /// A temporary, the return place, or an argument whose pattern is not a plain binding.
    /// Unless it can be borrowed, a temporary has no storage statements.
    Temp,
    User {
        name: Symbol,
    },
    /// The shared reference through which a match guard sees the variable `name`.
    RefForGuard {
        name: Symbol,
    },
    /// A pointer to a static: a raw pointer if the static is mutable or foreign.
    StaticRef {
        def: DefId,
    },
    /// A temporary that is promoted to a constant, or that a constant's value borrows. It is never
    /// dropped, and can be borrowed for `'static`.
    Promoted,
    /// Holds a [`BorrowKind::Fake`] borrow.
    FakeBorrow,
}

/// An annotation must be well-formed even if it is in unreachable code.
#[derive(Clone, Copy, Debug)]
pub struct UserTypeAnnotation {
    pub user_ty: UserType,
    pub span: Span,
}

/// A type as the user wrote it: not normalized, with its named lifetimes. Each `_` has its inferred
/// value. A region that is not named is erased, or is a variable, numbered from zero, if it is in a
/// `_` that a type alias repeats.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum UserType {
    Ty(Ty),
    /// The arguments of the function, constant, struct or variant `def`. `self_ty` is the `Type` of
    /// a path `Type::name` that resolved to an item of an inherent impl.
    TypeOf {
        def: DefId,
        args: GenericArgs,
        self_ty: Option<Ty>,
    },
}

#[derive(Debug)]
pub struct BasicBlockData {
    pub statements: Vec<Statement>,
    pub terminator: Terminator,
}

macro_rules! index_types {
    ($($(#[$doc:meta])* $name:ident => $field:ident: $value:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        pub struct $name(u32);

        impl $name {
            pub const fn new(index: usize) -> Self {
                Self(index as u32)
            }

            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$name> for Body {
            type Output = $value;

            fn index(&self, id: $name) -> &$value {
                &self.$field[id.index()]
            }
        }
    )*};
}

index_types! {
    BasicBlock => basic_blocks: BasicBlockData;
    Local => local_decls: LocalDecl;
    UserTypeAnnotationIndex => user_type_annotations: UserTypeAnnotation;
}

pub const START_BLOCK: BasicBlock = BasicBlock::new(0);
pub const RETURN_PLACE: Local = Local::new(0);
/// The argument that holds the upvars of a closure or a coroutine.
pub const CAPTURE_STRUCT_LOCAL: Local = Local::new(1);

/// A statement, or the terminator if `statement_index` is the number of statements in `block`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Location {
    pub block: BasicBlock,
    pub statement_index: usize,
}

impl BasicBlockData {
    /// The constants among the operands of its statements and its terminator.
    pub fn constants(&self) -> impl Iterator<Item = &ConstOperand> {
        let rvalues = self.statements.iter().filter_map(|statement| match &statement.kind {
            StatementKind::Assign(_, rvalue) => Some(rvalue),
            _ => None,
        });
        let operands = rvalues.flat_map(Rvalue::operands).chain(self.terminator.kind.operands());
        operands.filter_map(|operand| match operand {
            Operand::Constant(constant) => Some(constant),
            _ => None,
        })
    }
}

impl Body {
    /// The blocks in reverse postorder, which is also the order of their numbers.
    pub fn blocks(
        &self,
    ) -> impl DoubleEndedIterator<Item = (BasicBlock, &BasicBlockData)> + ExactSizeIterator {
        self.basic_blocks.iter().enumerate().map(|(index, data)| (BasicBlock::new(index), data))
    }

    pub fn locals(&self) -> impl DoubleEndedIterator<Item = Local> + ExactSizeIterator + use<> {
        (0..self.local_decls.len()).map(Local::new)
    }

    pub fn args(&self) -> impl DoubleEndedIterator<Item = Local> + use<> {
        (1..=self.arg_count).map(Local::new)
    }

    /// Every statement and terminator, in ascending order.
    pub fn locations(&self) -> impl Iterator<Item = Location> {
        self.blocks().flat_map(|(block, data)| {
            (0..=data.statements.len())
                .map(move |statement_index| Location { block, statement_index })
        })
    }

    pub fn visit_places_at<'a>(
        &'a self,
        location: Location,
        visit: &mut impl visit::PlaceVisitor<'a>,
    ) {
        let block = &self[location.block];
        match block.statements.get(location.statement_index) {
            Some(statement) => statement.kind.visit_places(visit),
            None => block.terminator.kind.visit_places(visit),
        }
    }

    /// The constants among the operands of all statements, calls and switches.
    pub fn constants(&self) -> impl Iterator<Item = &ConstOperand> {
        self.basic_blocks.iter().flat_map(BasicBlockData::constants)
    }

    pub fn terminator_location(&self, block: BasicBlock) -> Location {
        Location { block, statement_index: self[block].statements.len() }
    }

    pub fn span_at(&self, location: Location) -> Span {
        let block = &self[location.block];
        block.statements.get(location.statement_index).map_or(block.terminator.span, |it| it.span)
    }

    /// The predecessors of each block.
    pub fn compute_predecessors(&self) -> Vec<smallvec::SmallVec<BasicBlock, 2>> {
        let mut predecessors = vec![smallvec::SmallVec::new(); self.basic_blocks.len()];
        for (block, data) in self.blocks() {
            for successor in data.terminator.kind.successors() {
                predecessors[successor.index()].push(block);
            }
        }
        predecessors
    }
}
