pub fn shares_tests(pair: (Option<u8>, bool)) -> u8 {
    match pair {
        (Some(1), _) => 1,
        (None, true) => 2,
        (Some(n), _) => n,
        (_, false) => 4,
    }
}

pub fn repeats_guard(pair: (i8, i8)) -> i8 {
    match pair {
        (-1, n) | (n, 0) if n > 3 => n,
        _ => 0,
    }
}

pub fn merges_alternatives(pair: (char, char)) -> bool {
    if let ('a' | 'b', 'c' | 'x'..='z') = pair { true } else { false }
}
