//! Runs a vector on a device, with guard bytes around each buffer.

use anyhow::{Result, anyhow, ensure};
use hotshade::Pipeline;
use hotshade::abi::Reflection;
use hotshade_device::{Device, Dispatch, KernelId, Workgroups};

use super::vector::{Binding, Vector};

/// A store that leaves its binding by less than this lands in a guard. One that goes further
/// leaves the allocation, which the emulator reports.
pub const GUARD_BYTES: usize = 1024;

/// Not zero, so that a load from a guard also changes the result.
const GUARD: [u8; GUARD_BYTES] = [0xa5; GUARD_BYTES];

/// Runs `pipeline`, which was compiled for `vector`. If the device fails, the error is its own.
pub fn run_and_compare(
    device: &mut dyn Device,
    pipeline: &Pipeline,
    vector: &Vector,
) -> Result<()> {
    let kernel = device.load(pipeline.code_object(), pipeline.reflection())?;
    let verdict = launch_and_compare(device, kernel, pipeline.reflection(), vector);
    verdict.and(device.unload(kernel).map_err(Into::into))
}

fn launch_and_compare(
    device: &mut dyn Device,
    kernel: KernelId,
    reflection: &Reflection,
    vector: &Vector,
) -> Result<()> {
    let upload = |binding: &Binding| device.upload(&binding.guarded());
    let allocations: Vec<_> = vector
        .bindings
        .iter()
        .map(upload)
        .collect::<Result<_, _>>()?;
    let bindings = vector.bindings.iter().zip(allocations);
    let mut dispatch = Dispatch::new(reflection);
    for (binding, allocation) in bindings.clone() {
        let (start, bytes) = (allocation.offset(GUARD_BYTES as u64), binding.before.len());
        dispatch.bind(binding.group, binding.binding, start, bytes as u64);
    }
    let launched = dispatch.launch(device, kernel, Workgroups::Direct(vector.workgroups));
    let mut verdict = launched.map_err(Into::into);
    for (binding, allocation) in bindings {
        verdict = verdict.and_then(|()| {
            let bytes = binding.before.len() + 2 * GUARD_BYTES;
            binding.compare_guarded(&device.download(allocation, bytes)?)
        });
        verdict = verdict.and(device.free(allocation).map_err(Into::into));
    }
    verdict
}

impl Binding {
    /// Its first contents, with [`GUARD_BYTES`] before and after.
    pub fn guarded(&self) -> Vec<u8> {
        [&GUARD[..], &self.before, &GUARD].concat()
    }

    /// Checks what the dispatch has made of those bytes.
    pub fn compare_guarded(&self, guarded: &[u8]) -> Result<()> {
        let (group, number) = (self.group, self.binding);
        compare(self, guarded).map_err(|why| anyhow!("@group({group}) @binding({number}): {why}"))
    }
}

fn compare(binding: &Binding, guarded: &[u8]) -> Result<()> {
    ensure!(guarded.starts_with(&GUARD), "bytes before it were written");
    ensure!(guarded.ends_with(&GUARD), "bytes after it were written");
    binding.compare(&guarded[GUARD_BYTES..][..binding.before.len()])
}

#[cfg(test)]
mod tests {
    use hotshade::{Request, Runtime, Target};
    use hotshade_emulator::Emulator;

    use super::*;

    #[test]
    fn a_failed_launch_leaves_nothing_on_the_device() {
        let json = r#"{
            "test": "store", "entry_point": "main", "workgroups": [1, 1, 1],
            "wgsl": "@group(0) @binding(0) var<storage, read_write> o: u32; @compute @workgroup_size(1) fn main() { o = 1; }",
            "bindings": [{"group": 0, "binding": 0, "kind": "storage_rw", "before": "AAAAAA=="}]
        }"#;
        let vector: Vector = serde_json::from_str(json).unwrap();
        let request = vector.request(|shader| Request::new(shader, Target::Gfx1100));
        let runtime = Runtime::builder().no_cache_directory().build().unwrap();
        let pipeline = runtime.request(&request.unwrap()).wait().unwrap();
        let mut device = Emulator::new(Target::Gfx1100);
        run_and_compare(&mut device, &pipeline, &vector).unwrap();
        device.set_step_budget(1);
        run_and_compare(&mut device, &pipeline, &vector).unwrap_err();
        assert_eq!(device.allocated_bytes(), 0);
    }

    #[test]
    fn a_write_to_a_guard_or_a_read_only_binding_fails() {
        let json = r#"{"group": 0, "binding": 0, "kind": "storage_r", "before": "AAAAAA=="}"#;
        let binding: Binding = serde_json::from_str(json).unwrap();
        let untouched = [&GUARD[..], &[0; 4], &GUARD].concat();
        compare(&binding, &untouched).unwrap();
        for (at, expected) in [
            (GUARD_BYTES - 1, "before it"),
            (GUARD_BYTES, "read-only"),
            (GUARD_BYTES + 4, "after it"),
        ] {
            let mut written = untouched.clone();
            written[at] = 1;
            let error = compare(&binding, &written).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
