//! The keywords and attributes of a definition that affect types.

use core_ir::{Db, DefId, IntTy, ItemFlags, LangItem, OnUnimplemented, Polarity};

use core_resolve::{DefKind, ResolvedCrate};
use core_syntax::cfg::Attrs;
use core_syntax::{Meta, Node, T, ast};

/// The flags, lang item and integer `repr` of a definition.
#[derive(Clone, Copy, Default)]
pub(crate) struct ItemAttrs {
    pub(crate) flags: ItemFlags,
    pub(crate) lang: Option<LangItem>,
    pub(crate) repr_int: Option<IntTy>,
    is_reservation: bool,
}

impl ItemAttrs {
    pub(crate) fn collect(
        db: &Db,
        krate: &ResolvedCrate,
        def: DefId,
        parent: Option<Self>,
    ) -> Self {
        let inherited = parent.unwrap_or_default().flags & ItemFlags::UNSTABLE;
        let mut item_attrs = Self { flags: inherited, ..Self::default() };
        if krate.def(def).kind == DefKind::Block {
            return item_attrs;
        }
        item_attrs.flags |= keyword_flags(krate.node(def));
        if krate.extern_block(def).is_some() {
            item_attrs.flags |= ItemFlags::FOREIGN;
            if krate.node(def).cast().is_some_and(|item: ast::Static<'_>| !item.is_safe()) {
                item_attrs.flags |= ItemFlags::UNSAFE;
            }
        }
        for attrs in [Some(krate.attrs(db, def)), krate.file_attrs(db, def)].iter().flatten() {
            attrs.iter().for_each(|attr| item_attrs.apply_attr(db, attr));
        }
        // In releases where the lang item of `PartialEq` is `partial_eq`, the lang item `eq` is
        // `Eq`.
        item_attrs
            .lang
            .take_if(|lang| *lang == LangItem::PartialEq && &db[krate.def(def).name] == "Eq");
        item_attrs
    }

    pub(crate) fn polarity(self, item: ast::Impl<'_>) -> Polarity {
        if item.is_negative() {
            Polarity::Negative
        } else if self.is_reservation {
            Polarity::Reservation
        } else {
            Polarity::Positive
        }
    }

    fn apply_attr(&mut self, db: &Db, attr: Meta<'_>) {
        let Some(name) = attr.name().map(|name| &db[name]) else {
            if is_diagnostic_attr(db, attr, "do_not_recommend") {
                self.flags |= ItemFlags::DO_NOT_RECOMMEND;
            }
            return;
        };
        let lang = || LangItem::from_name(&attr.string(&db.symbols)?);
        match name {
            "lang" if attr.string(&db.symbols).is_some_and(|name| name == "partial_eq") => {
                self.lang = Some(LangItem::PartialEq);
            }
            "lang" => self.lang = lang().or(self.lang),
            "rustc_diagnostic_item" => {
                let item = || LangItem::from_diagnostic_name(&attr.string(&db.symbols)?);
                self.lang = self.lang.or_else(item);
            }
            "stable" => self.flags -= ItemFlags::UNSTABLE,
            "rustc_reservation_impl" => self.is_reservation = true,
            "doc" | "repr" | "rustc_skip_during_method_dispatch" => {
                for word in attr.list().filter_map(Meta::name) {
                    self.flags |= attribute_argument_flag(name, &db[word]);
                    self.repr_int = self.repr_int.or(IntTy::from_name(&db[word]));
                }
            }
            _ => self.flags |= attribute_flag(name),
        }
    }
}

/// Parses `#[diagnostic::on_unimplemented]`, and the unconditional entries of
/// `#[rustc_on_unimplemented]`.
pub(crate) fn parse_on_unimplemented(db: &Db, attrs: &Attrs<'_>) -> OnUnimplemented {
    let is_internal =
        |attr: Meta<'_>| attr.name().is_some_and(|name| &db[name] == "rustc_on_unimplemented");
    let found = attrs
        .iter()
        .filter(|&attr| is_internal(attr) || is_diagnostic_attr(db, attr, "on_unimplemented"));
    let entries: Vec<_> = found.flat_map(Meta::list).collect();
    let texts = |key: &'static str| {
        let entries = entries.iter().filter(move |it| it.name().is_some_and(|it| &db[it] == key));
        entries.filter_map(|entry| entry.string(&db.symbols).map(Box::from))
    };
    OnUnimplemented {
        message: texts("message").next(),
        label: texts("label").next(),
        notes: texts("note").collect(),
    }
}

