// Small stubs of diesel, serde, tokio and futures, and a program that misuses them.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

pub struct Once;
pub struct Never;
pub trait AppearsIn<Table> { type Count; }
#[diagnostic::on_unimplemented(
    message = "cannot select `{Self}` from `{Source}`",
    note = "join `{{its table}}` first"
)]
pub trait Selectable<Source> {}
impl<S, A: Selectable<S>, B: Selectable<S>> Selectable<S> for (A, B) {}
pub trait Query {}
pub struct Select<Source, Columns>(Source, Columns);
impl<S, C: Selectable<S>> Query for Select<S, C> {}

pub mod users { pub struct table; pub struct name; }
pub mod posts { pub struct table; pub struct title; }
impl AppearsIn<users::table> for users::table { type Count = Once; }
impl AppearsIn<posts::table> for users::table { type Count = Never; }
impl<S: AppearsIn<users::table, Count = Once>> Selectable<S> for users::name {}
impl<S: AppearsIn<posts::table, Count = Once>> Selectable<S> for posts::title {}

pub struct Text;
pub struct Integer;
pub struct Nullable<T>(T);
pub trait FromSql<Sql> {}
impl FromSql<Text> for String {}
impl FromSql<Integer> for i32 {}
impl<Sql, T: FromSql<Sql>> FromSql<Nullable<Sql>> for Option<T> {}
pub trait Queryable<Row> {}
pub struct Post;
impl<A, B> Queryable<(A, B)> for Post where i32: FromSql<A>, String: FromSql<B> {}

pub trait Expression { type Sql; }
pub trait AsExpression<Sql> {}
#[diagnostic::do_not_recommend]
impl<T: Expression> AsExpression<T::Sql> for T {}
impl Expression for users::name { type Sql = Text; }

pub trait Serialize {}
impl<T: Serialize> Serialize for Vec<T> {}
impl<T: Serialize> Serialize for Option<T> {}
pub struct Page<T>(Vec<T>);
impl<T: Serialize> Serialize for Page<T> {}
pub struct Token(u64);

pub trait Deserialize<'de> {}
pub trait DeserializeOwned {}
impl<T: for<'de> Deserialize<'de>> DeserializeOwned for T {}
pub struct Borrowed<'a>(&'a str);
impl<'de: 'a, 'a> Deserialize<'de> for Borrowed<'a> {}

pub struct Cache(HashMap<String, Rc<RefCell<u8>>>);
pub struct Session { id: u64, cache: Cache }
pub struct State { name: String, sessions: Mutex<Vec<Session>> }
pub struct Counter { hits: Cell<u32> }
pub type Shared<T> = Arc<T>;

pub trait Stream { type Item; }
pub trait TryStream {}
impl<S: Stream<Item = Result<T, E>>, T, E> TryStream for S {}
pub struct Numbers;
impl Stream for Numbers { type Item = u8; }

pub trait Spawn {}
impl<F: Future + Send + 'static> Spawn for F {}

pub trait Grow {}
impl<T> Grow for Page<T> where Page<Box<T>>: Grow {}
pub trait Hen {}
pub trait Egg {}
impl<T: Egg> Hen for T {}
impl<T: Hen> Egg for T {}

#[diagnostic::on_unimplemented(message = "</script><img src=x id=injected>\u{1b}[31m `{Self}`")]
pub trait Marked {}

pub struct Json<T>(T);
pub trait FromRequest {}
impl<T: DeserializeOwned> FromRequest for Json<T> {}
#[diagnostic::on_unimplemented(note = "a handler's arguments are extractors")]
pub trait Handler<Arguments> {}
#[diagnostic::do_not_recommend]
impl<F: FnOnce() -> R, R: Future> Handler<()> for F {}
#[diagnostic::do_not_recommend]
impl<F: FnOnce(A) -> R, R: Future, A: FromRequest> Handler<(A,)> for F {}
pub fn route<Arguments>(_: impl Handler<Arguments>) {}
pub async fn login(_: Json<Token>) {}
pub fn serve() { route(login) }
pub fn port() -> u16 { 80; }
