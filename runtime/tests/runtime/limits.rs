//! Each limit of `docs/semantics.md`, on a worker with a small stack.

use hotshade::{ErrorKind, Language, direct};
use naga::{Block, Span, Statement};

use crate::*;

const SMALL_STACK: usize = 2 << 20;

fn on_small_stack(make: impl FnOnce() -> Request + Send) -> Result<Pipeline, hotshade::Error> {
    let pool = ThreadPoolBuilder::new()
        .num_threads(1)
        .stack_size(SMALL_STACK);
    let pool = Arc::new(pool.build().unwrap());
    let runtime = in_memory().thread_pool(pool.clone()).build().unwrap();
    pool.install(|| runtime.request(&make()).wait())
}

#[track_caller]
fn accepts(shader: Shader) {
    on_small_stack(move || Request::new(&shader, TARGET)).unwrap();
}

#[track_caller]
fn refuses(shader: Shader, limit: &str) {
    let error = on_small_stack(move || Request::new(&shader, TARGET)).unwrap_err();
    assert!(error.message().contains(limit), "{error}");
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
}

fn wgsl(declarations: &str, body: &str) -> Shader {
    Shader::wgsl(&format!(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
         {declarations}
         @compute @workgroup_size(1) fn main() {{ let x = data[0]; {body} }}"
    ))
}

fn glsl(declarations: &str, body: &str) -> Shader {
    let text = format!(
        "#version 450
         layout(binding = 0) buffer Data {{ uint data[]; }};
         {declarations}
         void main() {{ uint x = data[0]; {body} }}"
    );
    Shader::new(Language::GlslCompute, &text)
}

