//! The driver way. Each test runs on a device of the native way, which needs no GPU, and on lavapipe:
//! `env $(testing/install/lavapipe) cargo test -p hotshade-wgpu --test driver -- --ignored`.

mod gpu;
mod wrapped;

use std::sync::Arc;

use hotshade::foreign::{Foreign, Order};
use hotshade::{Budget, ErrorKind, Language, Log, Origin, Recorder, Runtime, Shader};
use hotshade_wgpu::{ComputeRequest, Driver, RenderRequest, Stage};

use crate::gpu::Gpu;

macro_rules! on_both_devices {
    ($($test:ident)*) => {$(
        mod $test {
            #[test]
            fn emulated() {
                super::$test(&super::Gpu::emulated());
            }

            #[test]
            #[ignore = "needs lavapipe"]
            fn lavapipe() {
                super::$test(&super::Gpu::lavapipe());
            }
        }
    )*};
}

on_both_devices! {
    compute_pipelines_run_and_are_shared
    render_pipelines_have_their_state
    what_wgpu_refuses_is_an_error
    a_log_warms_the_next_run
}

const ADD: &str = "override amount: u32;
    @group(0) @binding(0) var<storage, read_write> total: u32;
    @compute @workgroup_size(1) fn add() { total += amount; }";

const STORAGE: wgpu::BindGroupLayoutEntry = wgpu::BindGroupLayoutEntry {
    binding: 0,
    visibility: wgpu::ShaderStages::COMPUTE,
    ty: wgpu::BindingType::Buffer {
        ty: wgpu::BufferBindingType::Storage { read_only: false },
        has_dynamic_offset: false,
        min_binding_size: None,
    },
    count: None,
};

fn driver(gpu: &Gpu, builder: hotshade::Builder) -> Driver {
    Driver::new(
        Arc::new(builder.no_cache_directory().build().unwrap()),
        &gpu.device,
    )
}

fn add(amount: f64) -> ComputeRequest {
    let stage = Stage::new(&Shader::wgsl(ADD), "add").override_value("amount", amount);
    ComputeRequest::new(stage).layout(&[&[STORAGE]], 0)
}

/// A counter-clockwise triangle over everything, whose colour is an instance's four bytes.
fn triangle(target: wgpu::ColorTargetState) -> RenderRequest {
    let vertex = "#version 330\nin vec4 color; out vec4 other, shade; void main() { other = -color; shade = color;
        gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }";
    let fragment = "#version 330\nin vec4 shade; void main() { gl_FragColor = shade; }";
    let colors = wgpu::VertexBufferLayout {
        array_stride: 4,
        step_mode: wgpu::VertexStepMode::Instance,
        attributes: &wgpu::vertex_attr_array![0 => Unorm8x4],
    };
    RenderRequest::new(&Shader::new(Language::GlslVertex, vertex))
        .vertex_buffers(&[Some(colors)])
        .fragment(
            &Shader::new(Language::GlslFragment, fragment),
            &[Some(target)],
        )
}

fn adding() -> wgpu::ColorTargetState {
    let sum = wgpu::BlendComponent {
        dst_factor: wgpu::BlendFactor::One,
        ..Default::default()
    };
    wgpu::ColorTargetState {
        format: gpu::FORMAT,
        blend: Some(wgpu::BlendState {
            color: sum,
            alpha: wgpu::BlendComponent::REPLACE,
        }),
        write_mask: wgpu::ColorWrites::all() - wgpu::ColorWrites::GREEN,
    }
}

const TWO_COLORS: [u8; 8] = [1, 2, 3, 4, 10, 20, 30, 40];

fn compute_pipelines_run_and_are_shared(gpu: &Gpu) {
    let driver = driver(gpu, Runtime::builder());
    let make = |request: ComputeRequest| driver.compute(&request).wait().unwrap();
    let (five, seven) = (make(add(5.0)), make(add(7.0)));
    assert_eq!(
        [&five, &seven].map(|pipeline| gpu.dispatch(pipeline, 100)),
        [105, 107]
    );
    assert_eq!(make(add(5.0).label("another name")), five);
    driver.clear();
    assert_ne!(make(add(5.0)), five);
    let statistics = driver.runtime().statistics();
    assert_eq!([statistics.compiled, statistics.memory_hits], [3, 1]);

    let glsl = "layout(local_size_x = 8) in; layout(constant_id = 3) const int N = 5; buffer B { uint total; };
        void main() { int a[N]; atomicAdd(total, a.length()); }";
    let shader = Shader::new(Language::GlslCompute, glsl);
    let request = ComputeRequest::new(Stage::new(&shader, "main").override_value("3", 2.0));
    assert_eq!(gpu.dispatch(&make(request.layout(&[&[STORAGE]], 0)), 1), 17);
}

fn render_pipelines_have_their_state(gpu: &Gpu) {
    let driver = driver(gpu, Runtime::builder());
    let draw =
        |request: RenderRequest| gpu.draw(&driver.render(&request).wait().unwrap(), &TWO_COLORS);
    assert_eq!(draw(triangle(gpu::FORMAT.into())), [10, 20, 30, 40]);
    assert_eq!(draw(triangle(adding())), [11, 0, 33, 40]);
    let culled = wgpu::PrimitiveState {
        cull_mode: Some(wgpu::Face::Front),
        ..Default::default()
    };
    assert_eq!(draw(triangle(adding()).primitive(culled)), [0; 4]);
}

