//! The macros that the tests run. They compile this file with rustc.

#![cfg_attr(unstable, feature(proc_macro_span, proc_macro_tracked_env, proc_macro_tracked_path))]

extern crate proc_macro;

use std::sync::atomic::{AtomicU32, Ordering};

use proc_macro::{Group, Ident, Literal, Span, TokenStream, TokenTree};

#[proc_macro]
pub fn echo(input: TokenStream) -> TokenStream {
    input
}

/// Recreates every group, as `syn` and `quote` do.
#[proc_macro]
pub fn rebuild(input: TokenStream) -> TokenStream {
    let rebuild_tree = |tree| match tree {
        TokenTree::Group(old) => {
            let mut new = Group::new(old.delimiter(), rebuild(old.stream()));
            new.set_span(old.span());
            new.into()
        }
        leaf => leaf,
    };
    input.into_iter().map(rebuild_tree).collect()
}

#[proc_macro]
pub fn reparse(input: TokenStream) -> TokenStream {
    input.to_string().parse().unwrap()
}

#[proc_macro]
pub fn sites(input: TokenStream) -> TokenStream {
    let given = input.into_iter().next().unwrap().span();
    let spans = [Span::call_site(), Span::mixed_site(), given, Span::mixed_site().located_at(given)];
    spans.into_iter().map(|span| TokenTree::from(Ident::new("async", span))).collect()
}

#[proc_macro]
pub fn literals(_: TokenStream) -> TokenStream {
    let made = [
        Literal::i32_suffixed(-7),
        Literal::f64_unsuffixed(1.5),
        Literal::string("a\"é\n"),
        Literal::character('\''),
        Literal::byte_string(b"\0x"),
    ];
    made.into_iter().map(TokenTree::from).collect()
}

#[proc_macro]
pub fn environment(_: TokenStream) -> TokenStream {
    let (variable, file) = (std::env::var("GREETING"), std::fs::read_to_string("name.txt"));
    format!("{} {}", variable.unwrap(), file.unwrap()).parse().unwrap()
}

#[proc_macro]
pub fn count(_: TokenStream) -> TokenStream {
    static CALLS: AtomicU32 = AtomicU32::new(1);
    CALLS.fetch_add(1, Ordering::Relaxed).to_string().parse().unwrap()
}

#[proc_macro]
pub fn prints(input: TokenStream) -> TokenStream {
    print!("{{\"a line\": 1}}\nand\0 half a \x01line");
    std::io::Write::flush(&mut std::io::stdout()).unwrap();
    input
}

#[proc_macro]
pub fn panics(_: TokenStream) -> TokenStream {
    panic!("no good")
}

#[proc_macro]
pub fn exits(_: TokenStream) -> TokenStream {
    std::process::exit(7)
}

#[proc_macro]
pub fn hangs(_: TokenStream) -> TokenStream {
    loop {
        std::thread::park();
    }
}

#[proc_macro_attribute]
pub fn both(arguments: TokenStream, item: TokenStream) -> TokenStream {
    arguments.into_iter().chain(item).collect()
}

/// Describes the join of two tokens, and of the call site if it is in the same file.
#[cfg(unstable)]
#[proc_macro]
pub fn joined(input: TokenStream) -> TokenStream {
    let spans: Vec<Span> = input.into_iter().map(|token| token.span()).collect();
    let Some(span) = spans[0].join(spans[1]) else { return "different_files".parse().unwrap() };
    let span = span.join(Span::call_site()).unwrap_or(span);
    let (range, text) = (span.byte_range(), span.source_text().unwrap());
    format!("{} {} {text:?}", range.start, range.end).parse().unwrap()
}

#[cfg(unstable)]
#[proc_macro]
pub fn tracks(_: TokenStream) -> TokenStream {
    proc_macro::tracked::path("schema.sql");
    _ = proc_macro::tracked::env_var("DATABASE_URL");
    TokenStream::new()
}
