//! `entail explain` in text and JSON.

mod page;

use crate::{CommandOutput, create_command, run_entail};

fn run_explain(arguments: &[&str]) -> CommandOutput {
    let mut command = create_command(&[&["explain", "--file", "fixture.rs"], arguments].concat());
    CommandOutput::capture(
        command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/command/explain")),
    )
}

#[test]
fn the_first_line_has_the_root_cause() {
    let cases = [
        (
            "Select<users::table, (users::name, posts::title)>: Query",
            "no: cannot select `posts::title` from `users::table`: \
             `<users::table as AppearsIn<posts::table>>::Count` is `Never`, not `Once`",
        ),
        (
            "Post: Queryable<(Integer, Nullable<Text>)>",
            "no: `String` does not implement `FromSql<Nullable<Text>>`",
        ),
        (
            "users::name: AsExpression<Integer>",
            "no: `users::name` does not implement `AsExpression<Integer>`",
        ),
        (
            "Page<Vec<Option<Token>>>: Serialize",
            "no: `Token` does not implement `Serialize`, as `Option<Token>: Serialize` requires",
        ),
        (
            "Borrowed<'static>: DeserializeOwned",
            "no: `for<'x> Borrowed<'static>: Deserialize<'x>` holds for some lifetimes, but not for all",
        ),
        (
            "Shared<State>: Send",
            "no: `Rc<RefCell<u8>>` does not implement `Send`, in `State.sessions.cache.0` at fixture.rs:58",
        ),
        (
            "Shared<Counter>: Send",
            "no: `Cell<u32>` does not implement `Sync`, in `Counter.hits` at fixture.rs:61",
        ),
        ("Numbers: TryStream", "no: `<Numbers as Stream>::Item` is `u8`, not `Result<_, _>`"),
        ("for<'a> std::future::Ready<&'a u8>: Spawn", "no: `'a` may not outlive `'static`"),
        ("for<F: Future + 'static> Pin<Box<F>>: Spawn", "no: `F` does not implement `Send`"),
        (
            "std::task::Context<'static>: Send",
            "no: `Context<'static>` does not implement `Send`, as it holds `",
        ),
        ("u8: IntoIterator", "no: `u8` does not implement `IntoIterator`"),
        ("for<T> T: Eq", "no: `T` does not implement `Eq`"),
        (
            "Page<u8>: Grow",
            "overflow: `Page<u8>: Grow` needs `Page<Box<u8>>: Grow`, \
             which needs `Page<Box<Box<u8>>>: Grow`, and so on",
        ),
        ("u8: Hen", "overflow: `u8: Hen` needs itself, by way of `u8: Egg`"),
        (
            "u8: std::ops::Add<_>",
            "ambiguous: it depends on what `_` stands for: `u8: Add<_>` could hold in 2 ways",
        ),
        ("Vec<String>: Clone", "yes: it holds by `impl Clone for Vec<T, A>`"),
    ];
    for (goal, first_line) in cases {
        let CommandOutput { stdout, stderr, .. } = run_explain(&[goal]);
        assert!(stdout.starts_with(first_line), "{goal}\n{stdout}{stderr}");
        assert!(stdout.lines().count() <= 25, "{stdout}");
    }
}

#[test]
fn the_path_to_the_root_cause_skips_private_fields_of_other_crates() {
    let run = run_explain(&["Session: Send"]);
    let path: Vec<_> = run.stdout.lines().skip(1).take(4).map(str::trim).collect();
    let expected = [
        "`Session: Send`",
        "needs `Cache: Send`, for the field `Session.cache` (fixture.rs:59)",
        "needs `HashMap<String, Rc<RefCell<u8>>>: Send`, for the field `Cache.0` (fixture.rs:58)",
        "needs `Rc<RefCell<u8>>: Send`, for a part of the type",
    ];
    assert_eq!((run.status, &path[..]), (1, &expected[..]));
}

#[test]
fn root_causes_in_the_local_crate_come_first() {
    let text = run_explain(&["for<T> (f32, T, Token): Eq"]).stdout;
    let offset_of = |name: &str| text.find(&format!("`{name}` does not implement")).unwrap();
    assert!(offset_of("Token") < offset_of("T") && offset_of("T") < offset_of("f32"), "{text}");
    assert!(text.contains("derive `Eq` for `Token` (fixture.rs:50)"), "{text}");
}

