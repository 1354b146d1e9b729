//! What lavapipe cannot answer: Hotshade's own behaviour, and results that the specification gives.

use std::path::Path;
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};

use hotshade::{Request, Runtime, Target};
use hotshade_emulator::Emulator;
use hotshade_wgpu::Native;

use crate::gpu::{Gpu, PROBES, STORAGE, Shape};
use crate::render::{Render, SCREEN, SIZE};
use crate::textures::SAMPLED;

const WHITE: &str = "@fragment fn fragment() -> @location(0) vec4f { return vec4(1); }";

fn open(target: Target, cache: &Path, adjust: fn(Request) -> Request) -> (Gpu, Arc<Runtime>) {
    let runtime = Arc::new(Runtime::builder().cache_directory(cache).build().unwrap());
    let native = Native::new(runtime.clone(), Emulator::new(target)).adjust_requests(adjust);
    (
        Gpu::native(
            target.to_string(),
            native,
            wgpu::Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES,
        ),
        runtime,
    )
}

fn drawing() -> impl Iterator<Item = Gpu> {
    Gpu::emulated().filter(Gpu::can_draw)
}

/// Each pixel's centre, and its colour.
fn pixels(picture: &[f32]) -> impl Iterator<Item = ([f32; 2], &[f32])> {
    let centre = |index: u32| [index % SIZE[0], index / SIZE[0]].map(|side| side as f32 + 0.5);
    (0..SIZE[0] * SIZE[1]).map(centre).zip(picture.chunks(4))
}

#[test]
fn a_second_run_compiles_nothing() {
    let cache = tempfile::tempdir().unwrap();
    let [first, second] = [(); 2].map(|()| {
        let (gpu, runtime) = open(Target::Gfx1100, cache.path(), |request| request);
        assert_eq!(
            Render::new(format!("{SCREEN} {WHITE}")).vertices(&gpu, 3)[..4],
            [1.0; 4]
        );
        runtime.statistics()
    });
    assert!(first.compiled >= 3);
    assert_eq!((second.compiled, second.disk_hits), (0, first.compiled));
}

#[test]
fn a_fragment_stage_that_fails_to_load_unloads_its_vertex_stage() {
    let runtime = Arc::new(Runtime::builder().no_cache_directory().build().unwrap());
    let device = Arc::new(Mutex::new(Emulator::new(Target::Gfx1100)));
    let for_another_chip = |request: Request| match request.entry_point_name() {
        Some("fragment") => Request::new(request.shader(), Target::Gfx1102).entry_point("fragment"),
        _ => request,
    };
    let native = Native::sharing(runtime, device.clone()).adjust_requests(for_another_chip);
    let gpu = Gpu::native(String::new(), native.clone(), wgpu::Features::empty());
    Render::new(format!("{SCREEN} {WHITE}")).pipeline(&gpu);
    drop(gpu);
    let fault = native.fault().unwrap();
    assert!(fault.contains("gfx1102"), "{fault}");
    assert_eq!(device.lock().unwrap().allocated_bytes(), 0);
}

#[test]
fn a_render_pipeline_is_an_error_where_nothing_draws() {
    let cache = tempfile::tempdir().unwrap();
    let (gpu, _) = open(Target::Sm90, cache.path(), |request| request);
    let scopes = [wgpu::ErrorFilter::Validation, wgpu::ErrorFilter::Internal]
        .map(|filter| gpu.device.push_error_scope(filter));
    Render::new(format!("{SCREEN} {WHITE}")).pipeline(&gpu);
    let errors = String::from_iter(
        scopes
            .into_iter()
            .rev()
            .filter_map(|scope| pollster::block_on(scope.pop()))
            .map(|error| error.to_string()),
    );
    assert!(errors.contains("runs only compute pipelines"), "{errors}");
}

