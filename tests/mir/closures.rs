fn capture_field(mut pair: (u8, u8)) {
    let mut reset = || pair.0 = 0;
    reset();
}
