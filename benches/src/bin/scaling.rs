//! Measures how compile time and memory grow when one dimension of a shader grows tenfold.

#[path = "../../../runtime/cli/src/bench/heap.rs"]
mod heap;

use anyhow::{Result, ensure};
use cpu_time::ThreadTime;
use hotshade::Target;
use hotshade_codegen::{Compiler, Options, Shader, Tier};
use naga::valid::{Capabilities, ValidationFlags, Validator};

const RUNS: u32 = 15;

/// A name, the smallest size, and the functions and the statements for a size.
type Family = (&'static str, usize, fn(usize) -> [String; 2]);

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

const FAMILIES: [Family; 5] = [
    ("straight-line code", 100, |size| {
        let step = |k: usize| format!("x = x * y + {k}.5; y = max(y, x) - input[i + {k}];");
        [String::new(), each(size, step)]
    }),
    ("nesting", 20, |size| {
        // naga limits the nesting of braces, so each level is a function.
        let level = |k: usize| {
            let inner = format!("g{}(v * 1.5, i)", k + 1);
            let open = ["if v > input[i]", "for (var k = 0u; k < i; k++)"][k % 2];
            format!(
                "fn g{k}(x: f32, i: u32) -> f32 {{ var v = x; {open} {{ v += {inner}; }} return v; }}"
            )
        };
        let last = format!("fn g{size}(x: f32, i: u32) -> f32 {{ return x; }}");
        [each(size, level) + &last, "x = g0(x, i);".into()]
    }),
    ("branches", 50, |size| {
        let branch = |k: usize| {
            let rest = ["y = x;", "output[i] = y; return;"][usize::from(k % 8 == 7)];
            format!(
                "if x > {k}.0 {{ x += input[i + {k}]; }} else if y > x {{ output[{k}] = x; {rest} }}"
            )
        };
        [String::new(), each(size, branch)]
    }),
    ("live values", 40, |size| {
        let defined = each(size, |k| format!("x = x * y + {k}.5; let v{k} = x;"));
        [
            String::new(),
            defined + &each(size, |k| format!("y = y * x + v{k};")),
        ]
    }),
    ("calls", 50, |size| {
        let function = |k: usize| {
            format!(
                "fn g{k}(x: f32, y: f32) -> f32 {{ if x < y {{ return y; }} return sqrt(x) + {k}.5; }}"
            )
        };
        [
            each(size, function),
            each(size, |k| format!("x = g{k}(x, y); y += x;")),
        ]
    }),
];

fn source([functions, statements]: [String; 2]) -> String {
    format!(
        "@group(0) @binding(0) var<storage> input: array<f32>;
        @group(0) @binding(1) var<storage, read_write> output: array<f32>;
        {functions}
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {{
            var x = input[i]; var y = input[0];
            {statements}
            output[i] = x + y;
        }}"
    )
}

/// For each source, the least time in microseconds, and the peak of the heap with a new compiler.
/// They take turns, since the machine's speed drifts.
fn measure(sources: &[String], options: &Options) -> Result<Vec<[f64; 2]>> {
    let parse = |source: &String| {
        let module = naga::front::wgsl::parse_str(source)?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module)?;
        anyhow::Ok((module, info, Compiler::default()))
    };
    let mut subjects = sources.iter().map(parse).collect::<Result<Vec<_>>>()?;
    let mut figures = vec![[f64::INFINITY, 0.0]; sources.len()];
    for run in 0..RUNS {
        for ((module, info, compiler), [least, peak]) in subjects.iter_mut().zip(&mut figures) {
            let shader = Shader::new(module, info, 0);
            // This one also warms the caches.
            let (bytes, first) = heap::peak_growth(|| compiler.compile(shader, options));
            first?;
            if run == 0 {
                *peak = bytes as f64;
            }
            let start = ThreadTime::now();
            compiler.compile(shader, options)?;
            *least = least.min(start.elapsed().as_secs_f64() * 1e6);
        }
    }
    Ok(figures)
}

fn report() -> Result<()> {
    println!("| Ten times the | Target | Tier | Sizes | µs | Time grows by | Memory grows by |");
    println!("|---|---|---|--:|--:|--:|--:|");
    for (name, first, generate) in FAMILIES {
        for (&target, tier) in Target::REPRESENTATIVES
            .iter()
            .flat_map(|target| [(target, Tier::Optimized), (target, Tier::Fast)])
        {
            let mut options = Options::new(target);
            options.tier = tier;
            let sizes = [first, 10 * first, 100 * first];
            let figures = measure(&sizes.map(|size| source(generate(size))), &options)?;
            let [a, b, c] = [0, 1, 2].map(|index| figures[index]);
            let growth = |figure: usize| {
                format!("{:.1}, {:.1}", b[figure] / a[figure], c[figure] / b[figure])
            };
            println!(
                "| {name} | {target} | {tier:?} | {sizes:?} | {:.0} | {} | {} |",
                a[0],
                growth(0),
                growth(1)
            );
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    ensure!(!cfg!(debug_assertions), "build with --release");
    // naga recurses along a chain of calls.
    let worker = std::thread::Builder::new()
        .stack_size(1 << 28)
        .spawn(report)?;
    worker
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
