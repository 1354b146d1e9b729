//! Another compiler behind the runtime, and what becomes of its cache.

use std::fs;
use std::sync::Mutex;

use hotshade::abi::{BindingKind, BindingLayout, PipelineLayout};
use hotshade::foreign::{Compiler, Foreign, Order};
use hotshade::{Budget, ErrorKind, Log, MissReason, Priority, Recorder, direct};

use crate::*;

/// What a [`Mock`] has been told, in order.
type Calls = Arc<Mutex<Vec<String>>>;

/// Its pipelines are their states as text, and its cache is those texts joined.
pub struct Mock {
    owner: [&'static str; 2],
    cache: Mutex<String>,
    calls: Calls,
}

impl Compiler for Mock {
    type State = String;
    type Pipeline = String;

    const FORMAT: &'static str = "mock";

    fn encode(state: &String) -> Vec<u8> {
        state.clone().into_bytes()
    }

    fn decode(_: &str, bytes: &[u8]) -> Result<String, String> {
        String::from_utf8(bytes.to_vec()).map_err(|error| error.to_string())
    }

    fn cache_owner(&self) -> Option<[String; 2]> {
        Some(self.owner.map(str::to_owned))
    }

    fn open_cache(&self, kept: Option<&[u8]>) {
        let kept = String::from_utf8_lossy(kept.unwrap_or_default());
        self.calls.lock().unwrap().push(format!("open {kept}"));
        *self.cache.lock().unwrap() = kept.into_owned();
    }

    fn export_cache(&self) -> Option<Vec<u8>> {
        Some(self.cache.lock().unwrap().clone().into_bytes())
    }