#[test]
fn a_fault_loses_the_device() {
    let cache = tempfile::tempdir().unwrap();
    for &target in Target::REPRESENTATIVES {
        let (gpu, _) = open(target, cache.path(), |request| {
            request.zero_workgroup_memory(false)
        });
        let (sender, lost) = channel();
        gpu.device
            .set_device_lost_callback(move |reason, _| sender.send(reason).unwrap());
        let source = "var<workgroup> unwritten: u32; @group(0) @binding(0) var<storage, read_write> words: array<u32>;
            @compute @workgroup_size(1) fn main() { words[unwritten] = 1; }";
        let pipeline = gpu.compute_pipeline(source, None);
        let words = gpu.buffer(&[0; 16], wgpu::BufferUsages::STORAGE);
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(
            0,
            &gpu.group(
                &pipeline.get_bind_group_layout(0),
                &[words.as_entire_binding()],
            ),
            &[],
        );
        pass.dispatch_workgroups(1, 1, 1);
        drop(pass);
        gpu.queue.submit([encoder.finish()]);
        _ = gpu.device.poll(wgpu::PollType::Poll);
        assert_eq!(lost.try_recv(), Ok(wgpu::DeviceLostReason::Unknown));
        let fault = gpu.fault().unwrap();
        assert!(
            fault.starts_with("entry point `main` of an unlabelled shader, in an"),
            "{fault}"
        );
    }
}

/// lavapipe's helpers skip loops.
#[test]
fn helpers_run_loops_for_their_neighbours() {
    let source = "@vertex fn vertex(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
            return vec4(array(vec2(-1.0, 1), vec2(-1, -0.9), vec2(0.9, 1))[i], 0, 1);
        }
        @fragment fn fragment(@builtin(position) at: vec4f) -> @location(0) vec4f {
            var k = 0.0; while k < 2 * at.x + 3 * at.y { k += 0.5; }
            return vec4(dpdxFine(k), dpdyFine(k), k, 7);
        }";
    for gpu in drawing() {
        let picture = Render::new(source).vertices(&gpu, 3);
        let covered = Vec::from_iter(pixels(&picture).filter(|(_, color)| color[3] == 7.0));
        assert!(covered.len() > 30);
        for ([x, y], color) in covered {
            assert_eq!(color[..3], [2.0, 3.0, 2.0 * x + 3.0 * y]);
        }
    }
}

#[test]
fn barycentrics_weigh_the_values_of_the_vertices() {
    let source = "enable wgpu_per_vertex;
        struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) own: f32, @location(1) mixed: f32 }
        @vertex fn vertex(@builtin(vertex_index) i: u32) -> Out {
            let x = noise(i).x;
            return Out(vec4(vec2f(vec2(i & 1, i >> 1)) * 4 - 1, 0.5, 1) * f32(i + 1), x, x);
        }
        @fragment fn fragment(@builtin(barycentric) weights: vec3f, @location(0) @interpolate(per_vertex) own: array<f32, 3>, @location(1) mixed: f32) -> @location(0) vec4f {
            return vec4(dot(weights, vec3(own[0], own[1], own[2])), mixed, own[2], noise(2).x);
        }";
    for gpu in drawing() {
        for (_, color) in pixels(&Render::new(source).vertices(&gpu, 3)) {
            assert!(
                (color[0] - color[1]).abs() < 1e-5 && color[2] == color[3],
                "{color:?}"
            );
        }
    }
}

