fn guard(option: Option<u8>) -> u8 {
    match option {
        Some(count) if count > 1 => count,
        _ => 0,
    }
}

fn early_exit(done: bool) {
    loop {
        let _text = String::new();
        if done {
            break;
        }
    }
}
