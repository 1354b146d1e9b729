//! A panic in a job. This is a program of its own, since it sets the global `tracing` subscriber.

use hotshade::{ErrorKind, Request, Runtime, Shader, Target};
use parking_lot::Mutex;
use tracing::{Subscriber, span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

static FAULTY_STAGE: Mutex<&str> = Mutex::new("");

/// Panics inside the faulty stage, once, as that stage starts its span.
struct Saboteur;

impl<S: Subscriber> Layer<S> for Saboteur {
    fn on_new_span(&self, span: &span::Attributes<'_>, _: &span::Id, _: Context<'_, S>) {
        let mut faulty = FAULTY_STAGE.lock();
        if span.metadata().name() == *faulty {
            panic!("a fault in {}", std::mem::take(&mut *faulty));
        }
    }
}

#[test]
fn a_panic_in_any_stage_fails_that_request_alone() {
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Saboteur)).unwrap();
    let runtime = Runtime::builder().no_cache_directory().threads(1);
    let runtime = runtime.build().unwrap();
    let request = |name: &str, size: u32| {
        let text = format!("@compute @workgroup_size({size}) fn {name}() {{}}");
        Request::new(&Shader::wgsl(&text), Target::Gfx1100)
    };
    for stage in ["parse", "validate", "hash_module", "compile", "write_cache"] {
        *FAULTY_STAGE.lock() = stage;
        let name = format!("in_{stage}");
        let results = runtime.compile_batch(&[request(&name, 1), request(&name, 2)]);
        let [Err(error), Ok(_)] = &results[..] else {
            panic!("{results:?}");
        };
        assert_eq!(error.kind(), ErrorKind::Internal);
        assert!(error.message().ends_with(&format!("a fault in {stage}")));
        runtime.flush();
        runtime.request(&request(&name, 1)).wait().unwrap();
    }
}
