//! A small wgpu program on the real RADV, as it is and with one register spoilt at a time.

use std::process::Command;

use wgpu::util::DeviceExt;

const SHADER: &str = "
    @group(0) @binding(0) var<uniform> gain: vec4f;
    struct Between { @builtin(position) at: vec4f, @location(0) a: vec4f, @location(1) b: vec4f }
    @vertex fn vertex(@builtin(vertex_index) i: u32, @builtin(instance_index) k: u32) -> Between {
        let at = vec2(f32(i & 1), f32(i >> 1)) * 4 - 1;
        // Each lane has an array of its own, which is too large for registers.
        var table: array<f32, 300>;
        for (var n = 0u; n < 300; n++) { table[(n + i) % 300] = gain.w * f32(n); }
        return Between(vec4(at, 0, 1), vec4(at, at * gain.xy), vec4(at * gain.zw, f32(k), table[(i + u32(gain.z)) % 300]));
    }
    @fragment fn fragment(in: Between) -> @location(0) vec4f {
        var many: array<vec4f, 6>;
        for (var n = 0; n < 6; n++) { many[n] = in.a * f32(n) + in.b; }
        return many[u32(gain.x)] * gain.y;
    }";

/// Draws one pixel, at whose centre `at` is zero.
#[test]
#[ignore = "needs a Vulkan driver"]
fn the_program_draws_its_pixel() {
    let adapter =
        pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default())).unwrap();
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(SHADER.into()),
    });
    let format = wgpu::TextureFormat::Rgba32Float;
    let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(format.into())],
        }),
        multiview_mask: None,
        cache: None,
    });
    let buffer = |contents: [f32; 4], usage| {
        let contents = bytemuck::cast_slice(&contents);
        device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage,
        })
    };
    let gain = buffer([2.0, 3.0, 5.0, 2.0], wgpu::BufferUsages::UNIFORM);
    let result = buffer(
        [0.0; 4],
        wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
    );
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[wgpu::BindGroupEntry {
            binding: 0,
            resource: gain.as_entire_binding(),
        }],
    });
    let target = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: Default::default(),
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
    });
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: &target.create_view(&Default::default()),
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        })],
        ..Default::default()
    });
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &group, &[]);
    pass.draw(0..3, 4..5);
    drop(pass);
    let copy = wgpu::TexelCopyBufferInfo {
        buffer: &result,
        layout: Default::default(),
    };
    encoder.copy_texture_to_buffer(target.as_image_copy(), copy, Default::default());
    queue.submit([encoder.finish()]);
    result.map_async(wgpu::MapMode::Read, .., Result::unwrap);
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    let pixel: [f32; 4] = bytemuck::pod_read_unaligned(&result.get_mapped_range(..).unwrap());
    let is_right = pixel
        .iter()
        .zip([0.0, 0.0, 12.0, 30.0])
        .all(|(found, right)| (found - right).abs() < 1e-3);
    assert!(is_right, "the pixel is wrong: {pixel:?}");
}

/// Whether the program above succeeded, and all that it printed.
fn run(gpu: &str, options: &[&str]) -> (bool, String) {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../with-radeon"));
    command
        .args(["--gpu", gpu])
        .args(options)
        .arg(std::env::current_exe().unwrap());
    let output = command
        .args(["--ignored", "--exact", "the_program_draws_its_pixel"])
        .output()
        .unwrap();
    (
        output.status.success(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

#[test]
#[ignore = "needs Debian's Mesa"]
fn radeon_counts_each_shader() {
    for gpu in ["gfx1030", "gfx1033", "gfx1100"] {
        let (succeeded, text) = run(gpu, &["--statistics"]);
        assert!(succeeded && text.contains("1 passed"), "{gpu}: {text}");
        for start in ["vertex shader ", "fragment shader ", "total "] {
            let row = text
                .lines()
                .find(|line| line.starts_with(start))
                .expect(&text);
            let [cycles, instructions] = [0, 1].map(|index| {
                row.split_whitespace()
                    .nth_back(index)
                    .unwrap()
                    .parse::<u64>()
                    .unwrap()
            });
            assert!(cycles > instructions && instructions > 0, "{gpu}: {text}");
        }
    }
}

#[test]
#[ignore = "needs Debian's Mesa"]
fn radeon_notices_a_wrong_register() {
    let cases: [(&str, &[&str]); 5] = [
        // This one has the address of the descriptor set.
        (
            "SPI_SHADER_USER_DATA_PS_2=0x40",
            &["the pixel is wrong", "is not the descriptor"],
        ),
        ("SPI_SHADER_COL_FORMAT=0x8", &["exported as R32"]),
        ("SPI_VS_OUT_CONFIG=0x2", &["parameter", "attribute ring"]),
        ("SPI_PS_IN_CONTROL=0x8000", &["wave64"]),
        (
            "VGT_SHADER_STAGES_EN=0x4000000",
            &["ask for space", "asked for space"],
        ),
    ];
    // RADV rounds the vertex shader's VGPRs up to 16 on one chip and to 24 on the other. This leaves 8.
    for (gpu, vgprs) in [
        ("gfx1033", "SPI_SHADER_PGM_RSRC1_GS=0x1"),
        ("gfx1100", "SPI_SHADER_PGM_RSRC1_GS=0x2"),
    ] {
        for (flip, signs) in cases.into_iter().chain([(vgprs, &["VGPRs"][..])]) {
            let (succeeded, text) = run(gpu, &["--flip", flip]);
            assert!(
                !succeeded && signs.iter().any(|sign| text.contains(sign)),
                "{gpu}, {flip}: {text}"
            );
        }
    }
}
