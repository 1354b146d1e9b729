//! NVIDIA's tools as the witness that our cubins for real shaders say what we meant.

use hotshade::{RegisterLimit, Request, Shader, Target, Tier, direct};
use hotshade_demos::{pathtracer, vello};
use hotshade_isa::{cubin, sass};

#[test]
#[ignore = "needs NVIDIA's tools"]
fn nvdisasm_and_cuobjdump_read_every_shader() {
    let mut sources = vello::shaders_without_textures();
    sources.push(("pathtracer".to_owned(), pathtracer::SOURCE.to_owned()));
    // nvdisasm is slow to start, so it gets all the code at once.
    let mut code = Vec::new();
    for (name, text) in sources {
        let request = Request::new(&Shader::wgsl(&text), Target::Sm90).verify();
        let shrunk = request.clone().tier(Tier::Fast);
        for request in [request, shrunk.register_limit(RegisterLimit::SMALLEST)] {
            let pipeline = direct::compile(&request).unwrap();
            let usage =
                hotshade_nvidia_tools::run_on("cuobjdump -res-usage", pipeline.code_object());
            let (registers, stack) = (
                pipeline.statistics().vector_registers,
                pipeline.reflection().scratch_bytes,
            );
            assert!(
                usage.contains(&format!("REG:{registers} STACK:{stack} ")),
                "{name}: {usage}"
            );
            code.extend(&cubin::read(pipeline.code_object()).unwrap()[0].code);
        }
    }
    let theirs = hotshade_nvidia_tools::disassemble(&code);
    for ((index, &word), theirs) in (0..).zip(&code).zip(theirs) {
        let address = index * u64::from(sass::INSTRUCTION_BYTES);
        assert_eq!(sass::decode(word).unwrap().text_at(address), theirs);
    }
}
