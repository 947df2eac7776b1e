//! Prints MIR in the notation of rustc's `-Zdump-mir`, without scopes and unwind edges.

use std::fmt::{self, Display, Formatter};

use super::*;
use crate::body::Literal;
use crate::{Db, ItemKind, Print, PrintOptions, TyKind, VariantShape};

impl ItemMir {
    /// Displays the item's body, and then the body of each closure.
    pub fn display<'a>(&'a self, db: &'a Db) -> impl Display + 'a {
        fmt::from_fn(move |f| {
            self.root.display(db).fmt(f)?;
            self.closures.iter().flatten().try_for_each(|body| write!(f, "\n{}", body.display(db)))
        })
    }
}

impl Body {
    pub fn display<'a>(&'a self, db: &'a Db) -> impl Display + 'a {
        fmt::from_fn(move |f| MirPrinter { db, body: self }.write_body(f))
    }
}

impl Display for Local {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "_{}", self.index())
    }
}

impl Display for BasicBlock {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "bb{}", self.index())
    }
}

#[derive(Clone, Copy)]
struct MirPrinter<'a> {
    db: &'a Db,
    body: &'a Body,
}

impl MirPrinter<'_> {
    fn write_body(self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { db, body } = self;
        write!(f, "fn {}", self.format_term(body.owner))?;
        if let BodyKind::Closure { ty, .. } | BodyKind::Coroutine { ty } = body.kind {
            write!(f, "::{}", self.format_closure(ty))?;
        }
        let args =
            join(body.args().map(|arg| format!("{arg}: {}", self.format_term(body[arg].ty))));
        writeln!(f, "({args}) -> {} {{", self.format_term(body[RETURN_PLACE].ty))?;
        for local in body.locals() {
            if let LocalInfo::User { name, .. } = body[local].info {
                writeln!(f, "    debug {} => {local};", &db[name])?;
            }
        }
        for local in body.locals().filter(|local| !(1..=body.arg_count).contains(&local.index())) {
            let keyword = if body[local].mutability == Mutability::Mut { "mut " } else { "" };
            writeln!(f, "    let {keyword}{local}: {};", self.format_term(body[local].ty))?;
        }
        for (block, data) in body.blocks() {
            writeln!(f, "\n    {block}: {{")?;
            for statement in &data.statements {
                writeln!(f, "        {};", self.format_statement(&statement.kind))?;
            }
            writeln!(f, "        {};\n    }}", self.format_terminator(&data.terminator.kind))?;
        }
        writeln!(f, "}}")
    }

    fn format_statement(self, statement: &StatementKind) -> String {
        match statement {
            StatementKind::Assign(place, rvalue) => {
                format!("{} = {}", self.format_place(place), self.format_rvalue(rvalue))
            }
            StatementKind::FakeRead(cause, place) => {
                format!("FakeRead({cause:?}, {})", self.format_place(place))
            }
            StatementKind::StorageLive(local) => format!("StorageLive({local})"),
            StatementKind::StorageDead(local) => format!("StorageDead({local})"),
            StatementKind::PlaceMention(place) => {
                format!("PlaceMention({})", self.format_place(place))
            }
            StatementKind::AscribeUserType(place, index, ascription) => {
                let annotation = match self.body[*index].user_ty {
                    UserType::Ty(ty) => self.format_term(ty),
                    UserType::TypeOf { def, args, .. } => self.format_instance(def, args),
                };
                format!(
                    "AscribeUserType({}, {ascription:?}, {annotation})",
                    self.format_place(place)
                )
            }
        }
    }

    fn format_terminator(self, terminator: &TerminatorKind) -> String {
        match terminator {
            TerminatorKind::Goto { target } => format!("goto -> {target}"),
            TerminatorKind::SwitchInt { discriminant, targets } => {
                let (discriminant, otherwise) =
                    (self.format_operand(discriminant), targets.otherwise);
                let branches =
                    targets.branches.iter().map(|(value, to)| format!("{value}: {to}, "));
                let branches = String::from_iter(branches);
                format!("switchInt({discriminant}) -> [{branches}otherwise: {otherwise}]")
            }
            TerminatorKind::FalseEdge { real_target, imaginary_target } => {
                format!("falseEdge -> [real: {real_target}, imaginary: {imaginary_target}]")
            }
            TerminatorKind::Return => "return".to_owned(),
            TerminatorKind::Unreachable => "unreachable".to_owned(),
            TerminatorKind::Drop { place, target, .. } => {
                format!("drop({}) -> {target}", self.format_place(place))
            }
            TerminatorKind::Call(call) => {
                let (destination, func) =
                    (self.format_place(&call.destination), self.format_operand(&call.func));
                let target = call.target.map(|target| format!(" -> {target}")).unwrap_or_default();
                format!("{destination} = {func}({}){target}", self.format_operands(&call.args))
            }
            TerminatorKind::BoundsCheck { index, length, target } => {
                format!("assert(Lt(copy {index}, copy {length})) -> {target}")
            }
            TerminatorKind::Yield { resume } => format!("yield -> {resume}"),
            TerminatorKind::InlineAsm { inputs, outputs, targets } => {
                let inputs =
                    inputs.iter().map(|input| format!("in {}", self.format_operand(input)));
                let outputs =
                    outputs.iter().map(|output| format!("out {}", self.format_place(output)));
                format!("asm!({}) -> [{}]", join(inputs.chain(outputs)), join(targets))
            }
        }
    }

    fn format_rvalue(self, rvalue: &Rvalue) -> String {
        match rvalue {
            Rvalue::Use(operand) => self.format_operand(operand),
            Rvalue::Repeat(operand, count) => {
                format!("[{}; {}]", self.format_operand(operand), self.format_term(*count))
            }
            Rvalue::Ref(BorrowKind::Shared, place) => format!("&{}", self.format_place(place)),
            Rvalue::Ref(BorrowKind::Fake, place) => {
                format!("&fake shallow {}", self.format_place(place))
            }
            Rvalue::Ref(BorrowKind::Mut(_), place) => format!("&mut {}", self.format_place(place)),
            Rvalue::RawPtr(Mutability::Not, place) => {
                format!("&raw const {}", self.format_place(place))
            }
            Rvalue::RawPtr(Mutability::Mut, place) => {
                format!("&raw mut {}", self.format_place(place))
            }
            Rvalue::Len(place) => format!("Len({})", self.format_place(place)),
            Rvalue::Cast(kind, operand, ty) => {
                format!("{} as {} ({kind:?})", self.format_operand(operand), self.format_term(*ty))
            }
            Rvalue::BinaryOp(op, operands) => {
                format!("{op:?}({})", self.format_operands([&operands.0, &operands.1]))
            }
            Rvalue::UnaryOp(op, operand) => format!("{op:?}({})", self.format_operand(operand)),
            Rvalue::Discriminant(place) => format!("discriminant({})", self.format_place(place)),
            Rvalue::Aggregate(kind, operands) => self.format_aggregate(*kind, operands),
            Rvalue::Intrinsic(intrinsic, operands) => {
                format!("{intrinsic:?}({})", self.format_operands(operands))
            }
        }
    }

    fn format_aggregate(self, kind: AggregateKind, operands: &[Operand]) -> String {
        let (db, list) = (self.db, self.format_operands(operands));
        match kind {
            AggregateKind::Array(_) => format!("[{list}]"),
            AggregateKind::Tuple if operands.len() == 1 => format!("({list},)"),
            AggregateKind::Tuple => format!("({list})"),
            AggregateKind::Closure(ty) => format!("{}({list})", self.format_closure(ty)),
            AggregateKind::FormatArguments(_) => format!("format_args!({list})"),
            AggregateKind::Adt { ty, variant, union_field, .. } => {
                let (TyKind::Adt(def, args), Some(variant)) = (db[ty], db.variant_at(ty, variant))
                else {
                    return format!("{}({list})", self.format_term(ty));
                };
                let mut name = self.format_instance(def, args);
                if variant.def != def {
                    name = format!("{name}::{}", &db[variant.name]);
                }
                let fields =
                    variant.fields.iter().skip(union_field.unwrap_or(0) as usize).zip(operands);
                let fields = fields.map(|(field, value)| {
                    format!("{}: {}", &db[field.name], self.format_operand(value))
                });
                match variant.shape {
                    VariantShape::Unit => name,
                    VariantShape::Tuple => format!("{name}({list})"),
                    VariantShape::Record => format!("{name} {{ {} }}", join(fields)),
                }
            }
        }
    }

    fn format_operands<'a>(self, operands: impl IntoIterator<Item = &'a Operand>) -> String {
        join(operands.into_iter().map(|operand| self.format_operand(operand)))
    }

    fn format_operand(self, operand: &Operand) -> String {
        match operand {
            Operand::Copy(place) => format!("copy {}", self.format_place(place)),
            Operand::Move(place) => format!("move {}", self.format_place(place)),
            Operand::Constant(constant) => match self.db[constant.ty] {
                TyKind::FnDef(def, args) => self.format_instance(def, args),
                _ => format!("const {}", self.format_constant(constant)),
            },
        }
    }

    fn format_constant(self, constant: &ConstOperand) -> String {
        let ty = self.format_term(constant.ty);
        match constant.value {
            ConstValue::Literal(ref literal) => self.format_literal(literal, &ty),
            ConstValue::ZeroSized => ty,
            ConstValue::Unevaluated(def, args) => self.format_instance(def, args),
            ConstValue::Ty(value) => self.format_term(value),
            ConstValue::Static(def) => format!("{{{}: {ty}}}", self.format_term(def)),
            ConstValue::OffsetOf(container, ref fields) => {
                format!("OffsetOf({}, {fields:?})", self.format_term(container))
            }
            ConstValue::Promoted(index) => format!("promoted[{index}]"),
            ConstValue::Bytes(ref bytes) => format!("{{{} bytes: {ty}}}", bytes.len()),
            ConstValue::TaskContext => "{task_context}".to_owned(),
        }
    }

    fn format_literal(self, literal: &Literal, ty: &str) -> String {
        match literal {
            Literal::Bool(value) => value.to_string(),
            Literal::Char(value) => format!("{value:?}"),
            Literal::Byte(value) => format!("{value}_{ty}"),
            Literal::Int(value, _) => format!("{value}_{ty}"),
            Literal::Float(digits, _) => format!("{}{ty}", &self.db[*digits]),
            Literal::Str(text) => format!("{text:?}"),
            Literal::ByteStr(bytes) => format!("b\"{}\"", bytes.escape_ascii()),
            Literal::CStr(bytes) => format!("c\"{}\"", bytes.escape_ascii()),
        }
    }

    fn format_place(self, place: &Place) -> String {
        let (mut text, mut ty) = (place.local.to_string(), self.body[place.local].ty);
        for &element in &place.projection {
            text = match element {
                ProjectionElem::Deref => format!("(*{text})"),
                ProjectionElem::Field(index, ty) => {
                    format!("({text}.{index}: {})", self.format_term(ty))
                }
                ProjectionElem::Index(index) => format!("{text}[{index}]"),
                ProjectionElem::ConstantIndex { offset, min_length, from_end } => {
                    format!("{text}[{}{offset} of {min_length}]", if from_end { "-" } else { "" })
                }
                ProjectionElem::Subslice { from, to, from_end: false } => {
                    format!("{text}[{from}..{to}]")
                }
                ProjectionElem::Subslice { from, to: 0, .. } => format!("{text}[{from}:]"),
                ProjectionElem::Subslice { from, to, .. } => format!("{text}[{from}:-{to}]"),
                ProjectionElem::Downcast(index) => match self.db.variant_at(ty, index) {
                    Some(variant) => format!("({text} as {})", &self.db[variant.name]),
                    None => format!("({text} as variant#{index})"),
                },
            };
            ty = element.project_ty(self.db, ty);
        }
        text
    }

    fn format_closure(self, ty: Ty) -> String {
        match self.db[ty] {
            TyKind::Closure(id, _) => format!("{{closure#{}}}", id.index),
            TyKind::Coroutine(id, _) => format!("{{coroutine#{}}}", id.index),
            _ => self.format_term(ty),
        }
    }

    /// The path of `def` with the types and constants of `args`.
    fn format_instance(self, def: DefId, args: GenericArgs) -> String {
        let db = self.db;
        let mut args = db[args]
            .iter()
            .filter(|arg| arg.as_region().is_none())
            .map(|&arg| self.format_term(arg));
        let qualifier = match db[def].parent.map(|parent| (parent, &db[parent].kind)) {
            Some((parent, ItemKind::Trait(_))) => {
                format!("<{} as {}>::", args.next().unwrap_or_default(), self.format_term(parent))
            }
            Some((_, ItemKind::Impl(data))) => match db[data.self_ty] {
                TyKind::Adt(adt, _) => format!("{}::", self.format_term(adt)),
                _ => format!("<impl {}>::", self.format_term(data.self_ty)),
            },
            _ => String::new(),
        };
        let args = join(args);
        let turbofish = if args.is_empty() { args } else { format!("::<{args}>") };
        format!("{qualifier}{}{turbofish}", self.format_term(def))
    }

    fn format_term(self, term: impl Print) -> String {
        self.db.print(term, PrintOptions::SHORT)
    }
}

fn join(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
