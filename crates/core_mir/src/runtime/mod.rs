//! Lowers built MIR to runtime MIR, the input of the interpreter and of tools.
//!
//! Runtime MIR has nothing that only the borrow checker reads: no false edges, fake reads, fake
//! borrows, place mentions or type ascriptions. Each drop runs the drop glue of an initialized place.

mod derives;
mod drop_builder;
mod elaborate_drops;
mod shims;

use core_ir::mir::*;

pub use self::shims::ShimBuilder;
use crate::TypeQueries;
use crate::build::simplify_cfg;

/// Lowers `mir` in place. It must be free of move errors, or the result may drop a moved value.
pub fn lower_to_runtime_mir(types: &mut TypeQueries<'_>, mir: &mut ItemMir) {
    for body in mir.closures.iter_mut().flatten().chain([&mut mir.root]) {
        remove_analysis_statements(body);
        elaborate_drops::elaborate_drops(types, body);
    }
}

fn remove_analysis_statements(body: &mut Body) {
    for block in &mut body.basic_blocks {
        block.statements.retain(|statement| {
            !matches!(
                statement.kind,
                StatementKind::FakeRead(..)
                    | StatementKind::PlaceMention(_)
                    | StatementKind::AscribeUserType(..)
                    | StatementKind::Assign(_, Rvalue::Ref(BorrowKind::Fake, _))
            )
        });
        if let TerminatorKind::FalseEdge { real_target, .. } = block.terminator.kind {
            block.terminator.kind = TerminatorKind::Goto { target: real_target };
        }
    }
    body.basic_blocks = simplify_cfg(std::mem::take(&mut body.basic_blocks));
}