#[test]
fn attributes_may_be_doubles() {
    let source = "struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) x: vec4f }
        @vertex fn vertex(@builtin(vertex_index) i: u32, @location(0) x: vec3<f64>, @location(2) y: f64) -> Out {
            return Out(vec4(vec2f(vec2(i & 1, i >> 1)) * 4 - 1, 0.5, 1), vec4f(vec4(x, y) - f64(1e10)));
        }
        @fragment fn fragment(in: Out) -> @location(0) vec4f { return in.x; }";
    let attributes = &wgpu::vertex_attr_array![0 => Float64x3, 2 => Float64];
    let buffers = &[Some(wgpu::VertexBufferLayout {
        array_stride: 32,
        step_mode: wgpu::VertexStepMode::Instance,
        attributes,
    })];
    for gpu in drawing() {
        let numbers = gpu.buffer(
            bytemuck::cast_slice(&[1.5, 2.5, -3.0, 4.0].map(|x: f64| x + 1e10)),
            wgpu::BufferUsages::VERTEX,
        );
        let picture = Render {
            buffers,
            ..Render::new(source)
        }
        .run(&gpu, |pass| {
            pass.set_vertex_buffer(0, numbers.slice(..));
            pass.draw(0..3, 0..1);
        });
        assert_eq!(picture[..4], [1.5, 2.5, -3.0, 4.0]);
    }
}

#[test]
fn each_view_draws_to_its_own_layer() {
    let source = "@vertex fn vertex(@builtin(vertex_index) i: u32, @builtin(view_index) view: u32) -> @builtin(position) vec4f {
            return vec4(vec2f(vec2(i & 1, i >> 1)) * 4 - 1, f32(view) / 4, 1);
        }
        @fragment fn fragment(@builtin(position) at: vec4f, @builtin(view_index) view: u32) -> @location(0) vec4f {
            return vec4(f32(view), at.z, 0, 1);
        }";
    let multiview_mask = std::num::NonZero::new(0b111);
    let shape = Shape {
        dimension: wgpu::TextureViewDimension::D2Array,
        size: [1, 1, 3],
        ..Shape::flat(wgpu::TextureFormat::Rgba32Float, 1, 1)
    };
    for gpu in drawing() {
        let pipeline = Render {
            multiview_mask,
            ..Render::new(source)
        }
        .pipeline(&gpu);
        let view = &shape.view(
            &gpu.device
                .create_texture(&shape.descriptor(wgpu::TextureUsages::RENDER_ATTACHMENT)),
        );
        gpu.submit(|encoder| {
            let color_attachments = &[Some(wgpu::RenderPassColorAttachment {
                view,
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })];
            let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                color_attachments,
                multiview_mask,
                ..Default::default()
            });
            pass.set_pipeline(&pipeline);
            pass.draw(0..3, 0..1);
        });
        assert_eq!(
            gpu.dump(shape, view),
            [0.0, 1.0, 2.0]
                .map(|view| [view, view / 4.0, 0.0, 1.0])
                .concat()
        );
    }
}

#[test]
fn each_lane_gets_the_size_of_its_own_element() {
    let source = "enable wgpu_binding_array; struct Part { words: array<u32> }
        @group(0) @binding(0) var textures: binding_array<texture_2d<f32>, 3>;
        @group(0) @binding(1) var<storage, read_write> parts: binding_array<Part, 3>;
        fn probe(i: u32) -> vec4f { return vec4f(vec4(textureDimensions(textures[i % 3]), arrayLength(&parts[i / 2 % 3].words), 0)); }";
    let sides = [3, 8, 5];
    let expected = Vec::from_iter(
        (0..PROBES as usize)
            .flat_map(|i| [sides[i % 3], 2, sides[i / 2 % 3], 0])
            .map(|size| size as f32),
    );
    for gpu in Gpu::emulated() {
        let shapes = sides.map(|side| Shape::flat(wgpu::TextureFormat::R8Unorm, side, 2));
        let views =
            shapes.map(|shape| shape.view(&gpu.texture(shape, wgpu::TextureUsages::empty(), 1)));
        let buffers = sides
            .map(|words| gpu.buffer(&vec![0; 4 * words as usize], wgpu::BufferUsages::STORAGE));
        let resources = [
            wgpu::BindingResource::TextureViewArray(&views.each_ref()),
            wgpu::BindingResource::BufferArray(
                &buffers
                    .each_ref()
                    .map(wgpu::Buffer::as_entire_buffer_binding),
            ),
        ];
        assert_eq!(
            gpu.compute_with_arrays(source, &resources, &[SAMPLED[0], STORAGE], PROBES),
            expected,
            "{}",
            gpu.name
        );
    }
}

