//! Tests of tokens, trees, `cfg` and macros, and the small expander that they share.

mod fast_paths;
mod fuzz;
mod macros;
mod parsing;

use core_expand::{
    Builtin, BuiltinContext, Call, DefinitionSite, ExpandError, Host, Hygiene, MacroRules,
};
use core_ir::{CrateId, FileId, LineColumn, Span, Symbol, Symbols};
use core_syntax::ast::{self, Item};
use core_syntax::cfg::CfgOptions;
use core_syntax::{
    DocComments, Edition, Entry, Node, SimplePath, SyntaxError, SyntaxTree, Token, lex,
    print_tokens,
};

const KRATE: CrateId = CrateId::from_index(3);
const FILE: FileId = FileId::new(KRATE, 0);
const START: Span = Span { file: FILE, start: 0, end: 0 };

/// The tree, and the errors of the lexer, the parser and the function bodies.
fn parse_text(
    text: &str,
    entry: Entry,
    edition: Edition,
    symbols: &Symbols,
) -> (SyntaxTree, Vec<SyntaxError>) {
    let lexed = lex(text, FILE, edition, DocComments::InMacroCalls, symbols);
    let tree = SyntaxTree::parse(lexed.tokens, entry, START, symbols);
    let mut errors = [&lexed.errors, tree.errors()].concat();
    for body in tree.root().descendants().filter_map(|node| node.cast::<ast::Fn<'_>>()?.body()) {
        errors.extend_from_slice(body.parse(symbols).errors());
    }
    (tree, errors)
}

fn strip_whitespace(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Renders an expression with brackets around each operation.
fn render_grouping(node: Node<'_>, symbols: &Symbols) -> String {
    let inner = |expr: Option<ast::Expr<'_>>| render_grouping(expr.unwrap().node(), symbols);
    match node.cast() {
        Some(ast::Expr::Binary(e)) => {
            format!("[{} {:?} {}]", inner(e.left()), e.operator(), inner(e.right()))
        }
        Some(ast::Expr::Field(e)) => {
            format!("[{}.{}]", inner(e.base()), &symbols[e.name().unwrap().symbol(symbols)])
        }
        Some(ast::Expr::Call(e)) => format!("[{}()]", inner(e.callee())),
        Some(ast::Expr::MethodCall(e)) => format!("[{}.method()]", inner(e.receiver())),
        _ => strip_whitespace(&print_tokens(node.tokens(), symbols)),
    }
}

/// Resolves macros by the last segment of their path.
struct Expander<'a> {
    context: BuiltinContext<'a>,
    macros: Vec<(Symbol, MacroRules)>,
    hygiene: Hygiene,
}

impl Expander<'_> {
    /// Defines the macros of `program`, and expands its last call until the output is no longer a
    /// single macro call.
    fn expand_program(
        program: &str,
        edition: Edition,
        symbols: &Symbols,
    ) -> Result<Vec<Token>, ExpandError> {
        let cfg = make_cfg_options(symbols);
        let context =
            BuiltinContext { krate: KRATE, cfg: &cfg, symbols, release: core_ir::Release::LATEST };
        let mut expander = Expander { context, macros: Vec::new(), hygiene: Hygiene::for_body() };
        let mut tokens = lex(program, FILE, edition, DocComments::InMacroCalls, symbols).tokens;
        for _ in 0..64 {
            let tree = SyntaxTree::parse(tokens.clone(), Entry::Statements, START, symbols);
            for item in tree.root().children().filter_map(Node::cast::<Item<'_>>) {
                let rules = match item {
                    Item::MacroRules(it) => {
                        MacroRules::from_rules(it, KRATE, it.attrs().count() > 0, symbols)?
                    }
                    Item::MacroDef(it) => MacroRules::from_def(it, KRATE, symbols)?,
                    _ => continue,
                };
                // Every test also exercises the serialization round trip.
                let (bytes, crates) = rules.encode(symbols);
                let decoded = MacroRules::decode(&bytes, &crates, symbols).unwrap();
                expander.macros.extend(item.name().map(|name| (name.symbol, decoded)));
            }
            let call = tree.root().child().and_then(ast::MacroExpr::call);
            let Some((call, path)) = call.and_then(|call| Some((call, call.simple_path()?))) else {
                break;
            };
            tokens = expander.expand_macro(&path, Call::new(&path, call.input(), call.span()))?;
        }
        Ok(tokens)
    }
}

impl Host for Expander<'_> {
    fn expand_macro(
        &mut self,
        path: &SimplePath,
        call: Call<'_>,
    ) -> Result<Vec<Token>, ExpandError> {
        let (name, symbols) = (path.segments.last().unwrap().symbol, self.context.symbols);
        let text = &symbols[name];
        if let Some(Builtin::Function(builtin)) = Builtin::from_name(text) {
            return builtin.expand(call, self.context, self);
        }
        let substitute = ["core", "alloc", "std"]
            .iter()
            .find_map(|krate| MacroRules::compile_substitute(krate, text, KRATE, symbols));
        let defined =
            self.macros.iter().rfind(|(defined, _)| *defined == name).map(|(_, rules)| rules);
        let rules = defined
            .or(substitute.as_ref())
            .ok_or_else(|| ExpandError::invalid("no such macro", call.span))?;
        rules.expand(call, DefinitionSite::OUTSIDE, &mut self.hygiene, symbols)
    }

    fn read_env_var(&mut self, name: &str) -> Option<String> {
        (name == "HOME").then(|| "/home".to_owned())
    }

    fn include_file(&mut self, path: &str, _: Span) -> Result<Vec<Token>, ExpandError> {
        Ok(lex(path, FILE, Edition::LATEST, DocComments::Keep, self.context.symbols).tokens)
    }

    fn read_file(&mut self, path: &str, _: Span) -> Result<Vec<u8>, ExpandError> {
        Ok(path.into())
    }

    fn find_location(&mut self, _: Span) -> (String, LineColumn) {
        ("lib.rs".to_owned(), LineColumn { line: 7, column: 9 })
    }

    fn module_path(&mut self) -> String {
        "krate".to_owned()
    }
}

fn make_cfg_options(symbols: &Symbols) -> CfgOptions {
    let mut cfg = CfgOptions::default();
    cfg.insert_line("unix", symbols);
    cfg.insert_line("feature=\"a\"", symbols);
    cfg
}
