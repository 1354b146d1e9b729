//! libFuzzer on the parser that `PARSER` names. `fuzz-parser` builds and starts it.

#![no_main]

use std::sync::LazyLock;
use std::{env, fs};

use hotshade_fuzz::{panics, parsers};

static CHOSEN: LazyLock<&parsers::Parser> = LazyLock::new(|| {
    let name = env::var("PARSER").unwrap_or_default();
    let mut all = parsers::ALL.iter();
    all.find(|parser| parser.name == name).unwrap_or_else(|| {
        let names = Vec::from_iter(parsers::ALL.iter().map(|parser| parser.name));
        eprintln!("the parsers are: {}", names.join(", "));
        std::process::exit(2)
    })
});

libfuzzer_sys::fuzz_target!(
    init: {
        panics::watch();
        for (number, seed) in (CHOSEN.seeds)().iter().enumerate() {
            fs::write(format!("corpus/seed-{number}"), seed).expect("the corpus can be written");
        }
    },
    |bytes: &[u8]| {
        (CHOSEN.run)(bytes);
    }
);
