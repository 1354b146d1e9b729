//! Control flow and register pressure at sizes that reach the rare paths.

use std::fmt::Write;

use hotshade_codegen::Options;
use hotshade_isa::Target;
use naga::{Block, Span, Statement};

use crate::harness::{
    INVOCATIONS, Random, TARGETS, compile, compile_module, expect, launch, parse, shader,
};

#[test]
fn branches_reach_over_a_quarter_megabyte() {
    let declarations = (1..=13).fold(
        String::from("fn f0(x: u32) -> u32 { return (x * 0x1234567u) ^ (x >> 7u) ^ 0x7654321u; }"),
        |text, level| {
            format!(
                "{text} fn f{level}(x: u32) -> u32 {{ return f{0}(f{0}(x)); }}",
                level - 1
            )
        },
    );
    let body = "var x = i; for (var k = 0u; k < input[0]; k++) { if i >= 32u + k { x = f13(x); } } output[i] = x;";
    let once =
        |x: u32| (0..1 << 13).fold(x, |x, _| x.wrapping_mul(0x123_4567) ^ x >> 7 ^ 0x765_4321);
    expect(&declarations, body, &[2], |i| {
        (0..2).fold(i, |x, k| if i >= 32 + k { once(x) } else { x })
    });
    for &target in TARGETS {
        let compiled = compile(&shader(&declarations, body), &Options::new(target)).unwrap();
        assert!(compiled.statistics.code_bytes > 4 << 15);
    }
}

/// `count` variables that a loop rotates, so that all are live and all are its parameters.
fn check_rotation(count: usize, is_divergent: bool) {
    let lane = if is_divergent { "i" } else { "0u" };
    let mut body = String::new();
    (0..count).for_each(|k| write!(body, "var v{k} = input[{k}] + {lane};").unwrap());
    body.push_str("for (var k = 0u; k < input[0] % 4u + 2u; k++) { let first = v0;");
    (1..count).for_each(|k| write!(body, "v{} = v{k};", k - 1).unwrap());
    write!(body, "v{} = first; }} var sum = 0u;", count - 1).unwrap();
    (0..count).for_each(|k| write!(body, "sum = sum * 31u + v{k};").unwrap());
    body.push_str("output[i] = sum;");
    let input = Random(2).words(count);
    expect("", &body, &input, |i| {
        let values = input
            .iter()
            .cycle()
            .skip(input[0] as usize % 4 + 2)
            .take(count);
        values.fold(0, |sum: u32, value| {
            sum.wrapping_mul(31)
                .wrapping_add(*value)
                .wrapping_add(i * u32::from(is_divergent))
        })
    });
    for &target in TARGETS {
        assert!(
            compile(&shader("", &body), &Options::new(target))
                .unwrap()
                .statistics
                .spills
                > 0
        );
    }
}

#[test]
fn more_vector_parameters_than_registers() {
    check_rotation(1500, true);
}

#[test]
fn more_scalar_parameters_than_lanes() {
    check_rotation(1500, false);
}

#[test]
fn a_loop_that_runs_longer_than_it_seems_to() {
    let body = "var sum = 0u; for (var k = 0u; k < 4u; k++) { sum += 1u; if sum < i { k = 0u; } } output[i] = sum;";
    expect("", body, &[0], |i| (i + 2).max(4));
}

#[test]
fn a_loop_that_only_some_lanes_would_never_leave() {
    expect(
        "",
        "if input[0] + i > 100u { loop {} } output[i] = i;",
        &[0],
        |i| i,
    );
    expect(
        "",
        "if i > 100u + input[0] { if i > 200u { loop {} } else { loop { output[0] = 1u; } } } output[i] = i;",
        &[0],
        |i| i,
    );
}

