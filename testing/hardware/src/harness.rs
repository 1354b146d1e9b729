//! A kernel that runs one of [`Sm::forms`] on edge cases, and stores all that it changes.
//!
//! Recorded results hold only for these operands, so they must not change.

use hotshade_device::{Device, Error, Workgroups};
use hotshade_isa::abi::{Reflection, Stage};
use hotshade_isa::cubin;
use hotshade_isa::sass::Opcode::*;
use hotshade_isa::sass::Operand::{Constant, Immediate, Register, Special, Uniform};
use hotshade_isa::sass::{
    Accepts, Control, File, Inst, Opcode, Operand, Order, Predicate, Sm, SpecialRegister, Unit,
    Width,
};

/// One for each pair of edge cases.
pub const THREADS: usize = INTEGERS.len() * INTEGERS.len();

#[rustfmt::skip]
pub const INTEGERS: [u32; 16] = [
    0, 1, 2, 31, 32, 33, 0xffff, 0x0100_0001, 0x1234_5678, 0x3c00_c000, 0x7c00_0001, 0x7fff_ffff,
    0x8000_0000, 0xfe00_83ff, 0xffff_fffe, 0xffff_ffff,
];
#[rustfmt::skip]
pub const FLOATS: [f32; 16] = [
    0.0, -0.0, 1.0, -0.5, 0.1, 2.5, -1.000_000_1, 6e-8, 1e-40, -f32::MIN_POSITIVE, 65_520.0, -3e9,
    f32::MAX, f32::INFINITY, f32::NEG_INFINITY, f32::NAN,
];

/// Each thread has four words: three operands, and bits for the predicates. They are also what
/// its memory accesses find.
const CELL_BYTES: u32 = 16;
const CELLS_BYTES: u32 = CELL_BYTES * THREADS as u32;

// `Sm::forms` uses R8 to R21, and UR8 to UR21.
const ID: Operand = Register(0);
const STACK: Operand = Register(1);
const OUTPUT: Operand = Register(2);
const GLOBAL_CELL: Operand = Register(4);
const WINDOW_CELL: Operand = Register(6);
const SPARE: Operand = Register(7);
const CELL: u8 = 24;
const DESCRIPTOR: u8 = 4;
const WINDOW_BASE: (u8, u32) = (6, 0x40);

/// Its operands are then high words.
fn takes_doubles(form: &Inst) -> bool {
    form.opcode
        .accepts(0)
        .contains(Accepts::FLOAT | Accepts::PAIR)
        || matches!(form.opcode, MufuRcp64h | MufuRsq64h)
}

pub fn operands(form: &Inst, thread: usize) -> [u32; 4] {
    let accepts = form.opcode.accepts(0) | form.opcode.accepts(1);
    let edges = match form.opcode {
        _ if takes_doubles(form) => FLOATS.map(|value| (f64::from(value).to_bits() >> 32) as u32),
        AtomgF32 | RedgF32 => FLOATS.map(f32::to_bits),
        _ if accepts.contains(Accepts::FLOAT) && !accepts.contains(Accepts::HALVES) => {
            FLOATS.map(f32::to_bits)
        }
        _ => INTEGERS,
    };
    let (row, column) = (thread / edges.len(), thread % edges.len());
    let scattered = (thread as u32).wrapping_mul(0x9e37_79b9).rotate_left(9);
    [
        edges[row],
        edges[column],
        edges[(3 * row + 5 * column + 1) % edges.len()],
        scattered,
    ]
}

/// Whether `form` has a result that this can observe, and no access at a fixed address. Textures are
/// left to the witnesses and the shaders, and so is a shuffle from lanes that a guard leaves out.
pub fn can_run(form: &Inst) -> bool {
    let accesses = || form.reads().into_iter().chain(form.writes());
    let is_fixed = match form.opcode.unit() {
        Unit::Global | Unit::Shared => form.src[0] == Operand::RZ,
        Unit::Constant => matches!(form.src[0], Constant { offset: 64.., .. }),
        _ => false,
    };
    (!form.writes().is_empty() || changes_memory(form))
        && !is_fixed
        && !matches!(form.opcode.unit(), Unit::Branch | Unit::Texture)
        && (form.guard == Predicate::TRUE
            || !matches!(form.opcode, ShflIdx | ShflUp | ShflDown | ShflBfly))
        && accesses().all(|access| access.file != File::UniformPredicate)
}

fn changes_memory(form: &Inst) -> bool {
    matches!(
        form.opcode,
        Stg | Stl
            | Sts
            | Atomg
            | AtomgCas
            | AtomgF32
            | Redg
            | RedgF32
            | Atoms
            | AtomsCas
            | AtomsInc
    )
}

