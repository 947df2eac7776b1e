//! Reads what a type's attributes say about its layout.

use core_ir::{DefId, IntTy, Representation, Ty};

use crate::lowerer::Lowerer;
use core_resolve::CrateKind;
use core_resolve::ResolvedCrate;
use core_syntax::{Entry, LiteralValue, Meta, Node, T, ast};

impl Lowerer<'_> {
    pub(crate) fn representation(&mut self, krate: &ResolvedCrate, def: DefId) -> Representation {
        let db = self.db;
        let name = |meta: Meta<'_>| meta.name().map_or("", |name| &db[name]);
        let number = |meta: Meta<'_>| {
            let mut tokens = meta.arguments()?.iter();
            match tokens.find_map(|token| token.value(&db.symbols))? {
                LiteralValue::Int { value, .. } => Some(value),
                _ => None,
            }
        };
        let alignment = |meta| u32::try_from(number(meta)?).ok().filter(|it| it.is_power_of_two());
        let mut repr = Representation::default();
        let (mut first_valid, mut last_valid) = (None, None);
        for attr in krate.attrs(db, def).iter() {
            match name(attr) {
                "rustc_layout_scalar_valid_range_start" => first_valid = number(attr),
                "rustc_layout_scalar_valid_range_end" => last_valid = number(attr),
                "repr" => attr.list().for_each(|hint| match name(hint) {
                    "align" => repr.align = repr.align.max(alignment(hint)),
                    "packed" => repr.pack = alignment(hint).or(Some(1)),
                    "simd" => repr.is_simd = true,
                    _ => {}
                }),
                _ => {}
            }
        }
        if first_valid.or(last_valid).is_some() {
            // The layout truncates both to the size of the field.
            repr.niche_start = last_valid.map_or(0, |last: u128| last.wrapping_add(1));
            repr.niche_count = Some(first_valid.unwrap_or(0).wrapping_sub(repr.niche_start));
        }
        let list = krate.node(def).child::<ast::FieldList<'_>>();
        if krate.input.kind == CrateKind::Standard
            && let Some(ast::Type::Macro(ty)) = list.and_then(|it| it.fields().next()?.ty())
            && let Some(call) = ty.call()
            && let Ok(Some((start, count))) =
                self.with_expansion(call, Entry::Type, Self::find_niche)
        {
            (repr.niche_start, repr.niche_count) = (start, Some(count));
        }
        repr
    }

    /// The first value that `pattern_type!(u32 is 1..)` excludes, and the number of them.
    fn find_niche(&mut self, node: Node<'_>) -> Option<(u128, u128)> {
        let written = node.cast::<ast::PatternType<'_>>()?;
        let pat = match written.pat()? {
            ast::Pat::Paren(it) => it.pat()?,
            pat => pat,
        };
        if let ast::Pat::NotNull(_) = pat {
            return Some((0, 1));
        }
        let ty = self.lower_ty_opt(written.ty());
        let ranges: Vec<ast::Pat<'_>> = match pat {
            ast::Pat::Or(it) => it.alternatives().collect(),
            range => vec![range],
        };
        let values = self.int_range(if ty == Ty::CHAR { Ty::int(IntTy::U32) } else { ty })?;
        let mut bounds = Vec::new();
        for range in ranges {
            let ast::Pat::Range(range) = range else { return None };
            let first =
                range.start().map_or(Some(values.min()), |it| self.fold_endpoint(it, ty))?;
            let last = range.end().map_or(Some(values.max()), |it| self.fold_endpoint(it, ty))?;
            bounds.push((
                first,
                last.wrapping_sub((!range.is_inclusive() && range.end().is_some()).into()),
            ));
        }
        Representation::find_niche(&bounds, values.max().wrapping_sub(values.min()).count_ones())
    }

    /// The value of an endpoint of a range pattern of type `ty`.
    fn fold_endpoint(&mut self, pat: ast::Pat<'_>, ty: Ty) -> Option<u128> {
        let value = self.fold_const(pat.node().children().last()?, ty)?;
        Some(if pat.node().token(T![-]).is_some() { value.wrapping_neg() } else { value })
    }
}
