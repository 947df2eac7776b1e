//! Prints a body in the notation of `rustc --emit=mir`.

use solver_core::ir;

use super::mono::InstanceKind;
use super::*;
use crate::{Analysis, Const, Error, GenericArg, Item, Mutability, Ty};

type Text = Result<String, Error>;

/// Printing. The text is for people, and may change.
impl Body {
    /// Formats the body as the function `name`. A comment gives the resolved callee of each call
    /// through a trait.
    ///
    /// ```
    /// let source = "fn double(value: u8) -> u8 { value * 2 }";
    /// let analysis = stable_api::Analysis::builder().source("lib.rs", source).load()?;
    /// let text = analysis.item("double")?.body(&analysis)?.unwrap().display(&analysis, "double")?;
    /// assert!(text.starts_with("fn double(_1: u8) -> u8 {\n    debug value => _1;"));
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn display(&self, analysis: &Analysis, name: &str) -> Result<String, Error> {
        let printer = Printer { analysis, body: self };
        let declare =
            |local: Local| Ok(format!("_{local}: {}", printer.ty(self.locals[local].ty)?));
        let (args, output) = (join((1..=self.arg_count).map(declare))?, self.ret_local().ty);
        let mut lines = vec![format!("fn {name}({args}) -> {} {{", printer.ty(output)?)];
        for VarDebugInfo { name, value: VarDebugInfoContents::Place(place), .. } in
            &self.var_debug_info
        {
            lines.push(format!("    debug {name} => {};", printer.place(place)?));
        }
        for (local, decl) in self.local_decls().filter(|it| !(1..=self.arg_count).contains(&it.0)) {
            let keyword = if decl.mutability == Mutability::Mut { "let mut" } else { "let" };
            lines.push(format!("    {keyword} {};", declare(local)?));
        }
        for (index, BasicBlock { statements, terminator }) in self.blocks.iter().enumerate() {
            lines.push(format!("\n    bb{index}: {{"));
            for statement in statements {
                lines.push(format!("        {};", self.display_statement(analysis, statement)?));
            }
            let text = self.display_terminator(analysis, terminator)?;
            lines.push(format!("        {text};{}\n    }}", printer.comment(&terminator.kind)?));
        }
        Ok(lines.join("\n") + "\n}")
    }

    /// Formats `statement`, which is in this body.
    pub fn display_statement(
        &self,
        analysis: &Analysis,
        statement: &Statement,
    ) -> Result<String, Error> {
        let printer = Printer { analysis, body: self };
        Ok(match &statement.kind {
            StatementKind::Assign(place, rvalue) => {
                format!("{} = {}", printer.place(place)?, printer.rvalue(rvalue)?)
            }
            StatementKind::StorageLive(local) => format!("StorageLive(_{local})"),
            StatementKind::StorageDead(local) => format!("StorageDead(_{local})"),
            StatementKind::Other(opaque) => opaque.to_string(),
        })
    }

    /// Formats `terminator`, which is in this body.
    pub fn display_terminator(
        &self,
        analysis: &Analysis,
        terminator: &Terminator,
    ) -> Result<String, Error> {
        let head = Printer { analysis, body: self }.terminator_head(&terminator.kind)?;
        let mut targets: Vec<_> =
            terminator.successors().iter().map(|it| format!("bb{it}")).collect();
        if let TerminatorKind::SwitchInt { targets: switch, .. } = &terminator.kind {
            let labels = switch.branches().map(|it| it.0.to_string()).chain(["otherwise".into()]);
            targets = labels.zip(targets).map(|(label, to)| format!("{label}: {to}")).collect();
        }
        Ok(match &targets[..] {
            [] => head,
            [target] if !target.contains(':') => format!("{head} -> {target}"),
            _ => format!("{head} -> [{}]", targets.join(", ")),
        })
    }
}

#[derive(Clone, Copy)]
struct Printer<'a> {
    analysis: &'a Analysis,
    body: &'a Body,
}

