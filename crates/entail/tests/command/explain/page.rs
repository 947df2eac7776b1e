//! The HTML page, tested in headless Chromium.

use std::process::Command;

use serde_json::{Value, json};

use super::run_explain;
use crate::run_entail;

/// JavaScript helpers for the test scripts.
const HELPERS: &str = r#"
    const get = (id) => document.getElementById(id);
    const shown = (selector) => [...document.querySelectorAll(selector)].filter((it) => it.checkVisibility());
    const labels = (row = "") => shown(`${row} .label`).map((it) => it.textContent);
    const search = (text) => { get("search").value = text; get("search").dispatchEvent(new Event("input")); };
"#;

/// Runs `script` in `page`, and returns its result.
fn run_script(page: &str, script: &str) -> Value {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("page.html");
    let driver = format!(
        "<script>{HELPERS}
        const result = JSON.stringify((() => {{ {script} }})());
        document.documentElement.textContent = '@' + [...new TextEncoder().encode(result)] + '@';
        </script></body>"
    );
    std::fs::write(&path, page.replace("</body>", &driver)).unwrap();
    let output = Command::new("chromium")
        // Chromium's sandbox does not start as root, which is how containers run tests.
        .args(["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"])
        .args(["--no-first-run", "--dump-dom"])
        .arg(format!("--user-data-dir={}", directory.path().join("profile").display()))
        .arg(&path)
        .output()
        .expect("chromium is on PATH");
    let dom = String::from_utf8(output.stdout).unwrap();
    let bytes = dom.split('@').nth(1).unwrap_or_else(|| panic!("the script did not run: {dom}"));
    let bytes: Vec<u8> = bytes.split(',').map(|byte| byte.parse().expect(&dom)).collect();
    serde_json::from_slice(&bytes).unwrap()
}

fn has_chromium() -> bool {
    let is_found = Command::new("chromium").arg("--version").output().is_ok();
    let is_required = cfg!(target_os = "linux") && std::env::var_os("CI").is_some();
    assert!(is_found || !is_required, "chromium is not on PATH");
    if !is_found {
        eprintln!("skipped: chromium is not on PATH");
    }
    is_found
}

#[test]
fn the_page_supports_folding_bottom_up_view_and_search() {
    if !has_chromium() {
        return;
    }
    let page = run_explain(&["--format=html", "Page<Option<Token>>: Serialize + Marked"]).stdout;
    let script = r#"
        const opened = labels();
        const hover = shown(".label")[1].title;
        shown(".toggle")[0].click();
        const folded = labels();
        get("bottom-up").click();
        const bottomUp = labels();
        get("top-down").click();
        search("std::option");
        const found = [labels(".match"), get("count").value];
        const markup = [document.images.length, document.body.innerText.includes("<img src=x")];
        return { opened, hover, folded, bottomUp, found, markup };"#;
    let (page_goal, marked) = ("Page<Option<Token>>: Serialize", "Page<Option<Token>>: Marked");
    let (option, token) = ("Option<Token>: Serialize", "Token: Serialize");
    let expected = json!({
        "opened": [page_goal, option, token, marked],
        "hover": "std::option::Option<Token>: Serialize",
        "folded": [page_goal, marked],
        "bottomUp": [marked, token, option, page_goal],
        "found": [[page_goal, option, marked], "3 matches"],
        "markup": [0, true],
    });
    assert_eq!(run_script(&page, script), expected);
}

#[test]
fn a_cycle_unfolds_once_and_a_derivation_renders_as_a_page() {
    if !has_chromium() {
        return;
    }
    let script = r#"get("unfold").click(); return labels();"#;
    let cycle = run_explain(&["--format=html", "u8: Hen"]).stdout;
    assert_eq!(run_script(&cycle, script), json!(["u8: Hen", "u8: Egg", "u8: Hen"]));
    let derivation = run_entail(&["haskell", "tree", "--format=html", "not True"]).stdout;
    let labels = run_script(&derivation, script);
    assert_eq!((&labels[0], labels.as_array().unwrap().len()), (&json!("⊢ not True :: Bool"), 3));
}