#[test]
fn nesting_is_limited_by_memory_not_by_the_stack() {
    const DEPTH: usize = 3000;
    let mut module = parse(&shader(
        "",
        "let small = i < input[0]; if small { output[i] += 1u; }",
    ));
    let body = &mut module.entry_points[0].function.body;
    let position = body
        .iter()
        .position(|statement| matches!(statement, Statement::If { .. }))
        .unwrap();
    let Statement::If { condition, .. } = body[position] else {
        unreachable!()
    };
    for _ in 0..DEPTH {
        let mut accept = Block::new();
        accept.push(
            std::mem::replace(&mut body[position], Statement::Kill),
            Span::UNDEFINED,
        );
        body[position] = Statement::If {
            condition,
            accept,
            reject: Block::new(),
        };
    }
    // Only naga's validator and destructor need the large stack.
    let with_stack = |bytes: usize| std::thread::Builder::new().stack_size(bytes);
    let work = move || {
        let info = naga::valid::Validator::new(Default::default(), Default::default())
            .validate(&module)
            .unwrap();
        for &target in TARGETS {
            let shader = hotshade_codegen::Shader::new(&module, &info, 0);
            let on_small_stack = || {
                hotshade_codegen::Compiler::default()
                    .compile(shader, &Options::new(target))
                    .unwrap()
            };
            let compiled = std::thread::scope(|scope| {
                with_stack(128 << 10)
                    .spawn_scoped(scope, on_small_stack)
                    .unwrap()
                    .join()
                    .unwrap()
            });
            let expected: Vec<u32> = (0..INVOCATIONS).map(|i| u32::from(i < 40)).collect();
            assert_eq!(
                launch(&compiled, &[&[40], &[0; 48]], [1; 3], |_| {}),
                expected
            );
        }
    };
    with_stack(256 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_reused_compiler_gives_the_same_bytes() {
    let modules = (0..20).map(|seed| parse(&crate::random::source(seed)));
    let mut compiler = hotshade_codegen::Compiler::default();
    for (module, options) in modules.zip(crate::harness::configurations().into_iter().cycle()) {
        let info = naga::valid::Validator::new(Default::default(), Default::default())
            .validate(&module)
            .unwrap();
        let reused = compiler.compile(hotshade_codegen::Shader::new(&module, &info, 0), &options);
        assert_eq!(reused.unwrap(), compile_module(&module, &options).unwrap());
    }
}

#[test]
fn large_switches_find_every_case() {
    let mut random = crate::harness::Random(7);
    for cases in [3, 7, 12, 40] {
        // Runs, scattered labels and negative ones, dealt out among the cases and the default.
        let labels = Vec::from_iter((-20..70).chain([i32::MIN, i32::MAX, 1000]).filter_map(
            |label| {
                let case = match label {
                    ..0 => label.unsigned_abs() as usize / 4 % cases,
                    _ => random.below(cases + 3),
                };
                (case < cases).then_some((label, case))
            },
        ));
        let arm = |case: usize| {
            let own = labels.iter().filter(|label| label.1 == case);
            let own = String::from_iter(own.map(|label| format!("{}, ", label.0)));
            let other = if case == 2 {
                "default".to_owned()
            } else {
                (2000 + case).to_string()
            };
            format!("case {own}{other} {{ sum += input[{case}]; if k == 1 {{ continue; }} }}")
        };
        let input = random.words(cases);
        for (selector, step) in [("i32(i)", 1), ("i32(input[0] % 2)", 0)] {
            let body = format!(
                "var sum = 0u; for (var k = 0; k < 90; k += 1 + {step} * 30) {{
                    switch {selector} + k - 22 {{ {} }}
                    sum *= 3;
                }}
                output[i] = sum;",
                String::from_iter((0..cases).map(arm))
            );
            expect("", &body, &input, |i| {
                let first = if step == 1 { i } else { input[0] % 2 } as i32;
                (0..90).step_by(1 + step * 30).fold(0u32, |sum, k| {
                    let found = labels.iter().find(|label| label.0 == first + k - 22);
                    let sum = sum.wrapping_add(input[found.map_or(2, |label| label.1)]);
                    sum.wrapping_mul(if k == 1 { 1 } else { 3 })
                })
            });
        }
    }
}

