//! Seeded runs of the random GLSL programs.

use hotshade::{Language, Shader, Target, Tier};
use hotshade_glslang::{Witness, check, generate, run};

#[test]
fn both_vendors_and_tiers_agree() {
    let before = vec![0x35; 64 << 10];
    for seed in 0..50 {
        let shader = Shader::new(Language::GlslCompute, &generate(seed));
        let [first, second] = [
            (Target::Gfx1100, Tier::Optimized),
            (Target::Sm86, Tier::Fast),
        ]
        .map(|(target, tier)| run(&shader, target, tier, &before).unwrap());
        assert!(first != before, "seed {seed} wrote nothing");
        check(&first, &second).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
}

#[test]
#[ignore = "needs glslc and lavapipe: see testing/install"]
fn programs_agree_with_glslang() {
    let outcomes = Witness::open()
        .unwrap()
        .compare(&Vec::from_iter((0..250).map(generate)))
        .unwrap();
    for (seed, outcome) in outcomes.into_iter().enumerate() {
        outcome.unwrap_or_else(|error| panic!("seed {seed}: {error:#}"));
    }
}

#[test]
#[ignore = "needs glslc and lavapipe: see testing/install"]
fn a_disagreement_is_reported() {
    // Only glslang defines this macro.
    let text = "#version 450\nlayout(binding = 3) buffer O { int o; };
        void main() {\n#ifdef VULKAN\no = 1;\n#else\no = 2;\n#endif\n}";
    let error = Witness::open()
        .unwrap()
        .compare(&[text.to_owned()])
        .unwrap()
        .remove(0)
        .unwrap_err();
    assert!(
        format!("{error:#}").contains("word 0 of binding 3 is 0x2, and should be 0x1"),
        "{error:#}"
    );
}
