//! The pretty-printer for types.

use core_ir::{Db, TraitRef, Ty, TypeFlags, Walk, ensure_sufficient_stack, sym};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::Result;
use crate::types::{ARROW, TyCon, as_param, split_ty_con};
use crate::{ErrorKind, Span};

/// A type with shared subterms can be exponentially larger as text than in memory.
const MAX_TYPE_BYTES: usize = 1 << 20;
const MAX_BYTES_IN_MESSAGE: usize = 1000;

/// Prints resolved types, naming their variables `a` to `z`, then `a1`, in order of first
/// occurrence.
pub(crate) struct Printer<'a> {
    db: &'a Db,
    names: FxHashMap<Ty, String>,
    /// The variable names from signatures, which generated names must avoid.
    reserved_names: FxHashSet<String>,
    generated_count: usize,
    text: String,
    limit: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Precedence {
    Top,
    FunctionArgument,
    Argument,
}

impl<'a> Printer<'a> {
    pub(crate) fn new(db: &'a Db) -> Self {
        let (names, reserved_names, text) = Default::default();
        Self { db, names, reserved_names, generated_count: 0, text, limit: MAX_TYPE_BYTES }
    }

    /// A printer for an error message about `types`, in which signature variables keep their names.
    pub(crate) fn for_message(db: &'a Db, types: &[Ty]) -> Self {
        let mut printer = Self { limit: MAX_BYTES_IN_MESSAGE, ..Self::new(db) };
        db.walk(db.list(types), TypeFlags::TY_PARAM, |arg, _| {
            if let Some(param) = as_param(db, arg).filter(|param| param.name != sym::empty)
                && printer.reserved_names.insert(db[param.name].to_owned())
            {
                printer.names.insert(arg.expect_ty(), db[param.name].to_owned());
            }
            Walk::Descend
        });
        printer
    }

    /// Prints `context => ty`. Fails at `span` if `ty` exceeds `MAX_TYPE_BYTES`.
    pub(crate) fn print_qualified_type(
        &mut self,
        context: &[TraitRef],
        ty: Ty,
        span: Span,
    ) -> Result<String> {
        let text = self.print_type(ty);
        if text.len() > MAX_TYPE_BYTES {
            let message = "this is well typed, but its type takes more than 1 MiB to print";
            return Err(ErrorKind::Limit.into_error(span, message));
        }
        let mut context: Vec<_> = context.iter().map(|&it| self.print_constraint(it)).collect();
        context.sort_by(|a, b| a.rsplit(' ').cmp(b.rsplit(' ')));
        Ok(match &context[..] {
            [] => text,
            [only] => format!("{only} => {text}"),
            _ => format!("({}) => {text}", context.join(", ")),
        })
    }

    /// Prints `ty`, truncated at `self.limit` bytes.
    pub(crate) fn print_type(&mut self, ty: Ty) -> String {
        self.write_type(ty, Precedence::Top);
        self.finish()
    }

    pub(crate) fn print_constraint(&mut self, constraint: TraitRef) -> String {
        self.text = format!("{} ", &self.db[self.db[constraint.def].name]);
        self.write_type(constraint.self_ty(self.db), Precedence::Argument);
        self.finish()
    }

    fn finish(&mut self) -> String {
        if self.text.len() > self.limit {
            self.text.truncate(self.text.floor_char_boundary(self.limit));
            self.text += " ...";
        }
        std::mem::take(&mut self.text)
    }

    fn write_type(&mut self, ty: Ty, precedence: Precedence) {
        if self.text.len() > self.limit {
            return;
        }
        let Some((head, args)) = split_ty_con(self.db, ty) else { return self.write_variable(ty) };
        let (open, close) = match head {
            TyCon::List => ("[", "]"),
            TyCon::Tuple(_) => ("(", ")"),
            TyCon::Data(ARROW) if precedence != Precedence::Top => ("(", ")"),
            TyCon::Data(_) if precedence == Precedence::Argument && !args.is_empty() => ("(", ")"),
            _ => ("", ""),
        };
        self.text += open;
        ensure_sufficient_stack(|| self.write_application(head, &args));
        self.text += close;
    }

    fn write_application(&mut self, head: TyCon, args: &[Ty]) {
        match head {
            TyCon::Scalar(Ty::BOOL) => self.text += "Bool",
            TyCon::Scalar(Ty::CHAR) => self.text += "Char",
            TyCon::Scalar(_) => self.text += "Int",
            TyCon::List | TyCon::Tuple(_) => {
                for (index, &part) in args.iter().enumerate() {
                    self.text += if index > 0 { ", " } else { "" };
                    self.write_type(part, Precedence::Top);
                }
            }
            TyCon::Data(ARROW) => {
                self.write_type(args[0], Precedence::FunctionArgument);
                self.text += " -> ";
                self.write_type(args[1], Precedence::Top);
            }
            TyCon::Data(def) => {
                self.text += &self.db[self.db[def].name];
                for &arg in args {
                    self.text += " ";
                    self.write_type(arg, Precedence::Argument);
                }
            }
        }
    }

    fn write_variable(&mut self, variable: Ty) {
        while !self.names.contains_key(&variable) {
            let (suffix, letter) =
                (self.generated_count / 26, char::from(b'a' + (self.generated_count % 26) as u8));
            let name = if suffix == 0 { letter.to_string() } else { format!("{letter}{suffix}") };
            self.generated_count += 1;
            if !self.reserved_names.contains(&name) {
                self.names.insert(variable, name);
            }
        }
        self.text += &self.names[&variable];
    }
}
