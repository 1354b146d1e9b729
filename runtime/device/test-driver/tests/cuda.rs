//! The CUDA device, through the test driver.

use hotshade::{Pipeline, Request, Shader, Target, direct};
use hotshade_device::cuda::{Cuda, Gpu};
use hotshade_device::{
    Address, Aspect, Device, Dispatch, Error, Region, TextureDescription, TextureDimension,
    Workgroups,
};
use hotshade_isa::abi::{Packing, TextureFormat, ViewDimension};
use hotshade_isa::cubin;
use hotshade_witnesses::{CUBINS, Witness};

const COUNTER: &str = "
@group(0) @binding(0) var<storage, read_write> data: array<atomic<u32>>;
@compute @workgroup_size(3, 2)
fn größe(@builtin(num_workgroups) counts: vec3u) { atomicAdd(&data[0], counts.y); }";

fn gpus() -> Vec<Gpu> {
    Gpu::all_of(&hotshade_test_driver::path()).unwrap()
}

fn open() -> Cuda {
    gpus()[1].open().unwrap()
}

fn compile(target: Target) -> Pipeline {
    direct::compile(&Request::new(&Shader::wgsl(COUNTER), target)).unwrap()
}

#[track_caller]
fn refused<T>(result: Result<T, Error>, cause: &str) {
    let error = result.err().expect(cause).to_string();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn a_missing_driver_or_another_chip_is_named() {
    refused(
        Gpu::all_of("no-such-driver".as_ref()),
        "driver cannot be loaded: no-such-driver",
    );
    let gpus = gpus();
    assert_eq!(
        Vec::from_iter(gpus.iter().map(Gpu::target)),
        [None, Some(Target::Sm90)]
    );
    refused(
        gpus[0].open(),
        "compiles for sm_90, and not for the Emulated GPU 0 (sm_86)",
    );
}

#[test]
fn memory_is_zeroed_and_bounded_on_any_thread() {
    let mut device = open();
    let address = device.allocate(10).unwrap();
    device.write(address.offset(3), &[1, 2]).unwrap();
    let mut device = std::thread::spawn(move || {
        assert_eq!(device.download(address.offset(2), 4).unwrap(), [0, 1, 2, 0]);
        device
    })
    .join()
    .unwrap();
    refused(
        device.write(address.offset(9), &[0; 2]),
        "not inside one allocation",
    );
    refused(device.download(Address(0), 1), "not inside one allocation");
    refused(device.free(address.offset(4)), "no allocation starts");
    refused(device.allocate(1 << 60), "cannot allocate");
    refused(device.allocate(u64::MAX), "cannot allocate");
    let empty = device.upload(&[]).unwrap();
    device.free(empty).and(device.free(address)).unwrap();
    refused(device.download(address, 1), "not inside one allocation");
}

#[test]
fn our_code_launches_directly_and_indirectly() {
    let (mut device, pipeline) = (open(), compile(Target::Sm90));
    let unaligned = [&[0], pipeline.code_object()].concat();
    let kernel = device.load(&unaligned[1..], pipeline.reflection()).unwrap();
    let buffer = device
        .upload([0, 5, 3, 2].map(u32::to_le_bytes).as_flattened())
        .unwrap();
    let mut dispatch = Dispatch::new(pipeline.reflection());
    dispatch.bind(0, 0, buffer, 4);
    for (workgroups, total, runs) in [
        (Workgroups::Indirect(buffer.offset(4)), 540u32, true),
        (Workgroups::Direct([7, 0, 1]), 540, false),
        (Workgroups::Direct([1, 2, 1]), 564, true),
    ] {
        dispatch.launch(&mut device, kernel, workgroups).unwrap();
        assert_eq!(device.download(buffer, 4).unwrap(), total.to_le_bytes());
        assert_eq!(device.last_launch_time().is_some(), runs);
    }
    let one = Workgroups::Direct([1; 3]);
    refused(
        dispatch.launch(&mut device, kernel, Workgroups::Direct([1, 1, 1 << 16])),
        "at most",
    );
    refused(
        device.launch(kernel, &[0; 8], one),
        "takes 80 bytes of arguments",
    );
    device.unload(kernel).unwrap();
    refused(dispatch.launch(&mut device, kernel, one), "is not loaded");
}

#[test]
fn a_kernel_of_ptxas_with_two_parameters_runs() {
    let witness = Witness::all()
        .into_iter()
        .find(|witness| witness.name == "matrix_product")
        .unwrap();
    let output = witness.run(&mut open(), CUBINS[4].1, [8, 8, 1]).unwrap();
    assert_eq!(witness.check(&output), Ok(()));
}

#[test]
fn errors_name_the_call_and_its_cause() {
    let (mut device, pipeline, other) = (open(), compile(Target::Sm90), compile(Target::Gfx1100));
    let (code, reflection) = (pipeline.code_object(), pipeline.reflection());
    refused(
        device.load(other.code_object(), other.reflection()),
        "the code is for gfx1100",
    );
    refused(
        device.load(&code[..code.len() - 1], reflection),
        "not a well-formed",
    );
    let nonsense = cubin::write(&cubin::Kernel::new(
        "größe",
        &[!0],
        reflection.workgroup_size,
    ));
    refused(
        device.load(&nonsense, reflection),
        "cuModuleGetFunction failed: device kernel image is invalid (CUDA_ERROR_INVALID_IMAGE)",
    );

    let kernel = device.load(code, reflection).unwrap();
    let wild = device.launch(kernel, &[0; 80], Workgroups::Direct([1; 3]));
    assert!(matches!(wild, Err(Error::Fault(_))));
    refused(
        wild,
        "unspecified launch failure (CUDA_ERROR_LAUNCH_FAILED)",
    );
    refused(
        device.allocate(4),
        "cuMemAlloc failed: unspecified launch failure",
    );
}

#[test]
fn the_texture_kernels_of_ptxas_run() {
    let (_, code) = CUBINS
        .into_iter()
        .find(|(file, _)| *file == "textures")
        .unwrap();
    for name in ["texture_fetches", "surface_accesses"] {
        let witness = Witness::all()
            .into_iter()
            .find(|witness| witness.name == name)
            .unwrap();
        let output = witness.run(&mut open(), code, [64, 1, 1]).unwrap();
        assert_eq!(witness.check(&output), Ok(()));
    }
}

#[test]
fn textures_of_every_format_start_as_zero_and_keep_their_bytes() {
    let mut device = open();
    for (&format, is_multisampled) in TextureFormat::ALL
        .iter()
        .flat_map(|format| [(format, false), (format, true)])
    {
        let mut description = TextureDescription::new(TextureDimension::D2, format, [24, 24, 6]);
        let dimension = if is_multisampled && format.channels().block_size() == 1 {
            (description.samples, description.size) = (4, [12, 12, 6]);
            ViewDimension::D2MultisampledArray
        } else {
            description.levels = 2;
            [ViewDimension::Cube, ViewDimension::D2][usize::from(is_multisampled)]
        };
        let texture = device.create_texture(&description).unwrap();
        let has_both = format.channels().packing == Packing::DepthStencil;
        let aspect = if has_both {
            Aspect::Stencil
        } else {
            Aspect::All
        };
        let whole = Region {
            aspect,
            ..description.region(description.levels - 1)
        };
        let part = Region {
            origin: [4, 8, 1],
            size: [8, 4, 2],
            ..whole
        };
        // With the top bit of red set, a shared exponent is the least that it can be.
        let byte = |index: u64| (index % 127 + 1) as u8 | u8::from(index % 4 == 1);
        let bytes = Vec::from_iter((0..description.region_bytes(&part)).map(byte));
        device.write_texture(texture, &part, &bytes).unwrap();
        let mut read = vec![1; description.region_bytes(&whole) as usize];
        device.read_texture(texture, &whole, &mut read).unwrap();
        read.retain(|&byte| byte != 0);
        assert_eq!(read, bytes, "{format:?}");

        let view = device
            .create_view(texture, &description.view(dimension))
            .unwrap();
        device.prepare_views(&[view.id], &[], false).unwrap();
        device.destroy_texture(texture).unwrap();
        refused(
            device.prepare_views(&[view.id], &[], false),
            "does not exist",
        );
        device.destroy_view(view.id).unwrap();
    }
}

#[test]
fn a_cube_follows_writes_to_its_layers() {
    let source = "
@group(0) @binding(0) var<storage, read_write> seen: f32;
@group(0) @binding(1) var cube: texture_cube<f32>;
@group(0) @binding(2) var filters: sampler;
@group(0) @binding(3) var layer: texture_storage_2d<r32float, write>;
@compute @workgroup_size(1) fn main() {
    seen = textureSampleLevel(cube, filters, vec3(0, 2, 0), 0).r;
    textureStore(layer, vec2(0), vec4(seen + 1));
}";
    let (mut device, pipeline) = (
        open(),
        direct::compile(&Request::new(&Shader::wgsl(source), Target::Sm90)).unwrap(),
    );
    let kernel = device
        .load(pipeline.code_object(), pipeline.reflection())
        .unwrap();
    let description =
        TextureDescription::new(TextureDimension::D2, TextureFormat::R32Float, [1, 1, 7]);
    let texture = device.create_texture(&description).unwrap();
    let [cube, layer] =
        [(ViewDimension::Cube, 1), (ViewDimension::D2, 3)].map(|(dimension, first_layer)| {
            let view = hotshade_device::ViewDescription {
                first_layer,
                ..description.view(dimension)
            };
            device.create_view(texture, &view).unwrap()
        });
    let (sampler, seen) = (
        device.create_sampler(&Default::default()).unwrap(),
        device.allocate(4).unwrap(),
    );
    let mut dispatch = Dispatch::new(pipeline.reflection());
    dispatch
        .bind(0, 0, seen, 4)
        .bind_view(0, 1, cube)
        .bind_sampler(0, 2, sampler)
        .bind_view(0, 3, layer);
    let one = Workgroups::Direct([1; 3]);
    for expected in [0f32, 1.0, 10.0, 11.0] {
        if expected == 10.0 {
            device
                .write_texture(
                    texture,
                    &description.region(0),
                    &10f32.to_le_bytes().repeat(7),
                )
                .unwrap();
        }
        dispatch.launch(&mut device, kernel, one).unwrap();
        assert_eq!(device.download(seen, 4).unwrap(), expected.to_le_bytes());
    }
    refused(
        dispatch
            .bind_view(0, 3, cube)
            .launch(&mut device, kernel, one),
        "cannot be a storage texture",
    );
}
