//! The CUDA and HIP devices, through the test driver.

use hotshade::{Pipeline, Request, Shader, Target, Vendor, direct};
use hotshade_device::gpu::{Api, Gpu, GpuDevice};
use hotshade_device::{
    Address, Aspect, Device, Dispatch, Error, Region, TextureDescription, TextureDimension,
    Workgroups,
};
use hotshade_isa::abi::{Packing, TextureFormat, ViewDimension};
use hotshade_isa::cubin;
use hotshade_isa::sass::SM_90;
use hotshade_witnesses::{Witness, code_objects};

const COUNTER: &str = "
@group(0) @binding(0) var<storage, read_write> data: array<atomic<u32>>;
@compute @workgroup_size(3, 2)
fn größe(@builtin(num_workgroups) counts: vec3u) { atomicAdd(&data[0], counts.y); }";

fn gpus(api: Api) -> Vec<Gpu> {
    api.gpus_of(&hotshade_test_driver::path()).unwrap()
}

fn open(api: Api, index: usize) -> GpuDevice {
    gpus(api)[index].open().unwrap()
}

/// One with sm_90, and one with sm_86.
fn nvidia_devices() -> [GpuDevice; 2] {
    [1, 2].map(|index| open(Api::Cuda, index))
}

fn devices() -> impl Iterator<Item = GpuDevice> {
    nvidia_devices()
        .into_iter()
        .chain([1, 3, 4].map(|index| open(Api::Hip, index)))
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
    use Target::{Gfx1033, Gfx1100, Gfx1201, Sm86, Sm90};
    for (api, library, chip, targets) in [
        (
            Api::Cuda,
            "NVIDIA's driver",
            "GPU 0 (sm_75), only for sm_80",
            &[Sm90, Sm86][..],
        ),
        (
            Api::Hip,
            "AMD's HIP runtime",
            "Radeon 0 (gfx900), only for gfx1",
            &[Gfx1100, Gfx1100, Gfx1033, Gfx1201],
        ),
    ] {
        refused(
            api.gpus_of("no-such-file".as_ref()),
            &format!("{library} cannot be loaded: no-such-file"),
        );
        let gpus = gpus(api);
        assert_eq!(Vec::from_iter(gpus.iter().flat_map(Gpu::target)), targets);
        refused(
            gpus[0].open(),
            &format!("no target for the Emulated {chip}"),
        );
    }
}

#[test]
fn memory_is_zeroed_and_bounded_on_any_thread() {
    devices().for_each(check_memory);
}

fn check_memory(mut device: GpuDevice) {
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
    devices().for_each(check_launches);
}

fn check_launches(mut device: GpuDevice) {
    let pipeline = compile(device.target());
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
    let most = 0xffff + u32::from(device.target().vendor() == Vendor::Amd);
    for counts in [[1 << 31, 1, 1], [1, most + 1, 1], [1, 1, most + 1]] {
        let counts = Workgroups::Direct(counts);
        refused(dispatch.launch(&mut device, kernel, counts), "at most");
    }
    refused(
        device.launch(kernel, &[0; 8], one),
        "takes 80 bytes of arguments",
    );
    device.unload(kernel).unwrap();
    refused(dispatch.launch(&mut device, kernel, one), "is not loaded");
}

#[test]
fn kernels_of_ptxas_with_two_parameters_and_with_textures_run() {
    for mut device in nvidia_devices() {
        for (file, name, size) in [
            ("workgroup", "matrix_product", [8, 8, 1]),
            ("textures", "texture_fetches", [64, 1, 1]),
            ("textures", "surface_accesses", [64, 1, 1]),
        ] {
            let (_, code) = code_objects(device.target())
                .iter()
                .find(|cubin| cubin.0 == file)
                .unwrap();
            let witness = Witness::all()
                .into_iter()
                .find(|witness| witness.name == name)
                .unwrap();
            let output = witness.run(&mut device, code, size).unwrap();
            assert_eq!(witness.check(&output), Ok(()));
        }
    }
}

