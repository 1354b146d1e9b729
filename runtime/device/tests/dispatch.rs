//! What `Dispatch` hands to a device, against the offsets in `docs/abi.md`.

use hotshade_device::{
    Address, Device, Dispatch, Error, KernelId, Region, Sampler, SamplerDescription, SamplerId,
    TextureDescription, TextureId, View, ViewDescription, ViewId, Workgroups,
};
use hotshade_isa::Target;
use hotshade_isa::abi::{
    BindingKind, BindingLayout, PipelineLayout, Reflection, Resource, Sampling, Stage,
};

const TABLES: u32 = 0x1000;

/// Keeps the last upload and argument block, as words.
#[derive(Default)]
struct Recorder {
    tables: Vec<u32>,
    arguments: Vec<u32>,
    live_allocations: u32,
    prepared: Vec<(Vec<ViewId>, Vec<SamplerId>, bool)>,
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word))
        .collect()
}

impl Device for Recorder {
    fn target(&self) -> Target {
        Target::Gfx1100
    }
    fn allocate(&mut self, _: u64) -> Result<Address, Error> {
        self.live_allocations += 1;
        Ok(Address(TABLES.into()))
    }
    fn free(&mut self, _: Address) -> Result<(), Error> {
        self.live_allocations -= 1;
        Ok(())
    }
    fn write(&mut self, _: Address, bytes: &[u8]) -> Result<(), Error> {
        self.tables = words(bytes);
        Ok(())
    }
    fn read(&mut self, _: Address, _: &mut [u8]) -> Result<(), Error> {
        unreachable!("a dispatch reads nothing")
    }
    fn create_texture(&mut self, _: &TextureDescription) -> Result<TextureId, Error> {
        unreachable!("a dispatch only binds")
    }
    fn destroy_texture(&mut self, _: TextureId) -> Result<(), Error> {
        unreachable!("a dispatch only binds")
    }
    fn write_texture(&mut self, _: TextureId, _: &Region, _: &[u8]) -> Result<(), Error> {
        unreachable!("a dispatch only binds")
    }
    fn read_texture(&mut self, _: TextureId, _: &Region, _: &mut [u8]) -> Result<(), Error> {
        unreachable!("a dispatch only binds")
    }
    fn create_view(&mut self, _: TextureId, _: &ViewDescription) -> Result<View, Error> {
        unreachable!("a dispatch only binds")
    }
    fn destroy_view(&mut self, _: ViewId) -> Result<(), Error> {
        unreachable!("a dispatch only binds")
    }
    fn create_sampler(&mut self, _: &SamplerDescription) -> Result<Sampler, Error> {
        unreachable!("a dispatch only binds")
    }
    fn destroy_sampler(&mut self, _: SamplerId) -> Result<(), Error> {
        unreachable!("a dispatch only binds")
    }
    fn prepare_views(
        &mut self,
        views: &[ViewId],
        samplers: &[SamplerId],
        is_storage: bool,
    ) -> Result<(), Error> {
        self.prepared
            .push((views.to_vec(), samplers.to_vec(), is_storage));
        Ok(())
    }
    fn load(&mut self, _: &[u8], _: &Reflection) -> Result<KernelId, Error> {
        unreachable!("a dispatch loads nothing")
    }
    fn unload(&mut self, _: KernelId) -> Result<(), Error> {
        unreachable!("a dispatch unloads nothing")
    }
    fn launch(&mut self, _: KernelId, arguments: &[u8], _: Workgroups) -> Result<(), Error> {
        self.arguments = words(arguments);
        Ok(())
    }
}

fn reflection() -> Reflection {
    let binding = |group, binding| BindingLayout::new(group, binding, BindingKind::StorageBuffer);
    let bindings = [
        binding(0, 1),
        binding(0, 7),
        binding(2, 0).with_dynamic_offset(),
    ];
    let mut reflection = Reflection::new(Target::Gfx1100, "main".into(), Stage::Compute, [1; 3]);
    reflection.layout = PipelineLayout::new(bindings, 4).unwrap();
    reflection.resources = vec![Resource::new("data".into(), 0, 7, 16)];
    reflection
}

fn complete(reflection: &Reflection) -> Dispatch<'_> {
    let mut dispatch = Dispatch::new(reflection);
    dispatch
        .bind(0, 7, Address(0x5_0000_0100), 64)
        .bind(2, 0, Address(0x200), 8);
    dispatch.immediates(&[9, 0, 0, 0]).dynamic_offsets(&[256]);
    dispatch
}