fn each(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

#[test]
fn source_size() {
    let padded = |bytes: usize| format!("/*{}*/", " ".repeat(bytes));
    accepts(wgsl(&padded(4_000_000), ""));
    refuses(wgsl(&padded(4 << 20), ""), "limit of 4194304");
    let including = glsl("#include \"big\"", "");
    let including = including.with_includes(|_| Ok(("big".into(), padded(4 << 20))));
    refuses(including, "limit of 4194304");
}

#[test]
fn nesting_in_text() {
    type Shape = fn(usize) -> String;
    let shapes: [Shape; 4] = [
        |n| format!("data[1] = x{};", " + x".repeat(n)),
        |n| {
            format!(
                "if (x == 0u{}) {{ data[1] = x; }}",
                " || x == 7u".repeat(n / 4)
            )
        },
        |n| {
            format!(
                "if (x == 0u) {{}}{}",
                each(n, |k| format!(" else if (x == {k}u) {{ data[1] = {k}u; }}"))
            )
        },
        |n| format!("data[1] = x + pair(){}.x;", ".yx".repeat(n)),
    ];
    for shape in shapes {
        let pair = "fn pair() -> vec2u { return vec2(data[2]); }";
        accepts(wgsl(pair, &shape(4000)));
        refuses(wgsl(pair, &shape(50_000)), "limit of 4096 levels");
        let pair = "uvec2 pair() { return uvec2(data[2]); }";
        accepts(glsl(pair, &shape(900)));
        refuses(glsl(pair, &shape(50_000)), "nest");
    }
    let brackets = format!("data[1] = {}x{};", "(".repeat(50_000), ")".repeat(50_000));
    refuses(wgsl("", &brackets), "limit of 4096 levels");
    refuses(glsl("", &brackets), "nest");
}

#[test]
fn nesting_in_a_module() {
    let nested = |depth: usize| {
        let text = "override size = 1; @compute @workgroup_size(size) fn main() {}";
        let mut module = naga::front::wgsl::parse_str(text).unwrap();
        let body = &mut module.entry_points[0].function.body;
        for _ in 0..depth {
            let inner = std::mem::replace(body, Block::new());
            body.push(Statement::Block(inner), Span::UNDEFINED);
        }
        on_small_stack(move || Request::new(&module.into(), TARGET))
    };
    nested(4000).unwrap();
    let error = nested(300_000).unwrap_err();
    assert!(error.message().contains("limit of 4096 levels"), "{error}");
}

#[test]
fn declarations() {
    // Each needs the next, so naga follows the whole chain at once.
    let chain = |count| {
        each(count, |k| format!("const c{k} = c{};", k + 1)) + &format!("const c{count} = 1u;")
    };
    accepts(wgsl(&chain(3000), "data[1] = c0;"));
    let calls = |count| {
        each(count, |k| format!("fn f{k}() {{ f{}(); }}", k + 1)) + &format!("fn f{count}() {{}}")
    };
    accepts(wgsl(&calls(16_000), "f0();"));
    refuses(wgsl(&chain(17_000), ""), "limit of 16384 declarations");
}

#[test]
fn nesting_of_types() {
    let structs = |count| {
        each(count, |k| format!("struct S{k} {{ m: S{} }}", k + 1))
            + &format!("alias S{count} = u32;")
    };
    accepts(wgsl(&structs(100), "var v: S0;"));
    refuses(wgsl(&structs(200), "var v: S0;"), "nested more than 128");
    refuses(wgsl(&structs(10_000), "var v: S0;"), "limit of 4096 levels");
}

#[test]
fn inlined_size() {
    let doubling = |levels, leaf: &str| {
        each(levels, |k| {
            format!("fn f{k}() {{ f{0}(); f{0}(); }}", k + 1)
        }) + &format!("fn f{levels}() {{ {leaf} }}")
    };
    refuses(
        wgsl(&doubling(40, "data[1] += 1u;"), "f0();"),
        "2000000 expressions",
    );
    let wide = "var<private> a: array<u32, 256>;".to_owned() + &doubling(17, "let b = a; a = b;");
    refuses(wgsl(&wide, "f0();"), "2000000 scalar operations");
}

#[test]
fn glsl_macros() {
    let doubling = each(40, |k| format!("#define M{k} M{0} M{0}\n", k + 1));
    refuses(
        glsl(&format!("{doubling}#define M40 x += 1u;\n"), "M0"),
        "tokens",
    );
}

#[test]
fn glsl_types_and_constants() {
    let structs = each(40, |k| format!("struct S{} {{ S{k} a, b; }};", k + 1));
    refuses(
        glsl(&format!("struct S0 {{ int a; }}; {structs}"), ""),
        "size of a type",
    );
    let constants = each(26, |k| {
        format!("const S{0} c{0} = S{0}(c{k}, c{k});", k + 1)
    });
    let structs = each(26, |k| format!("struct S{} {{ S{k} a, b; }};", k + 1));
    refuses(
        glsl(
            &format!("struct S0 {{ int a; }}; {structs} const S0 c0 = S0(1); {constants}"),
            "",
        ),
        "this constant",
    );
    let calls = each(16_000, |k| format!("void f{}() {{ f{k}(); }}", k + 1));
    accepts(glsl(&format!("void f0() {{}} {calls}"), "f16000();"));
}

#[test]
fn memory() {
    let array = |space: &str, words: u32| {
        wgsl(
            &format!("var<{space}> big: array<u32, {words}>;"),
            "big[x] = 1u; data[1] = big[data[2]];",
        )
    };
    accepts(array("private", 32 << 10));
    refuses(array("private", 1 << 28), "private and function memory");
    accepts(array("workgroup", 16 << 10));
    refuses(array("workgroup", 1 << 28), "workgroup memory");
    let constant = "const a = array<u32, 5000000>(); const b = array(a, a);";
    refuses(wgsl(constant, "data[1] = b[x][x];"), "constant arrays");
    let immediate = "var<immediate> given: array<vec4u, 200>;";
    refuses(wgsl(immediate, "data[1] = given[x].x;"), "immediate");
}

#[test]
fn spills() {
    let count = 140;
    let loads = each(count, |k| format!("let v{k} = rows[{k}];"));
    let stores = each(count, |k| format!("rows[{k} + x] = v{k};"));
    let shader = wgsl(
        "@group(0) @binding(1) var<storage, read_write> rows: array<array<u32, 256>>;
         var<private> big: array<u32, 32768>;",
        &format!("big[x] = 1u; {loads} {stores} data[1] = big[data[2]];"),
    );
    refuses(shader, "scratch memory");
}

#[test]
fn workgroup_size_and_bind_groups() {
    refuses(
        Shader::wgsl("@compute @workgroup_size(64, 32) fn main() {}"),
        "1024 invocations",
    );
    let far = wgsl(
        "@group(8) @binding(0) var<uniform> far: u32;",
        "data[1] = far;",
    );
    let error = direct::compile(&Request::new(&far, TARGET)).unwrap_err();
    assert!(error.message().contains("8 bind groups"), "{error}");
}

#[test]
fn queue_length() {
    let pool = one_thread();
    let release = stall(&pool);
    let runtime = in_memory()
        .thread_pool(pool)
        .queue_length(2)
        .build()
        .unwrap();
    let [first, second, same, third] =
        [1, 2, 2, 3].map(|number| runtime.request(&numbered(number)));
    let error = third.poll().unwrap().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.message().contains("limit of 2 jobs"));
    drop(release);
    assert!(
        [first, second, same]
            .iter()
            .all(|handle| handle.wait().is_ok())
    );
    compile(&runtime, &numbered(3));
    assert_eq!(runtime.statistics().failed, 1);
}
