static LIMIT: u8 = 9;

fn index(rows: &[(u8, u8)], row: usize) -> u8 {
    rows[row].1 + LIMIT
}

fn replace(target: &mut Box<String>, text: String) {
    **target = text;
}
