//! The preprocessor, declarations, expressions and built-in functions.

use crate::*;

#[test]
fn every_version_and_line_ending_is_read() {
    for (line, wanted) in [
        ("", 450),
        ("#version 330 core", 330),
        ("#version 430", 430),
        ("#version 460 compatibility", 460),
        ("#version 310 es", 1310),
    ] {
        let text = format!(
            "\u{feff}// Größe\r\n{line}\r\n#extension GL_EXT_anything : require\r\n{OUT}\r\n\
             precision highp float; precision lowp sampler2D; struct S {{ mediump int a; }};\r\n\
             #ifdef GL_ES\r\n#define BASE \\\r\n 1000\r\n#else\r\n#define BASE 0\r\n#endif\r\n\
             highp int f(const in lowp int x) {{ return x; }};\r\n\
             void main() {{ o[0] = f(S(BASE + __VERSION__).a); }}"
        );
        let shader = Shader::new(Language::GlslCompute, &text);
        check_with(Request::new(&shader, TARGET), &[wanted], |_, _| {});
    }
}

#[test]
fn macros_paste_nest_and_stop_at_themselves() {
    let shader = compute(
        "
        #define JOIN(a, b) a ## b
        #define LATE(a, b) JOIN(a, b)
        #define N 2
        #define CALL LATE
        #if defined(N) && N * 3 == 6 && !defined UNSET && (UNSET || GIVEN(4) > 4)
        const int x2 = 5, xN = 6;
        #elif 1
        #error not this
        #endif
        int y = 1;
        #define y (y + 10)
        void main() { o[0] = CALL(x, N); o[1] = JOIN(x, N); o[2] = y; o[3] = JOIN(, 7); o[4] = __LINE__; }",
    );
    let request = Request::new(&shader.with_define("GIVEN(n)", "n + 1"), TARGET);
    check_with(request, &[5, 6, 11, 7, 13], |_, _| {});
}

#[test]
fn operands_are_evaluated_once_and_only_when_due() {
    check(
        "int calls = 0; bool tick() { calls++; return true; } void set(out int x) { x = 9; }
        void main() {
            bool no = calls > 0;
            bool a = no && tick(), b = !no || tick(), c = no || !no && tick();
            o[0] = calls; o[1] = int(a) + 2 * int(b) + 4 * int(c);
            int v[3] = { 1, 2, 3 }, i = 0;
            v[i++] += 10; set(v[i++]), set(calls);
            o[2] = v[0]; o[3] = v[1]; o[4] = v[2]; o[5] = i;
            int turns = 0;
            do { if (++turns < 9) continue; } while (turns < 3);
            o[6] = turns;
        }",
        &[1, 6, 11, 9, 3, 2, 3],
    );
}

#[test]
fn declarations_mean_what_they_say() {
    check_buffers(
        "uniform int given; int twice = 2 * given; const int K = 2 > 1 ? 3 : 4;
        const float TABLE[] = float[](1, 2.5, 4), LAST = TABLE[2];
        const vec2 TURNED = mat2(0, 1, -1, 0) * normalize(vec2(2, 0));
        struct Row { float cells[2]; }; const Row ROW = Row(float[](1, 2)); float later(float[2]);
        float sum(float cells[2]) { return later(cells); }
        float later(float cells[2]) { if (given > 0) return cells[0] + cells[1]; }
        float one() { return 1; }
        void main() {
            const int N = K + 1; int a[N], b = 5; int[] c = int[](7, 8);
            int grid[2][3] = { { 1, 2, 3 }, { 4, 5, 6 } };
            Row row = Row(float[](3, 4)); float sample = one();
            o[0] = twice; o[1] = a.length() + b; o[2] = c[1]; o[3] = grid[1][2] + grid.length();
            [[unroll]] for (int i = 0, j[1]; i < 1; i++) o[4] = int(LAST + TURNED.y + sample);
            switch (given - 17) { case N: o[5] = int(sum(row.cells) + sum(ROW.cells)); break; default: o[5] = 0; }
        }",
        &[&[21, 0, 0, 0]],
        &[42, 9, 8, 8, 6, 10],
    );
}

#[test]
fn conversions_that_naga_lacks() {
    check_buffers(
        "uniform uint u; void main() {
            float f = u; bool yes = u > 0;
            o[0] = int(dot(f.xxx, vec3(yes)) + (f + 1).x + vec2(f, 0).x);
            o[1] = int(max(u, 9) + min(u, 2)) + max(-1, -2);
            o[2] = (ivec2(7, u) % 3).y + vec3(f).length();
            o[3] = int((0.1lf - double(0.1)) * 1e10);
        }",
        &[&[5, 0, 0, 0]],
        &[26, 10, 5, -14],
    );
}

