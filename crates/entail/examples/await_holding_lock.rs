//! Reports each lock guard that a future holds across an `.await`, as clippy's lint of this name does.
//!
//! ```text
//! cargo run --example await_holding_lock -- Cargo.toml
//! ```

mod common;

use std::collections::BTreeMap;
use std::process::ExitCode;

use stable_api::mir::{Body, TerminatorKind};
use stable_api::{Analysis, Error, Ty, TyKind};

/// The guards are those of the standard library, and those that `parking_lot` takes from `lock_api`.
const GUARD_CRATES: [&str; 2] = ["std", "lock_api"];
const GUARD_NAMES: [&str; 3] = ["MutexGuard", "RwLockReadGuard", "RwLockWriteGuard"];

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let [_, root] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: await_holding_lock Cargo.toml|FILE.rs".into());
    };
    let warnings = find_held_guards(&common::load_analysis(root)?)?;
    warnings.iter().for_each(|warning| println!("{warning}"));
    Ok(ExitCode::from(u8::from(!warnings.is_empty())))
}

fn find_held_guards(analysis: &Analysis) -> Result<Vec<String>, Error> {
    let mut warnings = Vec::new();
    for owner in analysis.body_owners()? {
        for closure in owner.closures(analysis)? {
            if let Some(body) = closure.body(analysis)? {
                warnings.extend(check_body(analysis, &body)?);
            }
        }
    }
    Ok(warnings)
}

fn check_body(analysis: &Analysis, body: &Body) -> Result<Vec<String>, Error> {
    // For each guard, the first `.await` that saves it.
    let mut guards = BTreeMap::new();
    for terminator in body.blocks.iter().map(|block| &block.terminator) {
        let TerminatorKind::Yield { saved_locals, .. } = &terminator.kind else { continue };
        for &local in saved_locals {
            if is_guard(analysis, body.locals()[local].ty)? {
                guards.entry(local).or_insert(terminator.source_info.span);
            }
        }
    }
    let describe = |(local, suspension): (usize, stable_api::mir::Span)| {
        let position = body.locals()[local].span.start(analysis)?;
        let name =
            body.local_name(local).map_or("a temporary guard".into(), |it| format!("`{it}`"));
        let line = suspension.end(analysis)?.line;
        Ok(format!("{position}: {name} is held across the `.await` on line {line}"))
    };
    guards.into_iter().map(describe).collect()
}

fn is_guard(analysis: &Analysis, ty: Ty) -> Result<bool, Error> {
    let TyKind::Adt { item, .. } = ty.kind(analysis)? else { return Ok(false) };
    Ok(GUARD_NAMES.contains(&item.name(analysis)?)
        && GUARD_CRATES.contains(&item.krate(analysis)?.name(analysis)?))
}

/// Clippy reports these four guards for this source.
#[test]
fn reports_the_guards_that_clippy_reports() {
    let source = "use std::sync::{Mutex, RwLock};
async fn pause() -> u8 { 0 }
macro_rules! join { ($($future:expr),*) => { ($($future.await),*) } }
pub async fn variable(lock: &RwLock<u8>) { let guard = lock.read().unwrap(); pause().await; }
pub async fn temporary(lock: &Mutex<Vec<u8>>) { lock.lock().unwrap().push(pause().await); }
pub async fn ended_temporary(lock: &Mutex<u8>) { *lock.lock().unwrap() += 1; pause().await; }
pub async fn scoped(lock: &Mutex<u8>) { { let _guard = lock.lock().unwrap(); } pause().await; }
pub async fn dropped(lock: &Mutex<u8>) { let guard = lock.lock().unwrap(); drop(guard); pause().await; }
pub async fn used_and_dropped(lock: &Mutex<u8>) {
    let mut guard = lock.lock().unwrap(); *guard += 1; drop(guard); pause().await;
}
pub async fn joined(lock: &Mutex<u8>) {
    join!(async { let _guard = lock.lock().unwrap(); pause().await }, pause());
}";
    let analysis = Analysis::builder().source("lib.rs", source).load().unwrap();
    assert_eq!(
        find_held_guards(&analysis).unwrap(),
        [
            "lib.rs:4:48: `guard` is held across the `.await` on line 4",
            "lib.rs:5:49: a temporary guard is held across the `.await` on line 5",
            "lib.rs:10:13: `guard` is held across the `.await` on line 10",
            "lib.rs:13:23: `_guard` is held across the `.await` on line 13",
        ]
    );
}