#[test]
fn hip_errors_name_the_call_and_its_cause() {
    let (mut device, pipeline) = (open(Api::Hip, 2), compile(Target::Gfx1100));
    let (code, reflection) = (pipeline.code_object(), pipeline.reflection());
    let other = compile(Target::Sm86);
    refused(
        device.load(other.code_object(), other.reflection()),
        "the code is for sm_86",
    );
    refused(
        device.load(other.code_object(), reflection),
        "cannot be loaded",
    );
    refused(
        device.load(&code[..code.len() - 1], reflection),
        "cannot be loaded",
    );
    refused(
        device.load(compile(Target::Gfx1030).code_object(), reflection),
        "it is for gfx10-3-generic, not for gfx1100",
    );
    let vertex = Shader::wgsl("@vertex fn main() -> @builtin(position) vec4f { return vec4f(); }");
    let vertex = direct::compile(&Request::new(&vertex, Target::Gfx1100)).unwrap();
    refused(
        device.load(vertex.code_object(), vertex.reflection()),
        "only compute shaders",
    );

    let kernel = device.load(code, reflection).unwrap();
    let wild = device.launch(kernel, &[0; 80], Workgroups::Direct([1; 3]));
    assert!(matches!(wild, Err(Error::Fault(_))));
    refused(
        device.allocate(4),
        "hipMalloc failed: unspecified launch failure (hipErrorLaunchFailure)",
    );
}

#[test]
fn cuda_errors_name_the_call_and_its_cause() {
    let mut device = open(Api::Cuda, 1);
    let pipeline = compile(Target::Sm90);
    let other = compile(Target::Gfx1100);
    let (code, reflection) = (pipeline.code_object(), pipeline.reflection());
    refused(
        device.load(other.code_object(), other.reflection()),
        "the code is for gfx1100",
    );
    refused(
        device.load(&code[..code.len() - 1], reflection),
        "not a well-formed",
    );
    refused(
        device.load(compile(Target::Sm86).code_object(), reflection),
        "it is for sm_86, not for sm_90",
    );
    let nonsense = cubin::write(&cubin::Kernel::new(
        &SM_90,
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
fn textures_of_every_format_start_as_zero_and_keep_their_bytes() {
    devices().for_each(check_formats);
}

fn check_formats(mut device: GpuDevice) {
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
        if description.samples > 1 && !device.has_multisampling() {
            refused(device.create_texture(&description), "only one sample");
            continue;
        }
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
        let is_refused = |device: &mut GpuDevice| {
            refused(
                device.prepare_views(&[view.id], &[], false),
                "does not exist",
            )
        };
        if device.target().vendor() == Vendor::Nvidia {
            is_refused(&mut device);
        }
        device.destroy_view(view.id).unwrap();
        is_refused(&mut device);
    }
}

#[test]
fn a_cube_follows_writes_to_its_layers() {
    devices().for_each(check_cube);
}

fn check_cube(mut device: GpuDevice) {
    let source = "
@group(0) @binding(0) var<storage, read_write> seen: f32;
@group(0) @binding(1) var cube: texture_cube<f32>;
@group(0) @binding(2) var filters: sampler;
@group(0) @binding(3) var layer: texture_storage_2d<r32float, write>;
@compute @workgroup_size(1) fn main() {
    seen = textureSampleLevel(cube, filters, vec3(0, 2, 0), 0).r;
    textureStore(layer, vec2(0), vec4(seen + 1));
}";
    let pipeline = direct::compile(&Request::new(&Shader::wgsl(source), device.target())).unwrap();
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
    let sampler = device.create_sampler(&Default::default()).unwrap();
    let seen = device.allocate(4).unwrap();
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
    if device.target().vendor() == Vendor::Nvidia {
        refused(
            dispatch
                .bind_view(0, 3, cube)
                .launch(&mut device, kernel, one),
            "cannot be a storage texture",
        );
    }
}