/// A device's output as 32-bit words.
pub fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes)
}

/// Each word that the threads stored, in rows of [`THREADS`].
pub fn run(sm: &'static Sm, form: &Inst, device: &mut dyn Device) -> Result<Vec<u8>, Error> {
    let mut kernel = Builder {
        sm,
        code: Vec::new(),
        rows: 0,
    };
    kernel.prologue();
    kernel.subject(*form);
    kernel.results(form);
    kernel.push(Inst::new(Exit));

    let size = [THREADS as u32, 1, 1];
    let constants =
        Vec::from_iter((0..16).flat_map(|word| (1.75f32 - word as f32 * 0.3).to_le_bytes()));
    let mut cubin = cubin::Kernel::new(sm, "form", &kernel.code, size);
    (cubin.registers, cubin.argument_bytes, cubin.constant_data) =
        (u32::from(CELL) + 4, 8, &constants);
    (cubin.shared_bytes, cubin.local_bytes) = (CELLS_BYTES, CELL_BYTES);
    let loaded = device.load(
        &cubin::write(&cubin),
        &Reflection::new(device.target(), "form".into(), Stage::Compute, size),
    )?;

    let output_bytes = 4 * THREADS * kernel.rows;
    let cells = (0..THREADS)
        .flat_map(|thread| operands(form, thread))
        .flat_map(u32::to_le_bytes);
    let buffer = device.upload(&Vec::from_iter(cells.chain(vec![0; output_bytes])))?;
    device.launch(loaded, &buffer.0.to_le_bytes(), Workgroups::Direct([1; 3]))?;
    let output = device.download(buffer.offset(CELLS_BYTES.into()), output_bytes)?;
    device.unload(loaded).and(device.free(buffer))?;
    Ok(output)
}

struct Builder {
    sm: &'static Sm,
    code: Vec<u128>,
    rows: usize,
}

impl Builder {
    /// Schedules as ptxas does when it does not optimise.
    fn push(&mut self, mut inst: Inst) {
        inst.control = Control::stall(Control::MAX_STALL);
        inst.control.wait = 0b11;
        let has_result = inst.dst != Operand::None || inst.opcode == Dsetp;
        inst.control.write_scoreboard =
            (self.sm.writes_late(inst.opcode) && has_result).then_some(0);
        inst.control.read_scoreboard = changes_memory(&inst).then_some(1);
        self.code.push(self.sm.encode(&inst));
    }

    fn emit(
        &mut self,
        opcode: Opcode,
        dst: Operand,
        src: &[Operand],
        change: impl FnOnce(&mut Inst),
    ) {
        let mut inst = Inst::with(opcode, dst, src);
        inst.uniform = matches!(opcode, Ldg | Stg).then_some(DESCRIPTOR);
        change(&mut inst);
        self.push(inst);
    }

    fn plain(&mut self, opcode: Opcode, dst: Operand, src: &[Operand]) {
        self.emit(opcode, dst, src, |_| {});
    }

    fn prologue(&mut self) {
        let launch = |offset| Constant {
            bank: cubin::LAUNCH_BANK,
            offset,
        };
        let pair = |inst: &mut Inst| inst.width = Width::B64;
        self.plain(
            Ldc,
            STACK,
            &[launch(cubin::STACK_POINTER_OFFSET), Operand::RZ],
        );
        self.plain(
            Iadd3,
            STACK,
            &[STACK, Immediate(CELL_BYTES.wrapping_neg()), Operand::RZ],
        );
        self.emit(
            Uldc,
            Uniform(DESCRIPTOR),
            &[launch(self.sm.generation.global_descriptor_offset)],
            pair,
        );
        self.plain(Umov, Uniform(WINDOW_BASE.0), &[Immediate(WINDOW_BASE.1)]);
        for first in [8, 12, 16, 20] {
            self.emit(
                Uldc,
                Uniform(first),
                &[Constant {
                    bank: cubin::DATA_BANK,
                    offset: 4 * u16::from(first - 8),
                }],
                pair,
            );
        }
        self.plain(S2r, ID, &[Special(SpecialRegister::TidX)]);
        self.emit(
            Ldc,
            OUTPUT,
            &[launch(self.sm.generation.arguments_offset), Operand::RZ],
            pair,
        );
        self.plain(ImadWide, GLOBAL_CELL, &[ID, Immediate(CELL_BYTES), OUTPUT]);
        self.plain(ImadWide, OUTPUT, &[ID, Immediate(4), OUTPUT]);
        self.emit(Ldg, Register(CELL), &[GLOBAL_CELL], |inst| {
            inst.width = Width::B128
        });
        // The destinations, which a false guard must leave alone, and then the three sources.
        for (to, word) in [
            (8, 3),
            (9, 3),
            (10, 3),
            (11, 3),
            (12, 0),
            (16, 1),
            (17, 2),
            (18, 0),
            (19, 3),
            (20, 2),
            (21, 0),
        ] {
            self.plain(Mov, Register(to), &[Register(CELL + word)]);
        }
        for index in 0..Predicate::COUNT {
            let sources = [Register(CELL + 3), Immediate(1 << index), Operand::RZ];
            self.emit(Lop3, Operand::RZ, &sources, |inst| {
                (inst.lut, inst.predicate_dst[0]) = (0xc0, Predicate::new(index))
            });
        }
    }

