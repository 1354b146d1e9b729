//! The emulator as a `Device`: memory, loading and launching.

use hotshade_device::{Address, Device, Error, Workgroups};
use hotshade_emulator::Emulator;
use hotshade_isa::rdna::{Opcode::*, Processor};
use hotshade_isa::{Target, abi, hsa};

use crate::program::*;

#[track_caller]
fn refused<T: std::fmt::Debug>(result: Result<T, Error>, cause: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn memory_is_zeroed_bounded_and_addressed_by_byte() {
    let mut device = Emulator::new(Target::Gfx1100);
    let address = device.allocate(10).unwrap();
    device
        .write(address.offset(3), &[1, 2, 3, 4, 5, 6])
        .unwrap();
    assert_eq!(
        device.download(address.offset(1), 9).unwrap(),
        [0, 0, 1, 2, 3, 4, 5, 6, 0]
    );
    refused(
        device.write(address.offset(9), &[0; 2]),
        "not inside one allocation",
    );
    refused(
        device.download(Address(u64::MAX), 2),
        "not inside one allocation",
    );
    refused(device.free(address.offset(4)), "no allocation starts");
    refused(device.allocate(u64::MAX), "cannot allocate");
    device.free(address).unwrap();
    refused(device.download(address, 1), "not inside one allocation");
}

#[test]
fn an_indirect_launch_reads_its_counts() {
    let mut device = Emulator::new(Target::Gfx1100);
    let count = [
        set(v(3), 1),
        op(BufferAtomicAddU32, NONE, &[NONE, BUFFER, NONE, v(3)]),
    ];
    let kernel = device
        .load(
            &code_object(Target::Gfx1100, &count),
            &reflection(Target::Gfx1100, "test", [WORDS, 1, 1]),
        )
        .unwrap();
    let buffer = device.upload(&bytes(&[0, 5, 3, 2])).unwrap();
    let arguments = bytes(&abi::buffer_descriptor(Target::Gfx1100, buffer.0, 4));
    for workgroups in [
        Workgroups::Indirect(buffer.offset(4)),
        Workgroups::Direct([7, 0, 1]),
    ] {
        device.launch(kernel, &arguments, workgroups).unwrap();
        assert_eq!(words(&device.download(buffer, 4).unwrap()), [30 * WORDS]);
    }
    assert_eq!(device.statistics().instructions, 30 * 2 * 7);
    let one = Workgroups::Direct([1; 3]);
    refused(
        device.launch(kernel, &[0; 8], one),
        "takes 16 bytes of arguments",
    );
    device.unload(kernel).unwrap();
    refused(device.launch(kernel, &arguments, one), "is not loaded");
}

#[test]
fn loading_names_what_is_wrong() {
    let mut device = Emulator::new(Target::Gfx1100);
    let good = reflection(Target::Gfx1100, "test", [WORDS, 1, 1]);
    refused(device.load(b"\x7fELF", &good), "not a well-formed");
    refused(
        device.load(
            &code_object(Target::Gfx1100, &[]),
            &reflection(Target::Gfx1100, "other", [WORDS, 1, 1]),
        ),
        "no kernel `other`",
    );
    refused(
        device.load(
            &code_object(Target::Gfx1100, &[]),
            &reflection(Target::Gfx1100, "test", [8, 8, 1]),
        ),
        "another workgroup size",
    );
    let mut old = good.clone();
    old.abi_version = 0;
    refused(
        device.load(&code_object(Target::Gfx1100, &[]), &old),
        "version 0",
    );

    let mut load = |code: &[u32], lds_bytes| {
        let mut kernel = hsa::Kernel::new(
            Processor::of(Target::Gfx1100).unwrap(),
            "test",
            code,
            [WORDS, 1, 1],
        );
        kernel.lds_bytes = lds_bytes;
        device.load(&hsa::write(&kernel), &good)
    };
    refused(
        load(&[0xd613_0000, 0x000c_0401], 0),
        "`v_fma_f32 v0, s1, s2, s3`: it reads more than 2",
    );
    refused(load(&[0xffff_ffff], 0), "starts no instruction");
    refused(load(&[0xbfb0_0000], 1 << 17), "more than 64 KiB");
}
