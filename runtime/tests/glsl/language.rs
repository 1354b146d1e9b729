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
    let header = "uniform samplerBuffer texels; float first() { return texelFetch(texels, 0).r; }";
    check(&format!("{header} void main() {{ o[0] = 3; }}"), &[3]);
    let error = try_compile(&compute(&format!("{header} void main() {{ first(); }}"))).unwrap_err();
    assert_eq!(error.kind(), hotshade::ErrorKind::Unsupported);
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
    check_with(
        request.clone().override_value("2", 8.0),
        &[19; 2],
        |_, _| {},
    );
    for (key, value) in [("2", -1.0), ("7", 1.0), ("SCALE", 1.0)] {
        let error = direct::compile(&request.clone().override_value(key, value)).unwrap_err();
        assert_eq!(error.kind(), hotshade::ErrorKind::Override, "{error}");
    }
}

#[test]
fn specialization_constants_do_what_any_constant_does() {
    let shader = compute(
        "layout(constant_id = 0) const int N = 4; layout(constant_id = 1) const int ZERO = 3;
        struct S { int a[N + 1]; };
        void main() { S s; s.a[N] = 7; o[0] = s.a.length() + s.a[N]; o[1] = 1 << N + 29;
            switch (2) { case N: o[2] = 1; break; default: o[2] = 0; }
            if (ZERO > 0) o[2] = s.a[4] / ZERO; }",
    );
    let request = Request::new(&shader, TARGET)
        .override_value("0", 2.0)
        .override_value("1", 0.0);
    check_with(request, &[10, i32::MIN, 1], |_, _| {});
}

#[test]
fn line_directives_and_the_macros_of_extensions() {
    check(
        "void main() {\n#line 100 7\no[0] = __LINE__;\no[1] = __LINE__ + __FILE__;
        #if defined(GL_EXT_shader_16bit_storage) && !defined(GL_KHR_cooperative_matrix)
        o[2] = GL_KHR_shader_subgroup_basic;
        #endif
        }",
        &[100, 108, 1],
    );
    // Only from version 4.20 on does a backslash continue a comment.
    for (version, wanted) in [(330, 2), (450, 1)] {
        let text =
            format!("#version {version}\n{OUT} void main() {{ o[0] = 1; // C:\\\n o[0] = 2;\n }}");
        check_with(
            Request::new(&Shader::new(Language::GlslCompute, &text), TARGET),
            &[wanted],
            |_, _| {},
        );
    }
}

#[test]
fn out_parameters_are_copies() {
    check(
        "int g = 1; int both(inout int a, inout int b) { a += 10; return b; }
        int global(inout int a) { a = 5; return g; } void narrow(out int x) { x = 3; }
        void main() { int x = 2; o[0] = both(x, x); o[1] = global(g); o[2] = g;
            vec2 v = vec2(8); narrow(v.y); o[3] = int(v.x + v.y); }",
        &[2, 1, 5, 11],
    );
}

#[test]
fn every_built_in_function_folds() {
    check(
        "const mat2 M = inverse(transpose(mat2(1, 2, 3, 4)));
        const int A[] = int[](int(M[0].y * 2), int(determinant(mat3(2))), int(smoothstep(0., 2., 1.) * 8),
            int(length(vec2(3, 4)) + mod(-1., 3.)), int(packUnorm4x8(vec4(1, 0, 0, 0))), bitfieldExtract(-16, 2, 4),
            int(unpackHalf2x16(packHalf2x16(vec2(1, 6))).y), findMSB(-5), int(cross(vec3(1, 0, 0), vec3(0, 2, 0)).z),
            int(reflect(vec2(1, -1), vec2(0, 1)).y), int(isinf(1e39)), 7 / 0);
        void main() { int sized[A[1]]; for (int i = 0; i < A.length(); i++) o[i] = A[i]; }",
        &[3, 8, 4, 7, 255, -4, 6, 2, 2, 1, 1, 7],
    );
}

#[test]
fn bit_functions_keep_the_width_of_their_operand() {
    check_buffers(
        "layout(constant_id = 0) const int64_t WIDE = -5l; layout(constant_id = 1) const int16_t NARROW = -2s;
        uniform int one; void main() { int8_t a = int8_t(-2 * one), three = int8_t(3); int16_t count = bitCount(NARROW);
            o[0] = bitCount(a); o[1] = count; o[2] = bitfieldReverse(a); o[3] = findMSB(uint8_t(a)) + findLSB(a);
            o[4] = int(bitfieldReverse(WIDE * one) >> 56); o[5] = bitfieldExtract(uint8_t(a), three, three);
            o[6] = bitfieldInsert(a, int8_t(0), three + three, int8_t(2)); }",
        &[&[1]],
        &[7, 15, 127, 8, -33, 7, 62],
    );
}