#[test]
fn constants_may_be_infinite() {
    check(
        "const float HIGH = 1.0 / 0.0, LOW = uintBitsToFloat(0xff800000);
        void main() { o[0] = floatBitsToInt(HIGH) >> 23; o[1] = floatBitsToInt(LOW) >> 23; }",
        &[255, -1],
    );
}

#[test]
fn what_is_unsupported_matters_only_if_it_is_used() {
    let header = "struct Q { uint8_t q[4]; }; const int16_t TABLE[2] = { 1, 2 };
        layout(binding = 5) buffer Packed { Q all[]; };
        int first(Q q) { return 1; } int second() { { int o = TABLE[0]; } return 2; }";
    check(&format!("{header} void main() {{ o[0] = 3; }}"), &[3]);
    let error =
        try_compile(&compute(&format!("{header} void main() {{ second(); }}"))).unwrap_err();
    assert!(
        error.message().starts_with("`int16_t` is not supported"),
        "{error}"
    );
}

#[test]
fn functions_with_two_results() {
    check_buffers(
        "uniform uint big; void main() {
            float whole; o[0] = int(modf(-3.75, whole) * 100 + whole);
            ivec2 e; vec2 m = frexp(vec2(-48, 0), e); o[1] = int(m.x * 100 + m.y); o[2] = e.x + e.y;
            uint high, low; o[3] = int(uaddCarry(big, 5u, high) + 10 * high);
            o[4] = int(usubBorrow(1u, big, high) + 10 * high);
            umulExtended(big, big, high, low); o[5] = int(high); o[6] = int(low);
            int h, l; imulExtended(int(big), 0x40000000, h, l); o[7] = h; o[8] = l;
            o[9] = int(matrixCompMult(mat2(1, 2, 3, 4), mat2(5, 6, 7, 8))[1].x);
        }",
        &[&[-3, 0, 0, 0]],
        &[-78, -75, 6, 12, 14, -6, 9, -1, 0x4000_0000, 21],
    );
}

#[test]
fn subgroup_functions() {
    check(
        "layout(local_size_x = 64) in; void main() {
            uint lane = gl_SubgroupInvocationID; uvec4 odd = subgroupBallot(lane % 2 == 1);
            int r[] = { int(subgroupAdd(lane)), int(subgroupExclusiveAdd(vec2(1, 2)).y),
                subgroupMax(-int(lane) - 1), int(subgroupShuffleXor(lane, 1)), int(subgroupBroadcast(lane, 9)),
                int(subgroupQuadSwapDiagonal(lane)), int(subgroupBallotBitCount(odd)),
                int(subgroupBallotExclusiveBitCount(odd)), int(subgroupBallotFindLSB(odd)),
                int(subgroupBallotFindMSB(odd)), int(subgroupAdd(int(subgroupElect()))),
                int(subgroupAllEqual(gl_SubgroupID)) + 2 * int(subgroupAllEqual(lane)),
                int(gl_SubgroupGtMask.x), int(gl_NumSubgroups * gl_SubgroupSize + gl_SubgroupID) };
            subgroupBarrier();
            if (gl_LocalInvocationIndex == 37) for (int i = 0; i < r.length(); i++) o[i] = r[i];
        }",
        &[496, 10, -1, 4, 9, 6, 16, 2, 1, 31, 1, 1, -64, 65],
    );
}

#[test]
fn specialization_constants_size_the_workgroup() {
    let shader = compute(
        "layout(local_size_x_id = 3, local_size_y = 2) in;
        layout(constant_id = 1) const int SCALE = 2; const int MORE = SCALE + 1;
        layout(constant_id = 2) const uint SIZE = 4; shared int cells[SIZE * gl_WorkGroupSize.y];
        void main() { o[gl_LocalInvocationIndex] = MORE * int(gl_WorkGroupSize.x) + cells.length(); }",
    );
    let request = Request::new(&shader, TARGET);
    check_with(request.clone(), &[11; 2], |_, _| {});
    let changed = request
        .clone()
        .override_value("3", 3.0)
        .override_value("1", 9.0);
    check_with(changed, &[38; 6], |_, _| {});
    // It sized an array, so another value cannot take effect.
    let error = direct::compile(&request.override_value("2", 8.0)).unwrap_err();
    assert_eq!(error.kind(), hotshade::ErrorKind::Override);
}
