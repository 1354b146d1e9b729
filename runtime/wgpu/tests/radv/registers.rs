//! With RADV's default settings, the registers that launch each of Bevy's pipelines must be what our code
//! needs. The virtual Radeon's usual settings would hide a missing request for wave32, or NGG culling.
//!
//! What the code needs is what the same request writes into a code object under Hotshade's own ABI.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::{env, fs};

use hotshade::abi::Varying;
use hotshade::{Pipeline, Request, direct};
use hotshade_isa::pal::{self, Register};
use hotshade_isa::rdna::{self, Generation, Inst, Opcode, Operand, Processor};
use hotshade_wgpu::{Options, Pipelines};
use parking_lot::Mutex;

use crate::{is_inner, list, on_radeon, outcome};

/// Our launches are told from the driver's own by their sizes, which count up from here.
const FIRST_SIZE: u32 = 7001;

const COMPUTE_DISPATCH_INITIATOR: Register = Register(0x2e00);
const COMPUTE_NUM_THREAD_X: u16 = 0x2e07;
const COMPUTE_PGM_RSRC1: Register = Register(0x2e12);
const COMPUTE_PGM_RSRC2: Register = Register(0x2e13);
const DB_VRS_OVERRIDE_CNTL: Register = Register(0xa019);

/// The bits in which RADV may differ from our own code objects.
const FREE: &[(Register, u32)] = &[
    // The VGPRs are compared with the code. A wave may be given more of its primitive's.
    (Register::SPI_SHADER_PGM_RSRC1_GS, 0x3f | 3 << 29),
    (Register::SPI_SHADER_PGM_RSRC1_PS, 0x3f),
    // The ABIs have other user registers. A group of vertex waves may get workgroup memory, and not use it.
    (Register::SPI_SHADER_PGM_RSRC2_GS, 0x1f << 1 | 1 << 19),
    (Register::SPI_SHADER_PGM_RSRC2_PS, 0x1f << 1),
    // Under RADV's ABI, the code allows for skipped centroids.
    (Register::SPI_PS_IN_CONTROL, 1 << 14),
    // Whether to ask for export space is compared with the code. `VS_W32_EN` is for a stage that is off.
    (Register::VGT_SHADER_STAGES_EN, 1 << 26 | 1 << 23),
    // `OVERRIDE_INTRINSIC_RATE` depends on the draw.
    (Register::DB_SHADER_CONTROL, 0xf << 25),
];

struct Launch {
    registers: HashMap<u16, u32>,
    code: Vec<Vec<u32>>,
    generation: Generation,
}

impl Launch {
    fn get(&self, register: Register) -> u32 {
        self.registers.get(&register.0).copied().unwrap_or(0)
    }

    fn instructions(&self, stage: usize) -> Vec<Inst> {
        let (mut rest, mut all) = (&self.code[stage][..], Vec::new());
        while !rest.is_empty() {
            let decoded = rdna::decode(self.generation, rest).unwrap();
            all.push(decoded.inst);
            rest = &rest[decoded.words..];
        }
        all
    }

    fn check_vgprs(&self, stage: usize, rsrc1: Register) {
        let all = self.instructions(stage);
        let end = all
            .iter()
            .flat_map(|inst| inst.reads().chain(inst.writes()))
            .map(|it| it.codes().end)
            .max();
        let vgprs = end
            .unwrap_or(0)
            .saturating_sub(Operand::vgpr(0).code().into());
        assert!(
            vgprs <= 8 * (self.get(rsrc1) as usize % 64 + 1),
            "the code names {vgprs} VGPRs"
        );
    }

    fn check_compute(&self, ours: &Pipeline) {
        let (reflection, rsrc2) = (ours.reflection(), self.get(COMPUTE_PGM_RSRC2));
        assert_eq!(self.get(COMPUTE_DISPATCH_INITIATOR) >> 15 & 1, 1, "wave32");
        assert_eq!(
            [0, 1, 2].map(|axis| self.get(Register(COMPUTE_NUM_THREAD_X + axis))),
            reflection.workgroup_size
        );
        assert_eq!(
            self.get(COMPUTE_PGM_RSRC1) & !0x3f,
            0x602f_0000,
            "denormals, clamping, WGP mode, ordered memory"
        );
        self.check_vgprs(0, COMPUTE_PGM_RSRC1);
        let last_axis = reflection
            .workgroup_size
            .iter()
            .rposition(|&side| side > 1)
            .unwrap_or(0) as u32;
        let lds = reflection.workgroup_bytes.next_multiple_of(1024) / 512;
        assert_eq!(
            rsrc2 & !0x3e,
            u32::from(reflection.scratch_bytes != 0) | 7 << 7 | last_axis << 11 | lds << 15
        );
    }

