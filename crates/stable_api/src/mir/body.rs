//! Bodies, their locals and blocks, and spans.

use std::ops::Range;

use serde::Serialize;
use solver_core::ir;

use super::{Place, StatementKind, TerminatorKind};
use crate::convert::Converter;
use crate::handle::Handle;
use crate::{Analysis, Environment, Error, Mutability, Position, Ty};

/// An index into [`Body::locals`].
pub type Local = usize;
/// An index into [`Body::blocks`].
pub type BasicBlockIdx = usize;
/// The index of a field in its variant, in declaration order.
pub type FieldIdx = usize;
/// The index of a variant in its enum. A struct or a union has only variant 0.
pub type VariantIdx = usize;

/// The local that holds the result of a body.
pub const RETURN_LOCAL: Local = 0;

/// The MIR of a function, a constant, a static, a closure or a coroutine. Its lifetimes are erased.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Body {
    /// Execution starts in the first. All are reachable, and they are in reverse postorder.
    pub blocks: Vec<BasicBlock>,
    /// The variables of the source, captured ones included.
    pub var_debug_info: Vec<VarDebugInfo>,
    /// The span of the code.
    pub span: Span,
    /// The where-clauses that apply to the generic parameters in its types.
    #[serde(skip)]
    pub environment: Environment,
    pub(crate) locals: Vec<LocalDecl>,
    pub(crate) arg_count: usize,
}

impl Body {
    /// The result, then the arguments, then the variables and temporaries.
    pub fn locals(&self) -> &[LocalDecl] {
        &self.locals
    }

    /// The declaration of [`RETURN_LOCAL`]. In a coroutine, it holds the output of the future.
    pub fn ret_local(&self) -> &LocalDecl {
        &self.locals[RETURN_LOCAL]
    }

    /// The arguments. The first of a closure or a coroutine holds its captures.
    pub fn arg_locals(&self) -> &[LocalDecl] {
        &self.locals[1..=self.arg_count]
    }

    /// The variables and temporaries.
    pub fn inner_locals(&self) -> &[LocalDecl] {
        &self.locals[self.arg_count + 1..]
    }

    /// The declaration of `local`, or `None` if it is out of range.
    pub fn local_decl(&self, local: Local) -> Option<&LocalDecl> {
        self.locals.get(local)
    }

    /// Each local with its declaration.
    pub fn local_decls(&self) -> impl Iterator<Item = (Local, &LocalDecl)> {
        self.locals.iter().enumerate()
    }

    /// The name of the variable that `local` is, or `None` for a temporary.
    pub fn local_name(&self, local: Local) -> Option<&str> {
        self.var_debug_info.iter().find(|it| it.local() == Some(local)).map(|it| &*it.name)
    }
}

/// The declaration of a [`Local`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct LocalDecl {
    /// Its type.
    pub ty: Ty,
    /// The binding of a variable, or the expression of a temporary.
    pub span: Span,
    /// A temporary is always mutable.
    pub mutability: Mutability,
}

/// A variable of the source, and where it is stored.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct VarDebugInfo {
    /// Its name. For a captured field, a path such as `config.name`.
    pub name: String,
    /// Its binding, or the use that captures it.
    pub source_info: SourceInfo,
    /// Where it is stored.
    pub value: VarDebugInfoContents,
}

/// Where a variable is stored.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub enum VarDebugInfoContents {
    /// In a local, or in a capture.
    Place(Place),
}

impl VarDebugInfo {
    /// The local that is the variable, or `None` for a capture.
    pub fn local(&self) -> Option<Local> {
        let VarDebugInfoContents::Place(place) = &self.value;
        place.projection.is_empty().then_some(place.local)
    }
}

/// Statements that run in order, and the terminator that follows them.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct BasicBlock {
    /// They have no effect on control flow.
    pub statements: Vec<Statement>,
    /// It selects the next block.
    pub terminator: Terminator,
}

/// A step of a [`BasicBlock`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Statement {
    /// What it does.
    pub kind: StatementKind,
    /// The code that it comes from.
    pub source_info: SourceInfo,
}

/// The last step of a [`BasicBlock`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Terminator {
    /// What it does.
    pub kind: TerminatorKind,
    /// The code that it comes from.
    pub source_info: SourceInfo,
}

impl Terminator {
    /// The blocks that can run next.
    pub fn successors(&self) -> Vec<BasicBlockIdx> {
        self.kind.successors()
    }
}

/// The origin of a piece of MIR in the source.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct SourceInfo {
    /// Code that is expanded from another crate's macro has the span of the macro call.
    pub span: Span,
}

/// A range of a source file.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
pub struct Span(pub(crate) Handle<ir::Span>);

impl Span {
    /// The position of its first character.
    pub fn start(self, analysis: &Analysis) -> Result<Position, Error> {
        Ok(Converter::new(analysis).position(analysis.owner.resolve(self.0)?))
    }

    /// The position after its last character.
    pub fn end(self, analysis: &Analysis) -> Result<Position, Error> {
        let mut span = analysis.owner.resolve(self.0)?;
        span.start = span.end;
        Ok(Converter::new(analysis).position(span))
    }

    /// Its bytes in the file.
    pub fn byte_range(self, analysis: &Analysis) -> Result<Range<usize>, Error> {
        let span = analysis.owner.resolve(self.0)?;
        Ok(span.start as usize..span.end as usize)
    }
}
