#![no_main]

#[allow(dead_code, reason = "the other target uses the rest")]
#[path = "../../crates/radonfit-io/tests/damage/exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    exercise::table(bytes);
});