impl Printer<'_> {
    fn terminator_head(self, kind: &TerminatorKind) -> Text {
        Ok(match kind {
            TerminatorKind::Goto { .. } => "goto".into(),
            TerminatorKind::Return => "return".into(),
            TerminatorKind::Unreachable => "unreachable".into(),
            TerminatorKind::Yield { .. } => "yield".into(),
            TerminatorKind::SwitchInt { discr, .. } => {
                format!("switchInt({})", self.operand(discr)?)
            }
            TerminatorKind::Drop { place, .. } => format!("drop({})", self.place(place)?),
            TerminatorKind::Call { func, args, destination, .. } => {
                let (destination, func) = (self.place(destination)?, self.operand(func)?);
                format!("{destination} = {func}({})", self.operands(args)?)
            }
            TerminatorKind::Assert {
                cond, msg: AssertMessage::BoundsCheck { len, index }, ..
            } => {
                let message = "index out of bounds: the length is {} but the index is {}";
                let values = self.operands([len, index])?;
                format!("assert({}, {message:?}, {values})", self.operand(cond)?)
            }
            TerminatorKind::InlineAsm { inputs, outputs, .. } => {
                let inputs = inputs.iter().map(|it| Ok(format!("in {}", self.operand(it)?)));
                let outputs = outputs.iter().map(|it| Ok(format!("out {}", self.place(it)?)));
                format!("asm!({})", join(inputs.chain(outputs))?)
            }
            TerminatorKind::Other { description, .. } => description.to_string(),
        })
    }

    /// What the text of a terminator does not show: a resolved callee, or the saved locals.
    fn comment(self, kind: &TerminatorKind) -> Text {
        let Self { analysis, body } = self;
        let text = match kind {
            TerminatorKind::Yield { saved_locals, .. } => {
                format!("saves [{}]", join(saved_locals.iter().map(|it| Ok(format!("_{it}"))))?)
            }
            TerminatorKind::Call { func, .. } if self.names_trait_item(func)? => {
                match body.resolve_callee(analysis, func) {
                    Ok(Some(callee)) => {
                        let verb = match callee.kind {
                            InstanceKind::Virtual => "calls virtual",
                            InstanceKind::Shim => "calls shim",
                            _ => "calls",
                        };
                        format!("{verb} {}", callee.name(analysis)?)
                    }
                    Ok(None) | Err(Error::Eval(_)) => return Ok(String::new()),
                    Err(error) => return Err(error),
                }
            }
            _ => return Ok(String::new()),
        };
        Ok(format!(" // {text}"))
    }

    fn names_trait_item(self, func: &Operand) -> Result<bool, Error> {
        let db = self.analysis.context.db();
        let ty = self.analysis.owner.resolve(func.ty(self.analysis, self.body.locals())?.0)?;
        Ok(matches!(db[ty], ir::TyKind::FnDef(def, _) if db.trait_of(def).is_some()))
    }

    fn rvalue(self, rvalue: &Rvalue) -> Text {
        let prefixed = |prefix, place| Ok(format!("{prefix}{}", self.place(place)?));
        Ok(match rvalue {
            Rvalue::Use(operand) => self.operand(operand)?,
            Rvalue::Repeat(operand, length) => format!("[{}; {length}]", self.operand(operand)?),
            Rvalue::Ref(_, BorrowKind::Shared, place) => return prefixed("&", place),
            Rvalue::Ref(_, BorrowKind::Mut { .. }, place) => return prefixed("&mut ", place),
            Rvalue::AddressOf(RawPtrKind::Const, place) => return prefixed("&raw const ", place),
            Rvalue::AddressOf(RawPtrKind::Mut, place) => return prefixed("&raw mut ", place),
            Rvalue::Len(place) => format!("Len({})", self.place(place)?),
            Rvalue::Discriminant(place) => format!("discriminant({})", self.place(place)?),
            Rvalue::Cast(kind, operand, ty) => {
                format!("{} as {} ({kind:?})", self.operand(operand)?, self.ty(*ty)?)
            }
            Rvalue::BinaryOp(op, left, right) => {
                format!("{op:?}({})", self.operands([left, right])?)
            }
            Rvalue::UnaryOp(op, operand) => format!("{op:?}({})", self.operand(operand)?),
            Rvalue::Aggregate(kind, operands) => self.aggregate(kind, operands)?,
            Rvalue::Other(opaque) => opaque.to_string(),
        })
    }

    fn aggregate(self, kind: &AggregateKind, operands: &[Operand]) -> Text {
        let (analysis, list) = (self.analysis, self.operands(operands)?);
        let (adt, index, args, union_field) = match kind {
            AggregateKind::Array(_) => return Ok(format!("[{list}]")),
            AggregateKind::Tuple if operands.len() == 1 => return Ok(format!("({list},)")),
            AggregateKind::Tuple => return Ok(format!("({list})")),
            AggregateKind::FormatArguments => return Ok(format!("format_args!({list})")),
            AggregateKind::Closure(def, _) | AggregateKind::Coroutine(def, _) => {
                return Ok(format!("{}({list})", def.name(analysis)?));
            }
            AggregateKind::Adt(adt, index, args, field) => (adt, index, args, field),
        };
        let (db, def) = (analysis.context.db(), adt.def(analysis)?);
        let mut path = self.path(*adt, args)?;
        let Some(variant) = db[def].as_adt().and_then(|it| it.variants.get(*index)) else {
            return Ok(format!("{path}({list})"));
        };
        if variant.def != def {
            path = format!("{path}::{}", &db[variant.name]);
        }
        let fields = variant.fields.iter().skip(union_field.unwrap_or(0)).zip(operands);
        let fields =
            fields.map(|(it, value)| Ok(format!("{}: {}", &db[it.name], self.operand(value)?)));
        Ok(match variant.shape {
            ir::VariantShape::Unit => path,
            ir::VariantShape::Tuple => format!("{path}({list})"),
            _ => format!("{path} {{ {} }}", join(fields)?),
        })
    }

    fn operands<'a>(self, operands: impl IntoIterator<Item = &'a Operand>) -> Text {
        join(operands.into_iter().map(|operand| self.operand(operand)))
    }

    fn operand(self, operand: &Operand) -> Text {
        let MirConst { kind, ty } = match operand {
            Operand::Copy(place) => return Ok(format!("copy {}", self.place(place)?)),
            Operand::Move(place) => return Ok(format!("move {}", self.place(place)?)),
            Operand::Other(opaque, _) => return Ok(opaque.to_string()),
            Operand::Constant(constant) => &constant.const_,
        };
        let context = &self.analysis.context;
        if let ir::TyKind::FnDef(def, args) = context.db()[self.analysis.owner.resolve(ty.0)?] {
            return Ok(context.print_path(def, &context.db()[args], ir::PathStyle::Name));
        }
        let ty = self.ty(*ty)?;
        let value = match kind {
            ConstantKind::Ty(value @ (Const::Signed(_) | Const::Unsigned(_))) => {
                format!("{value}_{ty}")
            }
            ConstantKind::Ty(value) => value.to_string(),
            ConstantKind::Float(digits) => format!("{digits}{ty}"),
            ConstantKind::Str(text) => format!("{text:?}"),
            ConstantKind::Bytes(bytes) => format!("b\"{}\"", bytes.escape_ascii()),
            ConstantKind::ZeroSized => ty,
            ConstantKind::Unevaluated(it) => self.path(it.def, &it.args)?,
            ConstantKind::Static(item) => format!("{{{}: {ty}}}", item.name(self.analysis)?),
            ConstantKind::OffsetOf(ty, fields) => {
                format!("OffsetOf({}, {fields:?})", self.ty(*ty)?)
            }
            ConstantKind::TaskContext => "{task_context}".into(),
            ConstantKind::Other(opaque) => opaque.to_string(),
        };
        Ok(format!("const {value}"))
    }

    fn place(self, place: &Place) -> Text {
        let Self { analysis, body } = self;
        let mut text = format!("_{}", place.local);
        let mut base = Place::from(place.local).ty(analysis, body.locals())?;
        for element in &place.projection {
            let sign = |from_end| if from_end { "-" } else { "" };
            text = match *element {
                ProjectionElem::Deref => format!("(*{text})"),
                ProjectionElem::Field(index, ty) => format!("({text}.{index}: {})", self.ty(ty)?),
                ProjectionElem::Index(local) => format!("{text}[_{local}]"),
                ProjectionElem::ConstantIndex { offset, min_length, from_end } => {
                    format!("{text}[{}{offset} of {min_length}]", sign(from_end))
                }
                ProjectionElem::Subslice { from, to: 0, from_end: true } => {
                    format!("{text}[{from}:]")
                }
                ProjectionElem::Subslice { from, to, from_end } => {
                    format!("{text}[{from}{}{to}]", if from_end { ":-" } else { ".." })
                }
                ProjectionElem::Downcast(index) => {
                    let db = analysis.context.db();
                    let variant = db.variant_at(analysis.owner.resolve(base.0)?, index as u32);
                    format!("({text} as {})", variant.map_or("_", |variant| &db[variant.name]))
                }
                ProjectionElem::Other(ref opaque, _) => format!("({text} {opaque})"),
            };
            base = element.ty(analysis, base)?;
        }
        Ok(text)
    }

    /// The name of an ADT or a constant, followed by its arguments other than lifetimes.
    fn path(self, item: Item, args: &[GenericArg]) -> Text {
        let args = join(args.iter().filter_map(|arg| match arg {
            GenericArg::Lifetime(_) => None,
            GenericArg::Ty(ty) => Some(self.ty(*ty)),
            GenericArg::Const(value) => Some(Ok(value.to_string())),
        }))?;
        let name = item.name(self.analysis)?;
        Ok(if args.is_empty() { name.into() } else { format!("{name}::<{args}>") })
    }

    fn ty(self, ty: Ty) -> Text {
        let ty = self.analysis.owner.resolve(ty.0)?;
        Ok(self.analysis.context.print_with_paths(ty, ir::PathStyle::Name))
    }
}

fn join(parts: impl Iterator<Item = Text>) -> Text {
    Ok(parts.collect::<Result<Vec<_>, _>>()?.join(", "))
}
