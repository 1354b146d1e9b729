//! Devices to test on, and short ways to use one.

use std::sync::Arc;

use hotshade::direct::{RegisterLimit, TestSwitches};
use hotshade::{Request, Runtime, Target, Tier};
use hotshade_emulator::Emulator;
use hotshade_wgpu::{Native, Options, Pipelines};
use wgpu::util::DeviceExt;
use wgpu::{
    BindingResource, BufferUsages, TextureFormat, TextureSampleType, TextureUsages,
    TextureViewDimension,
};

/// How many invocations [`Gpu::compute`] runs.
pub const PROBES: u32 = 32;

/// `noise(n)` is four numbers from zero to one, and `bits(n)` four words. Both are exact.
pub const NOISE: &str = "
    fn bits(n: u32) -> vec4u {
        var x = (vec4(n) * 4 + vec4(1u, 2, 3, 4)) * 0x9e3779b9u;
        x = (x ^ (x >> vec4(15u))) * 0x85ebca6bu;
        return x ^ (x >> vec4(13u));
    }
    fn noise(n: u32) -> vec4f { return (vec4f(bits(n) >> vec4(22u)) + 0.37) / 1024; }";

pub const STORAGE: wgpu::BindingType = wgpu::BindingType::Buffer {
    ty: wgpu::BufferBindingType::Storage { read_only: false },
    has_dynamic_offset: false,
    min_binding_size: None,
};

type Adjust = fn(Request) -> Request;

fn smallest(request: Request) -> Request {
    request.register_limit(RegisterLimit::SMALLEST).verify()
}

const WAYS: [(&str, Adjust); 4] = [
    ("optimized", Request::verify),
    ("fast, fewest registers", |it| smallest(it.tier(Tier::Fast))),
    ("fast", |it| it.tier(Tier::Fast).verify()),
    ("optimized, fewest registers", smallest),
];

pub struct Gpu {
    pub name: String,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    native: Option<Native>,
}

/// Bytes that look random and are the same on every run.
pub fn noise(seed: u32) -> impl Iterator<Item = u8> {
    let next = |state: &u32| Some(state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
    std::iter::successors(Some(seed), next)
        .skip(2)
        .map(|state| (state >> 24) as u8)
}

/// Texels of any format. Floats are from zero to two, so that none is a NaN.
fn texels(format: TextureFormat, bytes: usize, seed: u32) -> Vec<u8> {
    let name = format!("{format:?}");
    let numbers = noise(seed).map(|byte| f32::from(byte) / 128.0);
    match format {
        _ if name.ends_with("32Float") => numbers.flat_map(f32::to_le_bytes).take(bytes).collect(),
        _ if name.ends_with("16Float") => numbers
            .flat_map(|x| half::f16::from_f32(x).to_le_bytes())
            .take(bytes)
            .collect(),
        TextureFormat::Rg11b10Ufloat => noise(seed)
            .zip([0xff, 0xfb, 0xdf, 0x7f].iter().cycle())
            .map(|(byte, mask)| byte & mask)
            .take(bytes)
            .collect(),
        _ => noise(seed).take(bytes).collect(),
    }
}

/// A texture's format and shape.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub format: TextureFormat,
    pub dimension: TextureViewDimension,
    pub size: [u32; 3],
    pub levels: u32,
    pub samples: u32,
}

impl Shape {
    pub fn flat(format: TextureFormat, width: u32, height: u32) -> Self {
        Self {
            format,
            dimension: TextureViewDimension::D2,
            size: [width, height, 1],
            levels: 1,
            samples: 1,
        }
    }

    pub fn descriptor(self, usage: TextureUsages) -> wgpu::TextureDescriptor<'static> {
        let [width, height, depth_or_array_layers] = self.size;
        wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d {
                width,
                height,
                depth_or_array_layers,
            },
            mip_level_count: self.levels,
            sample_count: self.samples,
            dimension: self.dimension.compatible_texture_dimension(),
            format: self.format,
            usage: match self.format {
                TextureFormat::R64Uint => usage,
                _ => usage | TextureUsages::TEXTURE_BINDING,
            },
            view_formats: &[],
        }
    }

    pub fn view(self, texture: &wgpu::Texture) -> wgpu::TextureView {
        texture.create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(self.dimension),
            ..Default::default()
        })
    }

    /// WGSL's name for the dimension.
    pub fn suffix(self) -> &'static str {
        use TextureViewDimension::*;
        match self.dimension {
            D1 => "1d",
            D2 => "2d",
            D2Array => "2d_array",
            D3 => "3d",
            Cube => "cube",
            CubeArray => "cube_array",
        }
    }

    /// WGSL's type of a sampled texture like this.
    pub fn wgsl(self) -> String {
        let multisampled = if self.samples > 1 {
            "multisampled_"
        } else {
            ""
        };
        let depth = if self.format.has_depth_aspect() {
            "depth_"
        } else {
            ""
        };
        let texel = if depth.is_empty() {
            format!("<{}>", scalar(self.format))
        } else {
            String::new()
        };
        format!("texture_{depth}{multisampled}{}{texel}", self.suffix())
    }
}

