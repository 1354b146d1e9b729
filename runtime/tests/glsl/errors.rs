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
            "no function `texture` that takes (sampler2D, int)",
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
            "`f` calls itself",
        ),
        ("void f(); void main() { ^f(); }", "never defined"),
        (
            "void main() { ^later(); } void later() {}",
            "no function `later`",
        ),
        (
            "void unused() { int a = ^1.5; } void main() {}",
            "convert it with `int(...)`",
        ),
        ("void main() { int a; float ^a; }", "already declared"),
        (
            "void f(int a) { int ^a; } void main() {}",
            "already declared",
        ),
        (
            "void main() { const int a = 1; ^a = 2; }",
            "cannot be written to",
        ),
        ("uniform int u; void main() { ^u++; }", "it is a uniform"),
        (
            "void main() { vec2 v; ^v.xx = vec2(1); }",
            "repeats a component",
        ),
        ("void main() { vec2 v; v.^z; }", "`vec2` has no `z`"),
        (
            "void main() { vec4 v = ^vec4(1, 2); }",
            "needs 4 components",
        ),
        (
            "void main() { vec2 v = ^vec2(1, 2, 3); }",
            "too many arguments",
        ),
        (
            "void main() { ^mat2(1) * vec3(1); }",
            "`*` cannot be applied to `mat2` and `vec3`",
        ),
        ("void main() { if (^1) {} }", "must be a `bool`"),
        (
            "void main() { int n = 2; int a[^n]; }",
            "constant integer expression",
        ),
        ("void main() { int a[2]; a[^2] = 1; }", "beyond `int[2]`"),
        ("void main() { ^break; }", "in a loop or a `switch`"),
        (
            "void main() { switch (1) { case 1: case ^1: break; } }",
            "already has this label",
        ),
        (
            "void f(int a, float b) {} void f(float a, int b) {} void main() { ^f(1, 1); }",
            "several overloads",
        ),
        ("void main() { ^discard; }", "only a fragment shader"),
        ("void main() { int a = ^o[0]; }", "`writeonly`"),
        (
            "uniform U { vec4 a; layout(offset = 8) float ^b; }; void main() { o[0] = int(b); }",
            "overlaps",
        ),
        (
            "uniform writeonly image2D ^i; void main() { imageSize(i); }",
            "as in `layout(rgba8)`",
        ),
        (
            "uniform samplerBuffer ^s; void main() { texelFetch(s, 0); }",
            "use a `buffer` block",
        ),
        (
            "layout(^buffer_reference) buffer B { int a; };",
            "bind the buffer",
        ),
        (
            "layout(r32i) uniform iimage2D i; void main() { o[0] = ^imageAtomicAdd(i, ivec2(0), 1); }",
            "use a `buffer`",
        ),
        (
            "uniform sampler2DShadow s; void main() { o[0] = int(^textureLod(s, vec3(0), 1)); }",
            "the constant 0",
        ),
        ("#define A 1\n#define ^A 2", "already defined"),
        ("#^version 450", "must come first"),
        ("#version ^451", "no version 451"),
        ("#^if 1", "no `#endif`"),
        ("#^error say why", "#error say why"),
        ("int ^f() {} void main() {}", "must return a value"),
        ("precision highp ^vec4;", "a default precision"),
        ("flat ^smooth in float a;", "contradicts"),
        ("layout(binding = 1) int ^a;", "has a `binding`"),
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
        assert!(error.message().contains(wanted), "{error:?}");
    }
}

#[test]
fn errors_follow_line_directives() {
    for (text, wanted) in [
        ("#line 100\n\nint a = b;", "own:101:9: "),
        (
            "#line 7 \"é.glsl\"\n#line 20\nint a = b;\n#line 1",
            "é.glsl:20:9: ",
        ),
        ("#if 0\n#line 50\n#endif\nint a = b;", "own:5:9: "),
        ("#include \"other\"\nint a = b;", "own:3:9: "),
        ("#line 30\n#error", "own:30:2: "),
    ] {
        let shader = Shader::new(Language::GlslCompute, &format!("#version 450\n{text}"))
            .with_name("own")
            .with_includes(|_| Ok(("other".into(), "#line 900\n".into())));
        let error = direct::parse(&shader).unwrap_err().to_string();
        assert!(error.starts_with(wanted), "{error}");
    }
}

#[test]
fn empty_arrays_and_bad_defines_are_errors() {
    let runtime = Runtime::builder().no_cache_directory().build().unwrap();
    for (shader, wanted) in [
        (compute("shared int a[0];"), "an array must have"),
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

#[test]
fn es_has_no_implicit_conversions() {
    let parse = |version| {
        direct::parse(&Shader::new(
            Language::GlslVertex,
            &format!("#version {version}\nvoid main() {{ float x = 1; }}"),
        ))
    };
    parse("330").unwrap();
    assert_eq!(parse("300 es").unwrap_err().kind(), ErrorKind::Parse);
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