fn is_diagnostic_attr(db: &Db, attr: Meta<'_>, name: &str) -> bool {
    attr.path().is_some_and(|path| {
        path.segments.iter().map(|segment| &db[segment.symbol]).eq(["diagnostic", name])
    })
}

fn attribute_flag(name: &str) -> ItemFlags {
    match name {
        "default" => ItemFlags::DEFAULT,
        "marker" => ItemFlags::MARKER,
        "rustc_coinductive" => ItemFlags::COINDUCTIVE,
        "fundamental" => ItemFlags::FUNDAMENTAL,
        "rustc_paren_sugar" => ItemFlags::PAREN_SUGAR,
        "rustc_deny_explicit_impl" => ItemFlags::DENY_EXPLICIT_IMPL,
        "rustc_dyn_incompatible_trait" | "rustc_do_not_implement_via_object" => {
            ItemFlags::NOT_VIA_OBJECT
        }
        "non_exhaustive" => ItemFlags::NON_EXHAUSTIVE,
        "deprecated" => ItemFlags::DEPRECATED,
        "unstable" => ItemFlags::UNSTABLE,
        "rustc_builtin_derive" => ItemFlags::DERIVED,
        "target_feature" => ItemFlags::TARGET_FEATURE,
        "rustc_intrinsic" => ItemFlags::INTRINSIC,
        "rustc_promotable" => ItemFlags::PROMOTABLE,
        "rustc_deprecated_safe_2024" => ItemFlags::DEPRECATED_SAFE_2024,
        "thread_local" => ItemFlags::THREAD_LOCAL,
        _ => ItemFlags::empty(),
    }
}

/// The flag that `#[attribute(word)]` sets.
fn attribute_argument_flag(attribute: &str, word: &str) -> ItemFlags {
    match (attribute, word) {
        ("doc", "hidden") => ItemFlags::HIDDEN,
        ("repr", "packed") => ItemFlags::PACKED,
        ("repr", "transparent") => ItemFlags::TRANSPARENT,
        ("repr", "C") => ItemFlags::REPR_C,
        (_, "array") => ItemFlags::SKIP_ARRAY_DISPATCH,
        (_, "boxed_slice") => ItemFlags::SKIP_BOXED_SLICE_DISPATCH,
        _ => ItemFlags::empty(),
    }
}

fn keyword_flags(node: Node<'_>) -> ItemFlags {
    let flag_if = |condition: bool, flag| if condition { flag } else { ItemFlags::empty() };
    match node.cast() {
        Some(ast::Item::Fn(item)) => {
            flag_if(item.is_const(), ItemFlags::CONST)
                | flag_if(item.is_async(), ItemFlags::ASYNC)
                | flag_if(item.is_default(), ItemFlags::DEFAULT)
                | flag_if(item.body().is_some(), ItemFlags::HAS_BODY)
        }
        Some(ast::Item::Const(item)) => {
            flag_if(item.is_default(), ItemFlags::DEFAULT)
                | flag_if(node.token(T![=]).is_some(), ItemFlags::HAS_BODY)
        }
        Some(ast::Item::Impl(item)) => {
            flag_if(item.is_const(), ItemFlags::CONST)
                | flag_if(item.is_unsafe(), ItemFlags::UNSAFE)
                | flag_if(item.is_default(), ItemFlags::DEFAULT)
        }
        Some(ast::Item::Trait(item)) => {
            flag_if(item.is_const(), ItemFlags::CONST)
                | flag_if(item.is_unsafe(), ItemFlags::UNSAFE)
                | flag_if(item.is_auto(), ItemFlags::AUTO_TRAIT)
        }
        Some(ast::Item::TypeAlias(item)) => flag_if(item.is_default(), ItemFlags::DEFAULT),
        _ => {
            flag_if(node.cast().and_then(ast::Variant::discriminant).is_some(), ItemFlags::HAS_BODY)
        }
    }
}