    /// Points the form's address at the thread's cell, and adds the form.
    fn subject(&mut self, mut form: Inst) {
        if form
            .opcode
            .accepts(0)
            .contains(Accepts::FLOAT | Accepts::PAIR)
        {
            // Only the last source has a low word, so that the others keep their zeros and infinities.
            for (word, low) in [(0, Operand::RZ), (1, Operand::RZ), (2, Register(CELL + 3))] {
                self.plain(Mov, Register(12 + 4 * word), &[low]);
                self.plain(Mov, Register(13 + 4 * word), &[Register(CELL + word)]);
            }
        }
        let back = form.offset.wrapping_neg().cast_unsigned();
        if let Some([_, store]) = window_accesses(&form) {
            if store == Stl {
                self.plain(Mov, WINDOW_CELL, &[STACK]);
            } else {
                self.emit(
                    Lea,
                    WINDOW_CELL,
                    &[ID, Immediate(self.sm.generation.shared_base)],
                    |inst| inst.shift = CELL_BYTES.ilog2() as u8,
                );
            }
            self.emit(
                store,
                Operand::None,
                &[WINDOW_CELL, Register(CELL)],
                |inst| inst.width = Width::B128,
            );
            form.uniform = form.uniform.map(|_| WINDOW_BASE.0);
            let back = back.wrapping_sub(form.uniform.map_or(0, |_| WINDOW_BASE.1));
            self.plain(
                Iadd3,
                form.src[0],
                &[WINDOW_CELL, Immediate(back), Operand::RZ],
            );
        } else if form.opcode.unit() == Unit::Global {
            self.plain(Mov, SPARE, &[Immediate(back)]);
            self.emit(
                ImadWide,
                form.src[0],
                &[SPARE, Immediate(1), GLOBAL_CELL],
                |inst| inst.signed = true,
            );
        } else if form.opcode == Ldc {
            self.emit(
                Lop3,
                Register(16),
                &[ID, Immediate(0x18), Operand::RZ],
                |inst| inst.lut = 0xc0,
            );
        }
        self.push(form);
    }

    fn results(&mut self, form: &Inst) {
        for access in form.writes() {
            for number in access.first..access.first + access.count {
                match access.file {
                    File::Register => self.plain(Mov, SPARE, &[Register(number)]),
                    File::Uniform => self.plain(Mov, SPARE, &[Uniform(number)]),
                    _ => self.emit(Sel, SPARE, &[Operand::RZ, Immediate(1)], |inst| {
                        inst.predicate_src[0] = !Predicate::new(number)
                    }),
                }
                self.store(SPARE);
            }
        }
        if changes_memory(form) {
            let (load, cell, order) = match window_accesses(form) {
                Some([load, _]) => (load, WINDOW_CELL, Order::Weak),
                None => (Ldg, GLOBAL_CELL, Order::StrongGpu),
            };
            self.emit(load, Register(CELL), &[cell], |inst| {
                (inst.width, inst.order) = (form.width, order)
            });
            (0..form.width.registers()).for_each(|word| self.store(Register(CELL + word)));
        }
    }

    fn store(&mut self, value: Operand) {
        let offset = CELLS_BYTES as usize + 4 * THREADS * self.rows;
        self.emit(Stg, Operand::None, &[OUTPUT, value], |inst| {
            inst.offset = offset as i32
        });
        self.rows += 1;
    }
}

/// The plain load and store of the form's address space, if that is shared or local.
fn window_accesses(form: &Inst) -> Option<[Opcode; 2]> {
    match form.opcode {
        Ldl | Stl => Some([Ldl, Stl]),
        Lds | Sts | Atoms | AtomsCas | AtomsInc => Some([Lds, Sts]),
        _ => None,
    }
}