/// WGSL's type of one channel.
pub fn scalar(format: TextureFormat) -> &'static str {
    match format.sample_type(None, None) {
        Some(TextureSampleType::Uint) => "u32",
        Some(TextureSampleType::Sint) => "i32",
        _ => "f32",
    }
}

impl Gpu {
    fn open(
        name: String,
        instance: &wgpu::Instance,
        native: Option<Native>,
        without: wgpu::Features,
    ) -> Self {
        let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
        let driver = name.trim_start_matches("wrapped ");
        assert!(
            native.is_some() || adapter.get_info().name.contains(driver),
            "{:?}",
            adapter.get_info()
        );
        let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: adapter.features()
                - wgpu::Features::all_experimental_mask()
                - without,
            required_limits: adapter.limits(),
            ..Default::default()
        }))
        .unwrap();
        Self {
            name,
            device,
            queue,
            native,
        }
    }

    pub fn native(name: String, native: Native, without: wgpu::Features) -> Self {
        Self::open(name, &native.instance(), Some(native), without)
    }

    pub fn fault(&self) -> Option<String> {
        self.native.as_ref().and_then(Native::fault)
    }

    /// Stock wgpu, on a Vulkan driver whose device has this in its name.
    pub fn stock(name: &str) -> Self {
        Self::open(
            name.into(),
            &wgpu::Instance::default(),
            None,
            wgpu::Features::empty(),
        )
    }

    /// The same through the wrapper, once that has warmed up from whatever `directory` has recorded.
    pub fn wrapped(directory: &std::path::Path) -> Self {
        let descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        let instance = Options::default().directory(directory).instance(descriptor);
        let gpu = Self::open(
            "wrapped llvmpipe".into(),
            &instance,
            None,
            wgpu::Features::empty(),
        );
        let done = Pipelines::of(&gpu.device).unwrap().warmup().wait();
        assert!(done.errors.is_empty() && done.lost == 0, "{done:?}");
        gpu
    }

    /// The RADV route in each way, with no falling back.
    pub fn routed(directory: &std::path::Path) -> impl Iterator<Item = Self> {
        WAYS.into_iter().map(move |(name, adjust)| {
            let options = Options::default()
                .directory(directory)
                .no_warm_up()
                .adjust_requests(adjust);
            // SAFETY: the GPU is virtual.
            let instance = unsafe { options.require_radv() }
                .instance(wgpu::InstanceDescriptor::new_without_display_handle());
            let mut gpu = Self::open("RADV".into(), &instance, None, wgpu::Features::empty());
            gpu.name = format!("{}, {name}", Pipelines::require_radv(&gpu.device).unwrap());
            gpu
        })
    }

    /// Each target, in the optimized tier, and in the fast one with the fewest registers.
    pub fn emulated() -> impl Iterator<Item = Self> {
        Target::REPRESENTATIVES.iter().flat_map(move |&target| {
            WAYS[..2].iter().map(move |&(name, adjust)| {
                let runtime = Arc::new(
                    Runtime::builder()
                        .no_cache_directory()
                        .threads(1)
                        .build()
                        .unwrap(),
                );
                let native = Native::new(runtime, Emulator::new(target)).adjust_requests(adjust);
                Self::native(format!("{target}, {name}"), native, wgpu::Features::empty())
            })
        })
    }

    pub fn can_draw(&self) -> bool {
        self.device
            .features()
            .contains(wgpu::Features::DUAL_SOURCE_BLENDING)
    }

    pub fn module(&self, source: &str) -> wgpu::ShaderModule {
        let source = wgpu::ShaderSource::Wgsl(format!("{source}\n{NOISE}").into());
        self.device
            .create_shader_module(wgpu::ShaderModuleDescriptor {
                label: None,
                source,
            })
    }

    pub fn buffer(&self, contents: &[u8], usage: BufferUsages) -> wgpu::Buffer {
        let usage = usage | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        self.device
            .create_buffer_init(&wgpu::util::BufferInitDescriptor {
                label: None,
                contents,
                usage,
            })
    }

    /// A texture full of noise.
    pub fn texture(&self, shape: Shape, usage: TextureUsages, seed: u32) -> wgpu::Texture {
        let descriptor =
            shape.descriptor(usage | TextureUsages::COPY_DST | TextureUsages::COPY_SRC);
        let bytes =
            2 * shape.size.iter().product::<u32>() * shape.format.block_copy_size(None).unwrap();
        let data = texels(shape.format, bytes as usize, seed);
        self.device.create_texture_with_data(
            &self.queue,
            &descriptor,
            wgpu::util::TextureDataOrder::LayerMajor,
            &data,
        )
    }

    /// Binds `resources` from binding 0 on.
    pub fn group(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: &[BindingResource<'_>],
    ) -> wgpu::BindGroup {
        let entries =
            Vec::from_iter(
                (0..)
                    .zip(resources)
                    .map(|(binding, resource)| wgpu::BindGroupEntry {
                        binding,
                        resource: resource.clone(),
                    }),
            );
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        })
    }

    pub fn submit(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder);
        self.queue.submit([encoder.finish()]);
        assert_eq!(self.fault(), None);
    }

    pub fn read<T: bytemuck::Pod>(&self, buffer: &wgpu::Buffer) -> Vec<T> {
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let copy = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: buffer.size(),
            usage,
            mapped_at_creation: false,
        });
        self.submit(|encoder| encoder.copy_buffer_to_buffer(buffer, 0, &copy, 0, None));
        copy.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        self.device
            .poll(wgpu::PollType::wait_indefinitely())
            .unwrap();
        bytemuck::pod_collect_to_vec(&copy.get_mapped_range(..).unwrap())
    }

    pub fn compute_pipeline(
        &self,
        source: &str,
        layout: Option<&wgpu::PipelineLayout>,
    ) -> wgpu::ComputePipeline {
        self.device
            .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout,
                module: &self.module(source),
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            })
    }

    /// What `fn probe(i: u32) -> vec4f` of `source` gives for each `i` below `count`. Group 0 has `resources`.
    pub fn compute(&self, source: &str, resources: &[BindingResource<'_>], count: u32) -> Vec<f32> {
        self.compute_with_arrays(source, resources, &[], count)
    }

    /// wgpu derives no layout for binding arrays, so their `types` must be given.
    pub fn layout_of_arrays(
        &self,
        resources: &[BindingResource<'_>],
        types: &[wgpu::BindingType],
    ) -> Option<wgpu::PipelineLayout> {
        if types.is_empty() {
            return None;
        }
        let mut visibility = wgpu::ShaderStages::COMPUTE;
        visibility.set(wgpu::ShaderStages::FRAGMENT, self.can_draw());
        let entry = |binding: u32, ty, count: usize| wgpu::BindGroupLayoutEntry {
            binding,
            visibility,
            ty,
            count: std::num::NonZero::new(count as u32),
        };
        let length = |resource: &BindingResource<'_>| match resource {
            BindingResource::BufferArray(all) => all.len(),
            BindingResource::SamplerArray(all) => all.len(),
            BindingResource::TextureViewArray(all) => all.len(),
            _ => 0,
        };
        let arrays = Vec::from_iter(
            (0..)
                .zip(types)
                .zip(resources)
                .map(|((binding, &ty), resource)| entry(binding, ty, length(resource))),
        );
        let groups = [&arrays[..], &[entry(0, STORAGE, 0)]].map(|entries| {
            self.device
                .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                    label: None,
                    entries,
                })
        });
        Some(
            self.device
                .create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                    bind_group_layouts: &groups.each_ref().map(Some),
                    ..Default::default()
                }),
        )
    }

    pub fn compute_with_arrays(
        &self,
        source: &str,
        resources: &[BindingResource<'_>],
        types: &[wgpu::BindingType],
        count: u32,
    ) -> Vec<f32> {
        let source = format!(
            "{source}
            @group(1) @binding(0) var<storage, read_write> results: array<vec4f>;
            @compute @workgroup_size({PROBES}) fn main(@builtin(global_invocation_id) id: vec3u) {{
                if id.x < arrayLength(&results) {{ results[id.x] = probe(id.x); }}
            }}"
        );
        let pipeline =
            self.compute_pipeline(&source, self.layout_of_arrays(resources, types).as_ref());
        let results = self.buffer(&vec![0; 16 * count as usize], BufferUsages::STORAGE);
        self.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(
                0,
                &self.group(&pipeline.get_bind_group_layout(0), resources),
                &[],
            );
            pass.set_bind_group(
                1,
                &self.group(
                    &pipeline.get_bind_group_layout(1),
                    &[results.as_entire_binding()],
                ),
                &[],
            );
            pass.dispatch_workgroups(count.div_ceil(PROBES), 1, 1);
        });
        self.read(&results)
    }

    /// Every sample of the first level of a view.
    pub fn dump(&self, shape: Shape, view: &wgpu::TextureView) -> Vec<f32> {
        let [width, height, depth] = shape.size;
        let x = format!("i % {width}");
        let y = format!("i / {width} % {height}");
        let z = format!("i / {}", width * height);
        let place = match shape.dimension {
            TextureViewDimension::D1 => format!("{x}, 0"),
            TextureViewDimension::D2 => format!("vec2({x}, {y}), {z}"),
            TextureViewDimension::D3 => format!("vec3({x}, {y}, {z}), 0"),
            _ => format!("vec2({x}, {y}), {z}, 0"),
        };
        let source = format!(
            "@group(0) @binding(0) var t: {};
            fn probe(i: u32) -> vec4f {{ return vec4f(vec4(textureLoad(t, {place}))); }}",
            shape.wgsl()
        );
        self.compute(
            &source,
            &[BindingResource::TextureView(view)],
            width * height * depth * shape.samples,
        )
    }
}
