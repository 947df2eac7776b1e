//! The parts of a declaration that an index does not store: attributes, documentation, parameter
//! names, and the type aliases that its types were written with.

use core_expand::{Call, Hygiene};
use core_ir::{BindingTarget, Db, DefId, Namespace, Symbol, ensure_sufficient_stack};
use core_syntax::cfg::Attrs;
use core_syntax::{
    L_FRAGMENT, Meta, Node, R_FRAGMENT, SimplePath, SyntaxKind, T, Token, ast, group_contents,
    print_tokens, strip_invisible_delimiters,
};

use crate::expand::CallExpander;
use crate::expander::{Expanders, MacroKind};
use crate::item_scope::{BindingKey, ImportId};
use crate::krate::NodePtr;
use crate::paths::LookupContext;
use crate::{
    CrateInput, DefKind, MAX_MACRO_DEPTH, Purpose, ResolvedCrate, Scope, read_source_file,
    resolve_crate,
};

/// An attribute, or an entry in the list of one.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Attribute {
    /// Empty for a literal in a list.
    pub path: String,
    pub arguments: Vec<Attribute>,
    /// The string of `path = "string"`, with macro calls expanded.
    pub value: Option<String>,
    /// The source text inside `#[..]`.
    pub text: String,
}

/// The type aliases in the syntax of a type.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct WrittenTy {
    pub alias: Option<DefId>,
    /// The directly nested types, in source order.
    pub components: Vec<WrittenTy>,
}

/// The syntax of an item, of one of its fields, or of one of its parameters.
#[derive(Clone, Copy)]
pub struct DeclarationSyntax<'a> {
    db: &'a Db,
    krate: &'a ResolvedCrate,
    /// The item, or the item that has the field or the parameter.
    owner: DefId,
    node: Node<'a>,
}

/// The `use` or `extern crate` item that binds a name.
#[derive(Clone, Copy)]
pub(crate) enum ImportSyntax {
    /// The `use` item of this import and of the following ones, up to the next entry.
    Use(ImportId, NodePtr),
    ExternCrate {
        module: DefId,
        name: Symbol,
        item: NodePtr,
    },
}

impl ResolvedCrate {
    /// `None` for a block, and for an opaque type.
    pub fn declaration<'a>(&'a self, db: &'a Db, def: DefId) -> Option<DeclarationSyntax<'a>> {
        let has_syntax = self.defs.get(def.index())?.kind != DefKind::Block;
        has_syntax.then(|| DeclarationSyntax { db, krate: self, owner: def, node: self.node(def) })
    }

    /// The same crate with its doc comments, which the lexer drops unless a macro can read them.
    /// `None` if the source has changed since it was loaded.
    pub fn with_doc_comments(&self, db: &Db) -> Option<&Self> {
        if self.input.keeps_doc_comments() {
            return Some(self);
        }
        let resolve = || {
            let input = CrateInput { purpose: Purpose::Document, ..self.input.clone() };
            let text = read_source_file(&input, &input.root).ok()?;
            let krate = resolve_crate(db, self.id, input, &text, Expanders::default());
            let is_same = krate.files == self.files
                && krate.defs.iter().map(|def| def.name).eq(self.defs.iter().map(|def| def.name));
            is_same.then(|| Box::new(krate))
        };
        self.documented.get_or_init(resolve).as_deref()
    }

    /// The attributes of the `use` or `extern crate` item that binds `name` in `module`. After those
    /// of a glob import come those of the import that it takes the name from.
    pub fn import_attributes(
        &self,
        db: &Db,
        mut module: DefId,
        name: Symbol,
        namespace: Namespace,
    ) -> Vec<Attribute> {
        let (mut attributes, mut visited) = (Vec::new(), Vec::new());
        while !visited.contains(&module)
            && let Some(scope) = self.item_scopes.get(&module)
            && let Some(entry) = scope.entries.get(&BindingKey::Named(name, namespace))
            && let Some(declaration) = entry.explicit.or(entry.glob)
        {
            visited.push(module);
            let item = self.import_syntax.iter().rev().find_map(|syntax| match *syntax {
                ImportSyntax::Use(first, item) => {
                    (first.0 <= declaration.import?.0).then_some(item)
                }
                ImportSyntax::ExternCrate { module: owner, name: bound, item } => {
                    let is_match = (owner, bound, Namespace::Type) == (module, name, namespace);
                    (is_match && declaration.import.is_none()).then_some(item)
                }
            });
            if let Some(node) = item.map(|item| item.to_node(&self.trees)) {
                let syntax = DeclarationSyntax { db, krate: self, owner: module, node };
                attributes.extend(syntax.attributes());
            }
            match declaration.import.and_then(|id| self.glob_sources.get(&id.0)) {
                Some(&source) => module = source,
                None => break,
            }
        }
        attributes
    }
}

