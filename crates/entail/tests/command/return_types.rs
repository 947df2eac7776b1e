//! Goals about the return types of functions.

use crate::{CommandOutput, run_entail, write_temp_file};

const PROGRAM: &str = "
use std::{fmt::Debug, rc::Rc};
async fn tick() {}
async fn counted() {
    let count = Rc::new(1);
    tick().await;
}
async fn lend(_: &u8) {}
async fn keep<T: Debug>(_: T) {}
async fn keep_sendable<T: Send>(_: T, _: impl Send) {}
fn text() -> String { String::new() }
struct Pool<T>(T);
impl<T> Pool<T> { async fn get(&self) {} }
impl Pool<u8> { fn size() -> u8 { 0 } }
impl Pool<i8> { fn size() -> i8 { 0 } }
trait Service { async fn call(&self); fn name(&self) -> impl Send {} }
trait Layer: Service {}
impl Service for Pool<u8> { async fn call(&self) {} }
enum Event { Stop }
impl Event { async fn wait(self) {} }
";

fn run_with_program(arguments: &[&str]) -> CommandOutput {
    let file = write_temp_file(PROGRAM);
    run_entail(&[arguments, &["--file", file.to_str().unwrap()]].concat())
}

#[test]
fn return_types_of_functions_and_methods_resolve() {
    let lines = "
        yes tick(..): Send + Future<Output = ()> + 'static
        no tick(..): Unpin
        no counted(..): Send
        no Box<counted(..)>: Send
        yes lend(..): Send
        no lend(..): 'static
        yes text(..): Clone
        no keep(..): Send
        yes keep::<u8>(..): Send
        no keep::<Rc<u8>>(..): Send
        yes for<T: Debug + Send> keep::<T>(..): Send
        no for<T: Send> (keep(..), T): Send
        yes keep_sendable(..): Send
        no Pool::get(..): Send
        yes Pool::<u8>::get(..): Send
        yes <Pool<u8>>::get(..): Send
        yes Pool::<i8>::size(..): std::ops::Neg
        yes Pool::call(..): Send
        yes <Pool<u8> as Service>::call(..): Send
        no Service::call(..): Send
        yes Service::name(..): Send
        yes for<L: Layer> L::name(..): Send
        no for<L: Layer> L::call(..): Send
        yes Event::wait(..): Send
        yes std::backtrace::Backtrace: Unpin
        error keep::<fn() -> u8, u8>(..): Send
        error keep::<Event>(..): Send
        error Pool::size(..): Send
        error Pool::missing(..): Send
        error missing(..): Send
        error Event::Stop(..): Send
        error (..): Send
        error u8: Send where tick(..): Send";
    let lines = lines.lines().filter_map(|line| line.trim().split_once(' '));
    let (verdicts, goals): (Vec<_>, Vec<_>) = lines.unzip();
    let run = run_with_program(&[&["prove", "--format=json"], &goals[..]].concat());
    assert_eq!(run.verdicts(), verdicts, "{}", run.stdout);
}

#[test]
fn an_explanation_points_at_the_value_and_the_await() {
    let run = run_with_program(&["explain", "counted(..): Send"]);
    let line_with = |text| run.stdout.lines().find(|line| line.contains(text)).unwrap_or_default();
    assert!(line_with("for `count`, held across").contains(".rs:5"), "{}", run.stdout);
    assert!(line_with("`count` is held across this `.await`").contains(".rs:6"), "{}", run.stdout);
}
