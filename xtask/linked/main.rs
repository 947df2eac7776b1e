//! Two versions of the API in one program, over one core. `cargo xtask matrix` runs it.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (old, new) = (old_api::Analysis::std()?, new_api::Analysis::std()?);

    // The elements have the same type only if both APIs link the same core.
    let _ = [old_api::unstable::context(&old), new_api::unstable::context(&new)];

    for (goal, verdict) in [("Vec<u8>: Send", "yes"), ("Vec<std::rc::Rc<u8>>: Send", "no")] {
        assert_eq!(old.prove(old.parse_goal(goal)?)?.verdict.as_str(), verdict);
        assert_eq!(new.prove(new.parse_goal(goal)?)?.verdict.as_str(), verdict);
    }
    Ok(())
}
