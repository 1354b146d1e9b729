//! Handles, priorities, sharing, tiers and the pool.

use std::pin::Pin;
use std::sync::Mutex;
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use hotshade::{ErrorKind, Handle, MissReason, Priority, Tier, direct};

use crate::*;

/// Collects the order in which handles become ready.
#[derive(Default)]
struct Finishes(Arc<Mutex<Vec<u32>>>);

impl Finishes {
    fn watch(&self, number: u32, mut handle: &Handle) {
        struct Note(u32, Arc<Mutex<Vec<u32>>>);
        impl Wake for Note {
            fn wake(self: Arc<Self>) {
                self.1.lock().unwrap().push(self.0);
            }
        }
        let waker = Waker::from(Arc::new(Note(number, self.0.clone())));
        let polled = Future::poll(Pin::new(&mut handle), &mut Context::from_waker(&waker));
        assert!(polled.is_pending());
    }

    fn order(&self) -> Vec<u32> {
        self.0.lock().unwrap().clone()
    }
}

/// A runtime whose only thread does nothing until the sender is dropped.
fn stalled() -> (Runtime, mpsc::Sender<()>) {
    let pool = one_thread();
    let release = stall(&pool);
    (in_memory().thread_pool(pool).build().unwrap(), release)
}

#[test]
fn a_handle_can_be_polled_waited_for_and_awaited() {
    let (runtime, release) = stalled();
    let handle = runtime.request(&numbered(1));
    assert!(handle.poll().is_none() && !handle.is_final());
    assert!(handle.wait_timeout(Duration::from_millis(2)).is_none());
    assert_eq!(runtime.statistics().progress(), 0.0);
    drop(release);
    let awaited = pollster::block_on(&handle).unwrap();
    assert_same(
        &awaited,
        &handle.wait_timeout(Duration::MAX).unwrap().unwrap(),
    );
    assert_same(&awaited, &runtime.get(&numbered(1).key()).unwrap());
    assert!(handle.is_final() && runtime.get(&numbered(2).key()).is_none());
    let statistics = runtime.statistics();
    assert_eq!(statistics.progress(), 1.0);
    assert!(statistics.latency.p50 > Duration::ZERO);
}

#[test]
fn a_batch_keeps_its_order_and_survives_a_failure() {
    let mut requests = Vec::from_iter((0..40).map(numbered));
    requests[7] = Request::new(&Shader::wgsl("fn ("), TARGET);
    let results = in_memory().build().unwrap().compile_batch(&requests);
    for (index, (request, result)) in requests.iter().zip(results).enumerate() {
        match index {
            7 => assert_eq!(result.unwrap_err().kind(), ErrorKind::Parse),
            _ => assert_same(&result.unwrap(), &direct::compile(request).unwrap()),
        }
    }
}

#[test]
fn a_raised_request_overtakes_ten_thousand() {
    let (runtime, release) = stalled();
    let request = |number, priority| runtime.request(&numbered(number).priority(priority));
    let handles = Vec::from_iter((0..10_000).map(|number| request(number, Priority::Background)));
    let finishes = Finishes::default();
    finishes.watch(10_000, &request(10_000, Priority::Normal));
    for number in [0, 1, 5000, 9999] {
        finishes.watch(number, &handles[number as usize]);
    }
    handles[9999].raise(Priority::Urgent);
    handles[9999].raise(Priority::Background);
    // Asking again raises too.
    request(5000, Priority::Normal);
    drop(release);
    handles[2].wait().unwrap();
    assert_eq!(finishes.order(), [9999, 10_000, 5000, 0, 1]);
}

#[test]
fn equal_requests_compile_once_and_a_module_is_parsed_once() {
    let (runtime, release) = stalled();
    let request = |entry| Request::new(&Shader::wgsl(PAIR), TARGET).entry_point(entry);
    let entries = ["first", "second", "first", "first", "second"];
    let handles = entries.map(|entry| runtime.request(&request(entry)));
    drop(release);
    assert_same(&handles[1].wait().unwrap(), &handles[4].wait().unwrap());
    let done = runtime.statistics();
    assert_eq!(
        (done.jobs, done.compiled, done.joined, done.parses),
        (5, 2, 3, 1)
    );
}

