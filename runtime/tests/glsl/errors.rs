//! What is refused, where, and with which advice.

use hotshade::{ErrorKind, Runtime};
use proptest::prelude::*;

use crate::*;

#[test]
fn errors_point_into_the_source_as_it_was_written() {
    // The error is at `^`, which is taken out.
    for (text, wanted) in [
        (
            "uniform sampler2D s; /* é */ void main() { highp vec4 v = ^texture(s, 1); }",
            "no function 'texture'",
        ),
        (
            "#define BAD(x) x + nothing\nvoid main() { o[0] = ^BAD(1); }",
            "no variable `nothing`",
        ),
        ("void main() { int a = 1 ^} ", "expected `;`, found `}`"),
        (
            "void main() { int a; ^atomicAdd(a, 1); }",
            "a `shared` variable or a member",
        ),
        (
            "int f(int x) { return ^f(x); } void main() { f(1); }",
            "no function 'f'",
        ),
        (
            "void f(); void f() { ^f(); } void main() { f(); }",
            "`f` calls itself",
        ),
        ("void f(); void main() { ^f(); }", "never defined"),
        ("uniform float x ^= 1.0;", "use `const`"),
        ("uniform writeonly image2D ^i;", "as in `layout(rgba8)`"),
        ("uniform ^samplerBuffer s;", "use a `buffer` block"),
        (
            "layout(row_major) uniform U { int a; mat4 ^m; };",
            "use `transpose`",
        ),
        (
            "layout(scalar) buffer ^B { float a; vec3 b; }; void main() {}",
            "components as scalars",
        ),
        ("void main() { ^uint64_t x; }", "only 32-bit integers"),
        (
            "uniform float f; void main() { o[0] = int(float16_t(f) * ^f); }",
            "convert one side",
        ),
        (
            "layout(r32i) uniform iimage2D i; void main() { o[0] = ^imageAtomicAdd(i, ivec2(0), 1); }",
            "use a `buffer`",
        ),
        (
            "uniform sampler2DShadow s; void main() { o[0] = int(^textureLod(s, vec3(0), 1)); }",
            "the constant 0",
        ),
        ("#version ^451", "no version 451"),
        ("#^if 1", "no `#endif`"),
        ("#^error say why", "#error say why"),
        ("^/* and so on", "never ends"),
    ] {
        let before = text.split('^').next().unwrap();
        let error = try_compile(&compute(&format!("\n{}", text.replace('^', "")))).unwrap_err();
        let at = error.location().unwrap_or_else(|| panic!("{error:?}"));
        let column = before.split('\n').next_back().unwrap().chars().count() + 1;
        assert_eq!(
            (at.line, at.column),
            (before.split('\n').count() + 1, column),
            "{error:?}"
        );
        assert!(
            error.message().contains(wanted) && !error.report().contains("hs__"),
            "{error:?}"
        );
    }
}

#[test]
fn huge_arrays_and_bad_defines_are_errors() {
    let runtime = Runtime::builder().no_cache_directory().build().unwrap();
    for (shader, wanted) in [
        (compute("shared int a[65536][65536];"), "an array must have"),
        (
            compute("void main() {}").with_define("1 x", "2"),
            "no name for a macro",
        ),
        (
            compute("int a = X;").with_define("X", "\"§"),
            "expected an expression",
        ),
    ] {
        let error = runtime
            .request(&Request::new(&shader, TARGET))
            .wait()
            .unwrap_err();
        assert!(
            error.kind() == ErrorKind::Parse && error.message().contains(wanted),
            "{error}"
        );
    }
}

/// With spaces between all tokens.
const VARIED: &str = "#version 450 \n #define F( a , b ) a ## b \n #if 1 \n
    layout ( constant_id = 0 ) const int N = 2 ; struct S { sampler2D t ; bool on ; float w [ N ] ; } ;
    uniform S s ; layout ( std140 , binding = 1 ) buffer B { uint n ; uvec2 v [ ] ; } b ; \n #endif \n
    in V { flat int i ; mat3 m ; } v ; const vec2 K [ ] = { vec2 ( 1 ) , vec2 ( 2.0 ) } ;
    float f ( sampler2D t , out float w [ 2 ] ) { return textureGather ( t , K [ 1 ] , 1 ) . x . x ; }
    void main ( ) { float w [ 2 ] ; int i = 0 ; do { w [ i ++ ] += f ( s . t , w ) ; continue ; }
    while ( s . on && atomicAdd ( b . v [ i ] . x , max ( b . n , 1 ) ) < F ( 1 , 0 ) ) ;
    switch ( v . i ) { case N : gl_FragColor = vec4 ( v . m [ 0 ] , b . v . length ( ) ) ; } }";

#[test]
fn the_varied_shader_compiles() {
    try_compile(&Shader::new(Language::GlslFragment, VARIED)).unwrap();
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    #[test]
    fn no_edit_causes_a_panic(edits in prop::collection::vec(any::<(usize, usize, u8)>(), 1..3)) {
        let mut tokens = Vec::from_iter(VARIED.split(' ').filter(|token| !token.is_empty()));
        for (at, from, kind) in edits {
            let (at, other) = (at % tokens.len(), tokens[from % tokens.len()]);
            match kind % 3 {
                0 => _ = tokens.remove(at),
                1 => tokens.insert(at, other),
                _ => tokens[at] = other,
            }
        }
        let text = tokens.join(" ");
        if let Err(error) = direct::parse(&Shader::new(Language::GlslFragment, &text)) {
            prop_assert!(error.kind() != ErrorKind::Internal, "{error}\n{text}");
        }
    }
}