#[test]
fn frexp_takes_every_float() {
    check_buffers(
        "uniform int one; void main() { ivec2 e; dvec2 d = frexp(dvec2(24, 0.125) * one, e);
            o[0] = int(d.x * 4); o[1] = e.x; o[2] = e.y; o[3] = int(frexp(float16_t(0.375 * one), o[4]) * 4); }",
        &[&[1]],
        &[3, 5, -2, 3, -1],
    );
}

#[test]
fn a_local_array_may_get_its_size_later() {
    check(
        "void main() { int a[]; a[1] = 7; int a[4]; int b[]; int b[] = int[](1, 2); o[0] = a[1]; o[1] = a.length(); o[2] = b[1]; }",
        &[7, 4, 2],
    );
}

#[test]
fn narrow_and_wide_integers() {
    check_buffers(
        "uniform int one; void main() {
            uint8_t a = uint8_t(200 * one); a += uint8_t(100); int16_t b = int16_t(32767 * one); b++;
            uint64_t c = 0xfffffffful * uint(16 * one); i8vec4 d = unpack8(0x01ff0280 * one);
            o[0] = a; o[1] = b; o[2] = int(c >> 32); o[3] = d.x + d.z; o[4] = pack32(d.wzyx) >> 24;
            o[5] = dotPacked4x8EXT(0x01ff0280 * one, 0x01010101); }",
        &[&[1]],
        &[44, -32768, 15, 127, -128, -126],
    );
}

#[test]
fn precise_keeps_products_rounded() {
    // 4097 squared is 16785409, which a float rounds to 16785408.
    for (declarations, statement, wanted) in [
        ("", "float r = a * a - c;", 1),
        ("", "precise float r = a * a - c;", 0),
        (
            "",
            "float p = 0; for (int i = 0; i < one; i++) p = a * a; precise float r = p - c;",
            0,
        ),
        ("precise float r;", "r = -c + a * a;", 0),
        (
            "float square(float x) { return x * x; }",
            "precise float r = square(a) - c;",
            0,
        ),
        (
            "precise float f(float x, float y) { return x * x - y; }",
            "float r = f(a, c);",
            0,
        ),
        ("", "float r = 0; precise r; r += a * a - c;", 0),
    ] {
        let shader = compute(&format!(
            "uniform int one; {declarations} void main() {{ float a = 4097 * one, c = 16785408 * one; {statement} o[0] = int(r); }}"
        ));
        for tier in [hotshade::Tier::Fast, hotshade::Tier::Optimized] {
            check_with(
                Request::new(&shader, TARGET).tier(tier),
                &[wanted],
                |device, dispatch| {
                    dispatch.bind(0, 0, device.upload(&bytes(&[1])).unwrap(), 4);
                },
            );
        }
    }
}

#[test]
fn clusters_and_scans_skip_inactive_lanes() {
    check(
        "layout(local_size_x = 8, local_size_y = 8) in; void main() {
            int lane = int(gl_SubgroupInvocationID);
            if (lane == 4) return;
            int r[] = { subgroupClusteredAdd(lane, 4), subgroupExclusiveMax(lane), subgroupInclusiveOr(1 << lane),
                int(subgroupAnd(lane < 40)), int(gl_SubgroupID) };
            if (gl_LocalInvocationIndex == 37) for (int i = 0; i < r.length(); i++) o[i] = r[i];
        }",
        &[18, 3, 0b101111, 1, 1],
    );
}

#[test]
fn modules_from_nagas_own_front_end_are_accepted() {
    let text = "#version 450\nlayout(set = 1, binding = 0) buffer Out { int o[]; };
        void main() { for (int i = 0; i < 3; i++) o[i] = i > 0 && i < 2 ? 7 : i * i; }";
    let module =
        naga::front::glsl::Frontend::default().parse(&naga::ShaderStage::Compute.into(), text);
    check_with(
        Request::new(&module.unwrap().into(), TARGET),
        &[0, 7, 4],
        |_, _| {},
    );
}