#[test]
fn racing_threads_compile_once_even_from_different_spellings() {
    let runtime = in_memory().threads(4).build().unwrap();
    let spelling = |spaces| Shader::wgsl(&format!("{:spaces$}{PAIR}", ""));
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let (runtime, shader) = (&runtime, spelling(thread / 2));
            let request = Request::new(&shader, TARGET).entry_point("second");
            scope.spawn(move || {
                for factor in 0..50 {
                    compile(
                        runtime,
                        &request.clone().override_value("factor", factor.into()),
                    );
                }
            });
        }
    });
    assert_eq!(runtime.statistics().compiled, 50);
}

#[test]
fn cancelling_spares_a_job_that_another_request_wants() {
    let (runtime, release) = stalled();
    let [alone, shared, keeper] = [1, 2, 2].map(|number| runtime.request(&numbered(number)));
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| shared.wait());
        for handle in [&alone, &shared, &shared] {
            handle.cancel();
        }
        assert_eq!(
            waiter.join().unwrap().unwrap_err().kind(),
            ErrorKind::Cancelled
        );
    });
    drop(release);
    keeper.wait().unwrap();
    keeper.cancel();
    assert!(keeper.wait().is_ok() && shared.wait().is_err() && alone.wait().is_err());
    let done = runtime.statistics();
    assert_eq!((done.compiled, done.cancelled, done.pending), (1, 1, 0));
    assert_eq!(
        origin(&runtime, &numbered(1)),
        Origin::Compiled(MissReason::New)
    );
}

