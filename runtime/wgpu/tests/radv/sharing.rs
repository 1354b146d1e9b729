//! Pipelines whose layouts differ only beyond what a stage declares share that stage's code.

use hotshade_wgpu::{Options, Pipelines};

use crate::{is_inner, on_radeon, outcome};

const SOURCE: &str = "@group(0) @binding(0) var<storage, read_write> sink: u32;
    @compute @workgroup_size(1) fn main() { sink = 1; }";

#[test]
#[ignore = "needs Debian's Mesa"]
fn radeon_compiles_once_for_a_longer_layout() {
    if !is_inner() {
        let inner = "sharing::radeon_compiles_once_for_a_longer_layout";
        let (has_passed, text) = outcome(&mut on_radeon(&[], inner));
        assert!(has_passed, "{text}");
        return;
    }
    let directory = tempfile::tempdir().unwrap();
    // SAFETY: the GPU is virtual.
    let options = unsafe {
        Options::default()
            .directory(directory.path())
            .require_radv()
    };
    let (device, _) = crate::list::open(Some(options.no_warm_up())).unwrap();
    let pipelines = Pipelines::of(&device).unwrap();
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(SOURCE.into()),
    });
    let [short, long] = [1, 2].map(|bindings| {
        let entries = Vec::from_iter((0..bindings).map(|binding| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only: false },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        }));
        let group = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &entries,
        });
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&group)],
            immediate_size: 0,
        });
        let _ = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&layout),
            module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        pipelines.statistics().memory_bytes
    });
    assert_eq!((pipelines.radv().pipelines, long), (2, short));
    assert!(short > 0);
}