#[test]
fn notes_and_near_misses_follow_the_root_cause() {
    let text = run_explain(&["String: FromSql<Integer>"]).stdout;
    assert_eq!(
        text.lines().nth(1),
        Some("  near miss: `impl FromSql<Text> for String` (fixture.rs:32)")
    );
    let text = run_explain(&["posts::title: Selectable<users::table>"]).stdout;
    assert!(text.contains("note: join `{its table}` first"), "{text}");
    assert!(!run_explain(&["u8: Marked"]).stdout.contains('\u{1b}'));
}

#[test]
fn an_unknown_verdict_names_the_unanalyzed_source() {
    let file = crate::write_temp_file("trait T {}\nstruct S;\nmissing!();");
    let run = run_entail(&["explain", "--file", file.to_str().unwrap(), "Vec<u8>: T"]);
    assert!(
        run.stdout.starts_with("unknown: ") && run.stdout.contains("missing"),
        "{}",
        run.stdout
    );
    assert!(run.stdout.contains(".rs:3)"), "{}", run.stdout);
    assert_eq!(run.status, 3);
}

#[test]
fn json_has_each_goal_once_with_its_impl() {
    let record =
        &run_explain(&["--format=json", "(Vec<Token>, Option<Token>): Clone"]).records()[0];
    let nodes = record["proof"]["nodes"].as_array().unwrap();
    assert_eq!(nodes.iter().filter(|node| node["goal"] == "Token: Clone").count(), 1);
    let vec = nodes.iter().find(|node| node["goal"] == "Vec<Token>: Clone").unwrap();
    assert_eq!(vec["full_goal"], "std::vec::Vec<Token>: std::clone::Clone");
    assert_eq!(vec["candidates"][0]["kind"], "impl");
    assert_eq!(vec["candidates"][0]["position"]["file"], "alloc/src/vec/mod.rs");
    let explanation: stable_api::explain::Explanation =
        serde_json::from_value(record.clone()).unwrap();
    assert!(explanation.proof.is_complete() && explanation.causes.len() == 1);
}

#[test]
fn a_long_proof_is_truncated_without_the_full_flag() {
    let goal = "HashMap<String, Vec<std::path::PathBuf>>: Send + Sync + Clone";
    let (brief, full) = (run_entail(&["explain", goal]), run_entail(&["explain", "--full", goal]));
    assert!(brief.stdout.lines().count() <= 25 && brief.stdout.ends_with("shows the rest\n"));
    assert!(full.stdout.lines().count() > 25 && full.stdout.contains(", as above"));
}

#[test]
fn an_invalid_goal_or_format_is_rejected() {
    let run = run_entail(&["explain", "Strng: Send"]);
    assert!(run.status == 2 && run.stderr.contains("Strng"));
    let run = run_entail(&["prove", "--format=html", "u8: Send"]);
    assert!(run.status == 2 && run.stderr.contains("only for `explain"));
}

#[test]
fn stats_go_to_standard_error() {
    let run = run_explain(&["--stats", "--format=json", "u8: Hen"]);
    let stats: stable_api::Stats = serde_json::from_str(&run.stderr).unwrap();
    assert!(stats.cycles > 0 && stats.computed > 0);
    assert!(run_entail(&["prove", "--stats", "String: Send"]).stderr.starts_with("overflows 0, "));
}

#[test]
fn a_handler_is_explained_by_the_impl_of_its_arity() {
    let root_cause = "`Token` does not implement `Deserialize`";
    for subject in ["login: Handler<_>", "fixture.rs:94:26", "fixture.rs:94:1"] {
        let run = run_explain(&[subject]);
        assert!(run.stdout.starts_with(&format!("no: {root_cause}")), "{subject}: {}", run.stdout);
        assert_eq!(run.status, 1);
    }
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/command/explain/fixture.rs");
    let errors = run_entail(&["check", fixture]).stderr;
    assert!(errors.contains(&format!("error[E0277]: {root_cause}")), "{errors}");
    assert!(errors.contains("note: a handler's arguments are extractors"), "{errors}");
    assert!(errors.contains("help: remove the `;`") && errors.contains("{ 80 }"), "{errors}");
}

#[test]
fn an_error_without_a_goal_is_explained_by_its_notes() {
    let run = run_explain(&["fixture.rs:95:18"]);
    assert!(
        run.stdout.starts_with("E0308: ") && run.stdout.contains("help: remove"),
        "{}",
        run.stdout
    );
    assert_eq!((run.status, run_explain(&["fixture.rs:1:1"]).status), (1, 2));
}