#[test]
fn dropping_the_runtime_cancels_what_is_queued() {
    let (runtime, _release) = stalled();
    let handle = runtime.request(&numbered(1));
    drop(runtime);
    assert_eq!(handle.wait().unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn waiting_inside_a_pool_of_one_thread_does_not_deadlock() {
    let pool = one_thread();
    let runtime = in_memory().thread_pool(pool.clone()).build().unwrap();
    pool.install(|| {
        compile(&runtime, &numbered(1));
        pollster::block_on(runtime.request(&numbered(2))).unwrap();
        runtime.request(&numbered(3).tiered()).wait_final().unwrap();
        runtime.request(&numbered(4));
        runtime.flush();
        assert_eq!(runtime.statistics().compiled, 4);
        drop(runtime);
    });
}

#[test]
fn a_long_queue_does_not_starve_the_pools_other_work() {
    let pool = one_thread();
    let release = stall(&pool);
    let runtime = Arc::new(in_memory().thread_pool(pool.clone()).build().unwrap());
    (0..100).for_each(|number| drop(runtime.request(&numbered(number))));
    let (send, compiled_before) = mpsc::channel();
    let observer = runtime.clone();
    pool.spawn(move || send.send(observer.statistics().compiled).unwrap());
    drop(release);
    assert_eq!(compiled_before.recv().unwrap(), 1);
}

#[test]
fn a_tiered_request_swaps_and_starts_optimized_the_next_time() {
    let folder = tempfile::tempdir().unwrap();
    let (pool, request) = (one_thread(), numbered(1).tiered());
    let runtime = on_disk(folder.path())
        .thread_pool(pool.clone())
        .build()
        .unwrap();
    // The pool's only thread is here, so nothing runs unless it is waited for.
    pool.install(|| {
        let handle = runtime.request(&request);
        assert_eq!(
            (handle.wait().unwrap().tier(), handle.is_final()),
            (Tier::Fast, false)
        );
        runtime.flush();
        assert!(handle.is_final());
        assert_same(
            &handle.poll().unwrap().unwrap(),
            &direct::compile(&numbered(1)).unwrap(),
        );
    });
    assert_eq!(runtime.statistics().misses(MissReason::New), 2);
    drop(runtime);

    let runtime = on_disk(folder.path())
        .thread_pool(pool.clone())
        .build()
        .unwrap();
    let first = pool.install(|| compile(&runtime, &request));
    assert_eq!(
        (first.tier(), first.origin()),
        (Tier::Optimized, Origin::Disk)
    );
    assert_eq!(
        compile(&runtime, &numbered(1).tier(Tier::Fast)).tier(),
        Tier::Fast
    );
}

/// With the runners of many runtimes waiting, each one that yields is handed another.
#[test]
fn runners_do_not_nest_without_bound() {
    let pool = one_thread();
    let runtimes = [(); 200].map(|()| in_memory().thread_pool(pool.clone()).build().unwrap());
    let release = stall(&pool);
    let (depths, seen) = mpsc::channel();
    let mut handles = Vec::new();
    for runtime in &runtimes {
        let mut handle = runtime.request(&numbered(1));
        let waker = std::task::Waker::from(Arc::new(StackDepth(depths.clone())));
        let mut context = std::task::Context::from_waker(&waker);
        assert!(Future::poll(std::pin::Pin::new(&mut handle), &mut context).is_pending());
        handles.push(handle);
    }
    drop(release);
    let levels = std::collections::HashSet::<usize>::from_iter(seen.iter().take(200));
    assert!(levels.len() < 20, "{} levels", levels.len());
}

/// Reports where on its thread's stack it is woken.
struct StackDepth(mpsc::Sender<usize>);

impl std::task::Wake for StackDepth {
    fn wake(self: Arc<Self>) {
        let local = 0u8;
        _ = self.0.send(std::hint::black_box(&raw const local).addr());
    }
}

#[test]
fn a_vertex_shader_is_linked_without_waiting_for_its_fragment_shader() {
    let shader = Shader::wgsl(
        "override uses_b = false;
         struct Out { @builtin(position) at: vec4f, @location(0) a: vec4f, @location(1) b: vec4f }
         @vertex fn v(@location(0) at: vec4f) -> Out { return Out(at, sin(at), cos(at)); }
         @fragment fn f(in: Out) -> @location(0) vec4f { if uses_b { return in.b; } return in.a; }",
    );
    let stage = |name| Request::new(&shader, TARGET).entry_point(name);
    let log = tempfile::NamedTempFile::new().unwrap();
    let recorder = hotshade::Recorder::open(log.path()).unwrap();
    let runtime = in_memory().record(recorder).build().unwrap();
    let mut linked = Vec::new();
    for uses_b in [0.0, 1.0] {
        let fragment = stage("f").override_value("uses_b", uses_b);
        let vertex = stage("v").linked_to_request(&fragment);
        let early = compile(&runtime, &vertex);
        assert!(runtime.get(&fragment.key()).is_none() && runtime.get(&vertex.key()).is_some());
        let late = stage("v").linked_to(Some(&hotshade::direct::compile(&fragment).unwrap()));
        assert_same(&early, &hotshade::direct::compile(&late).unwrap());
        linked.push(late.key());
    }
    drop(runtime);
    let logged = hotshade::Log::read(log.path()).unwrap().requests(TARGET);
    assert_eq!(Vec::from_iter(logged.iter().map(Request::key)), linked);
    assert_ne!(linked[0], linked[1]);
}

#[cfg(feature = "glsl")]
#[test]
fn glsl_links_by_name_without_waiting_too() {
    use hotshade::Language::{GlslFragment, GlslVertex};
    let stage = |language, text| Request::new(&Shader::new(language, text), TARGET);
    let vertex = stage(
        GlslVertex,
        "#version 330\nin vec4 at; out vec4 a, b, c; void main() { a = at; b = -at; c = at * at; gl_Position = at; }",
    );
    let fragment = stage(
        GlslFragment,
        "#version 330\nin vec4 c, b, a; out vec4 o; void main() { o = c + a; }",
    );
    let runtime = in_memory().build().unwrap();
    let early = compile(&runtime, &vertex.clone().linked_to_request(&fragment));
    let late = vertex.linked_to(Some(&hotshade::direct::compile(&fragment).unwrap()));
    assert_same(&early, &hotshade::direct::compile(&late).unwrap());
}