    fn create(&self, order: &Order<String>, modules: &[&naga::Module]) -> Result<String, String> {
        let state = order.state.clone();
        assert_eq!(modules.len(), 2);
        if state == "bad" {
            return Err("it is bad".to_owned());
        }
        self.calls.lock().unwrap().push(state.clone());
        let mut cache = self.cache.lock().unwrap();
        if !cache.contains(&state) {
            cache.push_str(&state);
        }
        Ok(state)
    }
}

pub fn mock(runtime: &Arc<Runtime>, owner: [&'static str; 2]) -> (Foreign<Mock>, Calls) {
    let (cache, calls) = (Mutex::default(), Calls::default());
    let compiler = Mock {
        owner,
        cache,
        calls: calls.clone(),
    };
    (Foreign::new(runtime.clone(), compiler), calls)
}

pub fn order(state: &str) -> Order<String> {
    Order::new(vec![Shader::wgsl(PAIR), Shader::wgsl("")], state.into())
}

pub const OWNER: [&str; 2] = ["card", "1.0"];

#[test]
fn orders_share_the_queue_with_requests() {
    let pool = one_thread();
    let release = stall(&pool);
    let runtime = Arc::new(in_memory().thread_pool(pool).build().unwrap());
    let (foreign, calls) = mock(&runtime, OWNER);
    let (other, other_calls) = mock(&runtime, OWNER);
    let request = |state, priority| {
        let mut order = order(state);
        order.priority = priority;
        foreign.request(order)
    };
    let handles =
        ["a", "b", "a", "raised", "cancelled"].map(|state| request(state, Priority::Background));
    let native = runtime.request(&numbered(1));
    let urgent = request("urgent", Priority::Urgent);
    let elsewhere = other.request(order("a"));
    handles[3].raise(Priority::Normal);
    handles[4].cancel();
    drop(release);
    runtime.flush();
    assert_eq!(
        *calls.lock().unwrap(),
        ["open ", "urgent", "raised", "a", "b"]
    );
    assert_eq!(*other_calls.lock().unwrap(), ["open ", "a"]);
    assert_eq!(
        [&handles[2], &urgent, &elsewhere].map(|h| h.wait().unwrap()),
        ["a", "urgent", "a"]
    );
    native.wait().unwrap();
    assert_eq!(
        request("b", Priority::Normal).origin(),
        Some(Origin::Memory)
    );
    let s = runtime.statistics();
    assert_eq!(
        [s.jobs, s.compiled, s.joined, s.cancelled, s.memory_hits],
        [9, 6, 1, 1, 1]
    );
}

#[test]
fn errors_name_the_order_or_its_shader_and_dropping_cancels() {
    let pool = one_thread();
    let runtime = Arc::new(in_memory().thread_pool(pool.clone()).build().unwrap());
    let (foreign, _) = mock(&runtime, OWNER);
    let mut bad = order("bad");
    bad.name = Some("sky".into());
    let error = foreign.request(bad.clone()).wait().unwrap_err();
    assert_eq!(
        (error.kind(), &*error.to_string()),
        (ErrorKind::Refused, "sky: it is bad")
    );
    bad.shaders[1] = Shader::wgsl("fn (").with_name("second.wgsl");
    let error = foreign.request(bad).wait().unwrap_err();
    assert!(
        error.to_string().starts_with("second.wgsl:1:4: "),
        "{error}"
    );

    let release = stall(&pool);
    let late = foreign.request(order("late"));
    drop((foreign, release));
    assert_eq!(late.wait().unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn a_damaged_or_foreign_cache_never_reaches_the_compiler() {
    const STATE: &str = "machine code";
    let folder = tempfile::tempdir().unwrap();
    let run = |owner| {
        let (foreign, calls) = mock(&Arc::new(on_disk(folder.path()).build().unwrap()), owner);
        let handle = foreign.request(order(STATE));
        handle.wait().unwrap();
        (calls.lock().unwrap().remove(0), handle.origin().unwrap())
    };
    let cold = |reason| ("open ".to_owned(), Origin::Compiled(reason));
    let warm = (format!("open {STATE}"), Origin::Disk);
    assert_eq!(run(OWNER), cold(MissReason::New));
    assert_eq!(run(OWNER), warm);

    let mut damaged = 0;
    for entry in fs::read_dir(folder.path()).unwrap() {
        let path = entry.unwrap().path();
        let mut bytes = fs::read(&path).unwrap_or_default();
        if let Some(at) = bytes
            .windows(STATE.len())
            .position(|part| part == STATE.as_bytes())
        {
            bytes[at] ^= 1;
            fs::write(path, bytes).unwrap();
            damaged += 1;
        }
    }
    assert_eq!(damaged, 1);
    assert_eq!(run(OWNER), cold(MissReason::Damaged));
    assert_eq!(run(["card", "2.0"]), cold(MissReason::CompilerChanged));
    assert_eq!(run(["other card", "1.0"]), cold(MissReason::New));
    assert_eq!(run(OWNER), warm);
}

#[test]
fn one_log_serves_both_kinds_of_warm_up() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let recording = in_memory().record(Recorder::open(log.path()).unwrap());
    let (foreign, _) = mock(&Arc::new(recording.build().unwrap()), OWNER);
    let mut of_module = order("module");
    of_module.shaders[0] = naga::Module::default().into();
    for order in [order("b"), of_module, order("a")] {
        foreign.request(order).wait().unwrap();
    }
    compile(foreign.runtime(), &numbered(1));
    foreign.runtime().flush();
    assert_eq!(foreign.runtime().statistics().unrecorded, 0);
    drop(foreign);

    let merged = tempfile::NamedTempFile::new().unwrap();
    Recorder::open(merged.path())
        .unwrap()
        .append(&Log::read(log.path()).unwrap())
        .unwrap();
    let read = || Log::read(merged.path()).unwrap();
    let runtime = Arc::new(in_memory().build().unwrap());
    let (foreign, calls) = mock(&runtime, ["another card", "1.0"]);
    let done = foreign.warm(read(), Budget::default()).wait();
    assert_eq!(
        (done.total, done.compiled, runtime.statistics().parses),
        (3, 3, 2)
    );
    assert_eq!(*calls.lock().unwrap(), ["open ", "b", "module", "a"]);
    assert_eq!(foreign.request(order("a")).origin(), Some(Origin::Memory));
    let done = runtime.warm(read(), TARGET, Budget::default()).wait();
    assert_eq!((done.total, done.compiled), (1, 1));
}

#[test]
fn the_compilers_cache_is_opened_before_the_first_order() {
    let (foreign, calls) = mock(&Arc::new(in_memory().build().unwrap()), OWNER);
    foreign.save();
    assert_eq!(*calls.lock().unwrap(), ["open "]);
}

#[test]
fn the_keeper_writes_a_bursts_code_and_records_unasked() {
    let (folder, log) = (
        tempfile::tempdir().unwrap(),
        tempfile::NamedTempFile::new().unwrap(),
    );
    let recording = on_disk(folder.path()).record(Recorder::open(log.path()).unwrap());
    let runtime = Arc::new(recording.build().unwrap());
    let (foreign, _) = mock(&runtime, OWNER);
    for number in 0..20 {
        let create = |_: &_| {
            runtime
                .compile_part(numbered(number))
                .map(|_| String::new())
        };
        foreign
            .make(order(&number.to_string()), create, |error| error)
            .unwrap();
    }
    while Log::read(log.path()).unwrap().len() < 20 {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    let bytes = fs::read(log.path()).unwrap();
    assert_eq!(memchr::memmem::find_iter(&bytes, PAIR).count(), 1);
    let other = on_disk(folder.path()).build().unwrap();
    assert!((0..20).all(|number| origin(&other, &numbered(number)) == Origin::Disk));
}

#[test]
fn a_part_does_not_wait_for_the_disk_and_is_not_lost() {
    let folder = tempfile::tempdir().unwrap();
    let open = || on_disk(folder.path()).build().unwrap();
    let is_stored = |number| origin(&open(), &numbered(number)) == Origin::Disk;
    let runtime = open();
    for number in [1, 2] {
        runtime.compile_part(numbered(number)).unwrap();
    }
    assert!(!is_stored(1));
    runtime.flush();
    assert!(is_stored(2));
    for number in 3..300 {
        runtime.compile_part(numbered(number)).unwrap();
    }
    assert!(is_stored(3));
    drop(runtime);
    assert!(is_stored(299));
}

#[test]
fn layouts_that_differ_only_for_another_stage_share_their_code() {
    let shader = naga::front::wgsl::parse_str(PAIR).unwrap().into();
    let request = |bindings| {
        let buffer = |at: u32| BindingLayout::new(at / 2, at % 2, BindingKind::StorageBuffer);
        let layout = PipelineLayout::new((0..bindings).map(buffer), 0).unwrap();
        Request::new(&shader, TARGET)
            .entry_point("first")
            .layout(layout)
    };
    assert_eq!(
        request(2).narrow_layout().key(),
        request(3).narrow_layout().key()
    );
    let code = |request| direct::compile(&request).unwrap().code_object().to_vec();
    assert!(code(request(3).narrow_layout()) == code(request(3)));
}