    fn check_graphics(&self, stages: &[Pipeline]) {
        for (stage, ours) in stages.iter().enumerate() {
            let object = pal::read(ours.code_object()).unwrap();
            if let hotshade::abi::StageSettings::Fragment(settings) =
                ours.reflection().settings.as_ref().unwrap()
            {
                assert!(
                    !settings
                        .parameters
                        .iter()
                        .any(|it| it.0 == Varying::PrimitiveIndex)
                );
                // A shader without any effect is left out.
                if !object.registers.has_export_memory() && !settings.writes_memory {
                    continue;
                }
                let coarse = self.get(DB_VRS_OVERRIDE_CNTL) & 0xf0;
                assert!(
                    self.generation != Generation::Rdna2 || coarse == 0,
                    "it may run once for several pixels"
                );
                let mask = self
                    .instructions(1)
                    .into_iter()
                    .find(|it| it.dst == Operand::M0)
                    .map(|it| it.src[0]);
                let user_sgprs = self.get(Register::SPI_SHADER_PGM_RSRC2_PS) >> 1 & 0x1f;
                assert!(
                    mask.is_none_or(|it| it == Operand::sgpr(user_sgprs as u16)),
                    "the primitive mask"
                );
            }
            for (register, mut wanted) in object.registers.iter() {
                // The driver adds the number of the vertex parameter, which is the same.
                wanted |= register
                    .0
                    .checked_sub(Register::input_control(0).0)
                    .filter(|&it| it < 32)
                    .unwrap_or(0) as u32;
                let free = FREE.iter().find(|it| it.0 == register).map_or(0, |it| it.1);
                // Mesa 26 declares one colour for any shader that has none, which speeds up drawing depth.
                let free =
                    free | u32::from(register == Register::SPI_SHADER_COL_FORMAT && wanted == 0);
                let found = self.get(register);
                assert_eq!(
                    found & !free,
                    wanted & !free,
                    "{register:x?} is {found:#x}, not {wanted:#x}"
                );
            }
            self.check_vgprs(
                stage,
                [
                    Register::SPI_SHADER_PGM_RSRC1_GS,
                    Register::SPI_SHADER_PGM_RSRC1_PS,
                ][stage],
            );
        }
        let asks = self
            .instructions(0)
            .iter()
            .any(|it| it.opcode == Opcode::SSendmsg && it.imm == 9);
        assert_eq!(
            asks,
            self.get(Register::VGT_SHADER_STAGES_EN) >> 26 & 1 == 0,
            "asking for export space"
        );
    }
}

fn launch_all() {
    let requests = Arc::new(Mutex::new(Vec::<Request>::new()));
    let (seen, directory) = (requests.clone(), tempfile::tempdir().unwrap());
    let options = Options::default()
        .directory(directory.path())
        .adjust_requests(move |request| {
            seen.lock().push(request.clone());
            request
        });
    // SAFETY: the GPU runs nothing.
    let (device, queue) = list::open(Some(unsafe { options.require_unchecked_radv() })).unwrap();
    let generation = Processor::of(Pipelines::require_radv(&device).unwrap())
        .unwrap()
        .generation;
    let shaders = env::var_os("SHADERS").expect("SHADERS must name the shared shaders");
    let (all, _) = list::prepare(
        &device,
        &Path::new(&shaders).join("bench/bevy/pipelines.json"),
        None,
    )
    .unwrap();
    let mut compiled = Vec::new();
    for (size, prepared) in (FIRST_SIZE..).zip(&all) {
        queue.submit([crate::launch::launch(&device, prepared, size)]);
        // An equal pipeline is shared, and makes no requests.
        let stages = std::mem::take(&mut *requests.lock());
        let fragment = stages.get(1).map(|it| direct::compile(it).unwrap());
        let first = stages
            .first()
            .map(|it| direct::compile(&it.clone().linked_to(fragment.as_ref())).unwrap());
        compiled.push(Vec::from_iter(first.into_iter().chain(fragment)));
    }
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();

    let mut checked = 0;
    for line in fs::read_to_string(env::var_os("HOTSHADE_RADEON_RECORD").unwrap())
        .unwrap()
        .lines()
    {
        let mut json: serde_json::Value = serde_json::from_str(line).unwrap();
        let index = (list::number(&json["size"]) as usize).wrapping_sub(FIRST_SIZE as usize);
        let Some(stages) = compiled.get(index).filter(|it| !it.is_empty()) else {
            continue;
        };
        let registers: Vec<(u16, u32)> = serde_json::from_value(json["registers"].take()).unwrap();
        let code = serde_json::from_value(json["code"].take()).unwrap();
        let launch = Launch {
            registers: registers.into_iter().collect(),
            code,
            generation,
        };
        println!("{}", all[index].listed["name"]);
        match stages[0].reflection().settings {
            Some(_) => launch.check_graphics(stages),
            None => launch.check_compute(&stages[0]),
        }
        checked += 1;
    }
    let pipelines = Pipelines::of(&device).unwrap();
    assert_eq!(
        (checked, checked + pipelines.calls().found),
        (pipelines.radv().pipelines, 100)
    );
}

#[test]
#[ignore = "needs Debian's Mesa, and the shared shaders"]
fn radeon_launches_our_code_as_it_needs_with_default_settings() {
    if is_inner() {
        return launch_all();
    }
    let gpus = env::var("HOTSHADE_RADEON_GPUS").unwrap_or("gfx1033 gfx1100".to_owned());
    // A Steam Deck in its gaming mode lets the player force half-rate shading.
    for (gpu, rate) in gpus
        .split_whitespace()
        .map(|gpu| (gpu, None))
        .chain([("gfx1033", Some("2x2"))])
    {
        let record = tempfile::NamedTempFile::new().unwrap();
        let options = ["--gpu", gpu, "--record", record.path().to_str().unwrap()];
        let mut command = on_radeon(
            &options,
            "registers::radeon_launches_our_code_as_it_needs_with_default_settings",
        );
        let (passed, text) = outcome(command.envs(rate.map(|it| ("RADV_FORCE_VRS", it))));
        assert!(passed, "{gpu}, {rate:?}: {text}");
    }
}