fn launch(dispatch: &Dispatch, workgroups: Workgroups) -> Result<Recorder, Error> {
    let mut device = Recorder::default();
    dispatch.launch(&mut device, KernelId(0), workgroups)?;
    Ok(device)
}

#[test]
fn a_direct_launch_follows_the_abi() {
    let device = launch(&complete(&reflection()), Workgroups::Direct([2, 3, 4])).unwrap();
    let flags = 0x3001_6fac;
    let tables = [
        [2, 3, 4, 0],
        [0, 0, 0, flags],
        [0x100, 5, 64, flags],
        [0x200, 0, 8, flags],
    ];
    assert_eq!(device.tables, tables.as_flattened());
    assert_eq!(
        device.arguments[..6],
        [TABLES + 16, 0, 0, 0, TABLES + 48, 0]
    );
    assert_eq!(device.arguments[16..], [TABLES, 0, 0, 0, 9, 256]);
    assert_eq!(device.live_allocations, 0);
}

#[test]
fn an_indirect_launch_points_into_its_buffer() {
    let device = launch(
        &complete(&reflection()),
        Workgroups::Indirect(Address(0x444)),
    )
    .unwrap();
    assert_eq!(device.arguments[16..18], [0x444, 0]);
}

#[test]
fn errors_name_their_cause() {
    let reflection = reflection();
    let check = |dispatch: &Dispatch, cause: &str| {
        let error = launch(dispatch, Workgroups::Direct([1; 3])).err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    };
    let full = || complete(&reflection);
    check(
        Dispatch::new(&reflection)
            .immediates(&[0; 4])
            .dynamic_offsets(&[0]),
        "nothing is bound to @group(0) @binding(7), which `data` uses",
    );
    check(full().bind(0, 7, Address(0), 12), "`data` needs 16");
    check(full().bind(0, 7, Address(0), 1 << 32), "below 4 GiB");
    check(full().bind(0, 7, Address(2), 16), "multiple of 4");
    check(full().dynamic_offsets(&[2]), "multiple of 4");
    let mut hopper = reflection.clone();
    hopper.target = Target::Sm90;
    check(
        complete(&hopper).bind(0, 7, Address(8), 16),
        "multiple of 16",
    );
    check(complete(&hopper).dynamic_offsets(&[4]), "multiple of 16");
    check(full().dynamic_offsets(&[]), "has 1 dynamic offsets");
    check(full().immediates(&[0; 8]), "has 4 bytes of immediate data");
}

#[test]
fn views_samplers_and_arrays_follow_each_other() {
    let mut reflection = Reflection::new(Target::Gfx1100, "main".into(), Stage::Compute, [1; 3]);
    let bindings = [
        BindingLayout::new(0, 0, BindingKind::Texture).with_count(3),
        BindingLayout::new(0, 1, BindingKind::Sampler),
        BindingLayout::new(0, 2, BindingKind::StorageTexture),
    ];
    reflection.layout = PipelineLayout::new(bindings, 0).unwrap();
    reflection.resources = Vec::from([0, 1, 2].map(|at| Resource::new(String::new(), 0, at, 0)));
    reflection.samplings = vec![Sampling {
        texture: (0, 0),
        sampler: (0, 1),
    }];
    let view = |number: u32| View {
        id: ViewId(number.into()),
        words: [number; 12],
    };
    let sampler = Sampler {
        id: SamplerId(7),
        words: [7; 4],
    };
    let mut dispatch = Dispatch::new(&reflection);
    dispatch
        .bind_element(0, 0, 1, view(5))
        .bind_sampler(0, 1, sampler)
        .bind_view(0, 2, view(6));
    let one = Workgroups::Direct([1; 3]);
    let device = launch(&dispatch, one).unwrap();
    assert_eq!(
        device.tables[4..],
        [&[0; 12][..], &[5; 12], &[0; 12], &[7; 4], &[6; 12]].concat()
    );
    assert_eq!(
        device.prepared,
        [
            (vec![ViewId(5)], vec![SamplerId(7)], false),
            (vec![ViewId(6)], vec![], true)
        ]
    );

    let error = |dispatch: &Dispatch| launch(dispatch, one).err().unwrap().to_string();
    assert!(error(dispatch.clone().bind_element(0, 0, 3, view(5))).contains("has 3 elements"));
    assert!(error(dispatch.bind_view(0, 1, view(5))).contains("is a Sampler"));
}
