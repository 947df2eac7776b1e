//! A shop: derives, an error type, a pinned future and a database schema.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, diesel::Queryable)]
pub struct Customer {
    pub id: i64,
    pub email: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub customer: Arc<Customer>,
    pub lines: Vec<Line>,
    pub notes: serde_json::Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Line {
    Article { number: u32, quantity: u16 },
    Bundle(Vec<Line>),
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("article {0} is sold out")]
    SoldOut(u32),
    #[error(transparent)]
    Database(#[from] diesel::result::Error),
}

#[pin_project::pin_project]
pub struct Reservation<F> {
    #[pin]
    pub payment: F,
    #[pin]
    pub expiry: tokio::time::Sleep,
}

diesel::table! { customers (id) { id -> BigInt, email -> Text, } }
diesel::table! { orders (id) { id -> BigInt, customer_id -> BigInt, total -> Integer, } }
diesel::joinable!(orders -> customers (customer_id));
diesel::allow_tables_to_appear_in_same_query!(customers, orders);