impl<'a> DeclarationSyntax<'a> {
    /// The field at `index`, among those that `cfg` keeps.
    pub fn field(self, index: usize) -> Option<Self> {
        let fields = self.node.child::<ast::FieldList<'_>>()?.fields().map(ast::Field::node);
        self.select_enabled(fields).nth(index)
    }

    /// The parameters of a function, starting with `self`.
    pub fn parameters(self) -> Vec<Self> {
        let Some(function) = self.node.cast::<ast::Fn<'_>>() else { return Vec::new() };
        let others = function.params().filter(|it| !it.is_variadic()).map(ast::Param::node);
        let all = function.self_param().map(ast::SelfParam::node).into_iter().chain(others);
        self.select_enabled(all).collect()
    }

    /// The name of a parameter. `None` if its pattern is not a binding.
    pub fn parameter_name(self) -> Option<&'a str> {
        match self.node.cast::<ast::Param<'_>>().map(ast::Param::pat) {
            None => Some("self"),
            Some(Some(ast::Pat::Ident(binding))) => Some(&self.db[binding.name()?.symbol]),
            Some(_) => None,
        }
    }

    /// The outer and inner attributes, with `cfg_attr` expanded, without `cfg` and documentation.
    pub fn attributes(self) -> Vec<Attribute> {
        let lists = [Some(self.attrs()), self.file_attrs()];
        let metas = lists.iter().flatten().flat_map(Attrs::iter);
        metas.filter(|&meta| !self.is_documentation(meta)).map(|it| self.convert_meta(it)).collect()
    }

    /// The text of each doc comment and `#[doc = ".."]` attribute, outer then inner.
    pub fn doc_fragments(self) -> Vec<String> {
        let mut fragments = Vec::new();
        let attrs = self.attrs();
        if self.node.kind() == SyntaxKind::ITEM_LIST {
            self.collect_docs(self.node.tree().tokens(), &attrs, true, &mut fragments);
            return fragments;
        }
        self.collect_docs(self.node.tokens(), &attrs, false, &mut fragments);
        if let Some(list) = self.node.child::<ast::ItemList<'_>>() {
            self.collect_docs(
                group_contents(list.node().raw_tokens()),
                &attrs,
                true,
                &mut fragments,
            );
        } else if let Some(attrs) = self.file_attrs() {
            let file = self.krate.parsed_contents[&self.owner].to_node(&self.krate.trees);
            self.collect_docs(file.tree().tokens(), &attrs, true, &mut fragments);
        }
        fragments
    }

    /// The declared type, or the return type of a function.
    pub fn written_ty(self) -> WrittenTy {
        let function = self.node.cast::<ast::Fn<'_>>();
        self.convert_ty(function.map_or_else(|| self.node.child(), ast::Fn::return_type))
    }

    fn scope(self) -> Scope<'a> {
        self.krate.scope(self.db, self.owner)
    }

    fn attrs(self) -> Attrs<'a> {
        self.krate.input.cfg.attrs(self.node, &self.db.symbols)
    }

    fn file_attrs(self) -> Option<Attrs<'a>> {
        self.node.cast::<ast::Module<'_>>()?;
        self.krate.file_attrs(self.db, self.owner)
    }

    fn select_enabled(self, nodes: impl Iterator<Item = Node<'a>>) -> impl Iterator<Item = Self> {
        nodes.map(move |node| Self { node, ..self }).filter(|it| it.attrs().is_enabled())
    }

    fn is_documentation(self, meta: Meta<'_>) -> bool {
        meta.name().is_some_and(|name| &self.db[name] == "doc") && meta.value().is_some()
    }

    /// Collects the documentation in the inner or outer attributes at the start of `tokens`. The
    /// parser skips doc comments, so `attrs` has only the other attributes.
    fn collect_docs(
        self,
        mut tokens: &[Token],
        attrs: &Attrs<'_>,
        is_inner: bool,
        fragments: &mut Vec<String>,
    ) {
        let open_index = 1 + usize::from(is_inner);
        while let Some(pound) = tokens.first() {
            if matches!(pound.kind, L_FRAGMENT | R_FRAGMENT) {
                tokens = &tokens[1..];
                continue;
            }
            let open = tokens.get(open_index).filter(|it| it.kind == T!['[']);
            let Some(open) = open.filter(|_| pound.kind == T![#]) else { return };
            let (attribute, rest) = tokens.split_at(open_index + open.group_len());
            let comment = Meta::new(group_contents(&attribute[open_index..]));
            let comment = comment.filter(|_| pound.starts_doc_comment());
            let written = attrs.iter().filter(|&meta| {
                self.is_documentation(meta) && attribute.element_offset(&meta.tokens()[0]).is_some()
            });
            fragments.extend(comment.into_iter().chain(written).filter_map(|it| self.evaluate(it)));
            tokens = rest;
        }
    }

    fn convert_meta(self, meta: Meta<'_>) -> Attribute {
        let (db, path) = (self.db, meta.path());
        let segments = path.iter().flat_map(|path| &path.segments);
        Attribute {
            path: segments.map(|segment| &db[segment.symbol]).collect::<Vec<_>>().join("::"),
            arguments: ensure_sufficient_stack(|| {
                meta.list().map(|entry| self.convert_meta(entry)).collect()
            }),
            value: self.evaluate(meta),
            text: print_tokens(meta.tokens(), &db.symbols),
        }
    }

    /// The string of `path = VALUE`, where `VALUE` may be a macro call.
    fn evaluate(self, meta: Meta<'_>) -> Option<String> {
        let (scope, mut hygiene) = (self.scope(), Hygiene::for_body());
        let mut value = meta.value()?.to_vec();
        for _ in 0..MAX_MACRO_DEPTH {
            let tokens = strip_invisible_delimiters(&value);
            if let [literal] = tokens {
                return literal.string(&self.db.symbols).map(String::from);
            }
            let (path, rest) = tokens.split_at(SimplePath::prefix_len(tokens));
            let (path, group) = (SimplePath::new(path)?, rest.get(1..)?);
            group.first().filter(|open| rest[0].kind == T![!] && open.is_open())?;
            let lookup = &mut LookupContext::default();
            let def = scope.find_macro(&path, MacroKind::Function, lookup).ok()?;
            let call = Call::new(&path, group_contents(group), meta.span());
            value = CallExpander::new(scope, &mut hygiene, None).apply_macro(def, call).ok()?;
        }
        None
    }

    fn convert_ty(self, ty: Option<ast::Type<'a>>) -> WrittenTy {
        let convert = |ty| ensure_sufficient_stack(|| self.convert_ty(ty));
        let (mut alias, mut components) = (None, Vec::new());
        match ty {
            Some(ast::Type::Paren(it)) => return convert(it.ty()),
            Some(ast::Type::For(it)) => return convert(it.ty()),
            Some(ast::Type::FnPtr(it)) => {
                let params = it.params().filter(|it| !it.is_variadic()).map(ast::Param::node);
                components.extend(self.select_enabled(params).map(|it| convert(it.node.child())));
                components.push(convert(it.return_type()));
            }
            Some(ast::Type::Path(it)) if let Some(path) = it.path() => {
                alias = self.resolve_alias(path);
                if let Some(ast::PathArgs::Angle(list)) =
                    path.segments().last().and_then(ast::PathSegment::args)
                {
                    let types = list.args().filter_map(|arg| arg.node().cast::<ast::TypeArg<'_>>());
                    components.extend(types.map(|arg| convert(arg.ty())));
                }
            }
            Some(ty) => {
                let nested = ty.node().children().filter_map(Node::cast::<ast::Type<'_>>);
                components.extend(nested.map(|ty| convert(Some(ty))));
            }
            None => {}
        }
        WrittenTy { alias, components }
    }

    fn resolve_alias(self, path: ast::Path<'_>) -> Option<DefId> {
        let (db, scope) = (self.db, self.scope());
        let is_param =
            |name: Token| db.all_params_of(self.owner).any(|it| it.1.name == name.symbol);
        if path.anchor().is_some() || path.as_single_name().is_some_and(is_param) {
            return None;
        }
        let resolution = scope.resolve_path(path, Namespace::Type).ok()?;
        let BindingTarget::Def(def) = resolution.target else { return None };
        let is_whole_path = resolution.resolved_segment_count == path.segments().count();
        (is_whole_path && scope.kind(def) == Some(DefKind::TypeAlias)).then_some(def)
    }
}