fn what_wgpu_refuses_is_an_error(gpu: &Gpu) {
    let driver = driver(gpu, Runtime::builder());
    let compute = |request: ComputeRequest| driver.compute(&request.label("x")).wait().unwrap_err();
    let render = |request: RenderRequest| driver.render(&request.label("x")).wait().unwrap_err();
    let three = wgpu::MultisampleState {
        count: 3,
        ..Default::default()
    };
    // The program's own scope sees none of them.
    let scope = gpu.device.push_error_scope(wgpu::ErrorFilter::Validation);
    for (error, wanted) in [
        (
            compute(add(1.0).layout(&[], 0)),
            "not available in the pipeline layout",
        ),
        (
            compute(add(1.0).layout(&[&[STORAGE; 2]], 0)),
            "Conflicting binding",
        ),
        (compute(ComputeRequest::new(&Shader::wgsl(ADD))), "amount"),
        (
            compute(ComputeRequest::new(Stage::new(&Shader::wgsl(ADD), "sub"))),
            "sub",
        ),
        (render(triangle(adding()).multisample(three)), "count 3"),
        (
            render(triangle(wgpu::TextureFormat::Bc4RUnorm.into())),
            "TEXTURE_COMPRESSION_BC",
        ),
    ] {
        let text = error.to_string();
        assert!(
            error.kind() == ErrorKind::Refused && text.starts_with("x: ") && text.contains(wanted),
            "{error:?}"
        );
    }
    assert!(pollster::block_on(scope.pop()).is_none());
    let error = compute(ComputeRequest::new(
        &Shader::wgsl("\nfn (").with_name("a.wgsl"),
    ));
    assert!(error.to_string().starts_with("a.wgsl:2:4: "), "{error}");
    assert_eq!(
        gpu.dispatch(&driver.compute(&add(1.0)).wait().unwrap(), 1),
        2
    );
}

fn a_log_warms_the_next_run(gpu: &Gpu) {
    let log = tempfile::NamedTempFile::new().unwrap();
    let first = driver(
        gpu,
        Runtime::builder().record(Recorder::open(log.path()).unwrap()),
    );
    first.compute(&add(3.0)).wait().unwrap();
    first.render(&triangle(adding())).wait().unwrap();
    drop(first);

    let second = driver(gpu, Runtime::builder());
    let done = second
        .warm(Log::read(log.path()).unwrap(), Budget::default())
        .wait();
    assert_eq!((done.total, done.compiled), (2, 2), "{done:?}");
    let compute = second.compute(&add(3.0));
    let render = second.render(&triangle(adding()));
    assert_eq!(
        [compute.origin(), render.origin()],
        [Some(Origin::Memory); 2]
    );
    assert_eq!(gpu.dispatch(&compute.wait().unwrap(), 1), 4);
    assert_eq!(
        gpu.draw(&render.wait().unwrap(), &TWO_COLORS),
        [11, 0, 33, 40]
    );
}

#[test]
#[ignore = "needs lavapipe"]
fn a_cache_that_stays_empty_gives_no_hits() {
    let (gpu, folder) = (Gpu::lavapipe(), tempfile::tempdir().unwrap());
    assert!(
        gpu.device
            .features()
            .contains(wgpu::Features::PIPELINE_CACHE)
    );
    for _ in 0..2 {
        let runtime = Runtime::builder()
            .cache_directory(folder.path())
            .build()
            .unwrap();
        let driver = Driver::new(Arc::new(runtime), &gpu.device);
        assert_eq!(
            gpu.dispatch(&driver.compute(&add(2.0)).wait().unwrap(), 1),
            3
        );
        assert_eq!(driver.runtime().statistics().compiled, 1);
    }
}

/// Records a state as the first release of `Driver` encoded it.
struct FirstRelease;

impl hotshade::foreign::Compiler for FirstRelease {
    type State = &'static [u8];
    type Pipeline = ();

    const FORMAT: &'static str = "WebGPU pipeline 1";

    fn encode(state: &Self::State) -> Vec<u8> {
        state.to_vec()
    }

    fn decode(_: &str, _: &[u8]) -> Result<Self::State, String> {
        Err("it only records".to_owned())
    }

    fn create(&self, _: &Order<Self::State>, _: &[&wgpu::naga::Module]) -> Result<(), String> {
        Ok(())
    }
}

#[test]
fn a_pipeline_in_the_first_format_is_warmed_up() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let recording = Runtime::builder().record(Recorder::open(log.path()).unwrap());
    let runtime = recording.no_cache_directory().build().unwrap();
    let state =
        b"\0\x01\x01\x01\0\x04\x07Storage\0\0\0\0\x01\x03add\x01\x06amount\0\0\0\0\0\0\0\x40\x01";
    let order = Order::new(vec![Shader::wgsl(ADD)], &state[..]);
    let first = Foreign::new(Arc::new(runtime), FirstRelease);
    first.request(order).wait().unwrap();
    drop(first);

    let driver = driver(&Gpu::emulated(), Runtime::builder());
    driver
        .warm(Log::read(log.path()).unwrap(), Budget::default())
        .wait();
    assert_eq!(driver.compute(&add(2.0)).origin(), Some(Origin::Memory));
}
