struct D;

impl Drop for D {
    fn drop(&mut self) {}
}

fn consume<T>(_value: T) {}

fn conditional_field(pair: (D, D), condition: bool) {
    if condition {
        consume(pair.0);
    }
}

fn excluded_variant(option: Option<D>) {
    if let Some(value) = option {
        consume(value);
    }
}

fn remaining_variant(result: Result<D, D>) {
    if let Ok(value) = result {
        consume(value);
    }
}

fn moved_contents(boxed: Box<(D, D)>) {
    consume(boxed.1);
}

fn moved_element(array: [D; 4]) {
    let [_, second, ..] = array;
}

fn replaced(mut value: D, reference: &mut D) {
    consume(value);
    value = D;
    *reference = D;
}