#[test]
fn a_stray_access_to_workgroup_memory_is_survived_only_if_the_program_turned_checks_off() {
    let source = "var<workgroup> few: array<u32, 4>;
        @group(0) @binding(0) var<storage, read_write> words: array<u32, 2>;
        @compute @workgroup_size(1) fn stray() { few[words[0]] = 5; words[1] += few[words[0] + 1]; words[0] = 7; }";
    for is_programs_choice in [true, false] {
        let cache = tempfile::tempdir().unwrap();
        let (gpu, _) = open(Target::Gfx1100, cache.path(), |request| {
            request.bounds_checks(false)
        });
        let descriptor = wgpu::ShaderModuleDescriptor {
            label: Some("few.wgsl"),
            source: wgpu::ShaderSource::Wgsl(source.into()),
        };
        // SAFETY: it runs in the emulator.
        let module = unsafe {
            let checks = wgpu::ShaderRuntimeChecks::all(!is_programs_choice);
            gpu.device.create_shader_module_trusted(descriptor, checks)
        };
        let pipeline = gpu
            .device
            .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some("exposure"),
                layout: None,
                module: &module,
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            });
        let words = gpu.buffer(
            bytemuck::bytes_of(&[5000u32, 3]),
            wgpu::BufferUsages::STORAGE,
        );
        let group = gpu.group(
            &pipeline.get_bind_group_layout(0),
            &[words.as_entire_binding()],
        );
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
        drop(pass);
        gpu.queue.submit([encoder.finish()]);
        if is_programs_choice {
            assert_eq!(gpu.read::<u32>(&words), [7, 3]);
        } else {
            let fault = gpu.fault().unwrap();
            let place = "`stray` of shader `few.wgsl`, in pipeline `exposure`";
            assert!(fault.contains(place) && fault.contains("beyond"), "{fault}");
        }
    }
}

#[test]
fn each_count_of_samples_resolves_to_the_share_that_its_mask_leaves() {
    let gpu = drawing().next().unwrap();
    for count in [2, 4, 8] {
        let mut render = Render::new(format!("{SCREEN} {WHITE}"));
        render.targets = vec![Some(wgpu::TextureFormat::Rgba16Float.into())];
        (render.multisample.count, render.multisample.mask) = (count, 1);
        let results = render.vertices(&gpu, 3);
        // The resolved pixels come last, and blue is cleared to zero.
        assert_eq!(results[results.len() - 2], 1.0 / count as f32);
    }
}

#[test]
fn line_polygons_draw_the_edges_of_the_faces_that_are_not_culled() {
    // The corners are the centres of the pixels (1, 1), (1, 6) and (10, 6).
    let source = "@vertex fn vertex(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
        let pixel = array(vec2(1.5, 1.5), vec2(1.5, 6.5), vec2(10.5, 6.5))[i];
        return vec4(pixel / vec2(6, -4) + vec2(-1, 1), 0.5, 1);
    }";
    let gpu = drawing().next().unwrap();
    let mut render = Render::new(format!("{source} {WHITE}"));
    render.primitive.polygon_mode = wgpu::PolygonMode::Line;
    let mut drawn = |culled| {
        render.primitive.cull_mode = Some(culled);
        let picture = render.vertices(&gpu, 3);
        let is_white = |[x, y]: [u32; 2]| picture[4 * (y * SIZE[0] + x) as usize + 2] == 1.0;
        [[1, 3], [5, 6], [3, 2], [3, 4], [8, 2]].map(is_white)
    };
    assert_eq!(drawn(wgpu::Face::Back), [true, true, true, false, false]);
    assert_eq!(drawn(wgpu::Face::Front), [false; 5]);
}