#[test]
fn what_a_branch_says_of_a_range_ends_with_it() {
    let body = "let x = input[i]; var sum = 0u;
        if x < 8 { sum += min(x, 7u) + (x >> 3); } else { sum += x >> 3; }
        sum += min(x, 7u);
        loop { if x < 16 { sum += (x + 1) & 31; break; } sum += ((x + 1) & 31) + 100; break; }
        if !(x >= 20 || i >= 40) { sum += (x + i) >> 6; }
        output[i] = sum + ((x + i) >> 6) + ((x + 1) & 31);";
    let input = Vec::from_iter((0..48).map(|i| i * i % 90));
    expect("", body, &input, |i| {
        let x = input[i as usize];
        let first = if x < 8 { x } else { x >> 3 };
        first + x.min(7) + 2 * ((x + 1) & 31) + 100 * u32::from(x >= 16) + ((x + i) >> 6)
    });
}

/// A value that one arm reloads, and last reads twice in one instruction, is still spilled in the other.
#[test]
fn a_reload_in_one_arm_does_not_count_in_the_other() {
    const VALUES: u32 = 24;
    let each = |text: fn(u32) -> String| String::from_iter((0..VALUES).map(text));
    let body = format!(
        "{} var sum = 0u; if i % 2 == 0 {{ {} }} else {{ {} }} output[i] = sum;",
        each(|k| format!(
            "let v{k} = atomicLoad(&cell) + input[i + {k}]; atomicAdd(&other, v{k});"
        )),
        each(|k| format!("sum = (sum ^ v{k}) * 5 + v{k} * v{k};")),
        each(|k| format!("sum = sum * 3 - v{k};")),
    );
    let input = Random(7).words((INVOCATIONS + VALUES) as usize);
    let declarations = "var<workgroup> cell: atomic<u32>; var<workgroup> other: atomic<u32>;";
    expect(declarations, &body, &input, |i| {
        let values = input[i as usize..][..VALUES as usize].iter();
        values.fold(0u32, |sum, &v| match i % 2 {
            0 => (sum ^ v).wrapping_mul(5).wrapping_add(v.wrapping_mul(v)),
            _ => sum.wrapping_mul(3).wrapping_sub(v),
        })
    });
}

#[test]
fn a_result_is_the_value_at_the_return_wherever_that_is() {
    let functions = "var<private> p: u32;
        fn at_end(x: u32) -> vec2u { p += x; var v = vec2(p, x); v.y++; return v; }
        fn early(x: u32) -> u32 { if x < 5u { return at_end(x).x; } return at_end(1u).y; }
        fn nested(x: u32) -> u32 { { return early(x) + p; } }";
    let body =
        "let a = at_end(i); let b = nested(i); p = 1000u; output[i] = a.x + 2u * a.y + 100u * b;";
    expect(functions, body, &[0], |i| {
        let b = if i < 5 { 4 * i } else { 2 + i + 1 };
        i + 2 * (i + 1) + 100 * b
    });
}

/// SPIR-V allows this, where a function ends in `OpKill`.
#[test]
fn a_function_with_a_result_may_end_in_a_discard() {
    let source = "fn f() -> f32 { discard; return 0.0; }
        @fragment fn main() -> @location(0) vec4f { return vec4(f()); }";
    let options = Options::new(Target::Gfx1100);
    let mut module = parse(source);
    let (_, function) = module.functions.iter_mut().next().unwrap();
    function.body.cull(1..);
    assert!(matches!(function.body[..], [Statement::Kill]));
    assert_eq!(
        compile_module(&module, &options).unwrap().code_object,
        compile(source, &options).unwrap().code_object
    );
}
