//! Builds the descriptor tables and the argument block of `docs/abi.md`, and launches with them.

use std::collections::BTreeMap;

use hotshade_isa::abi::{self, BindingPlace, Reflection};

use crate::{Address, Device, Error, KernelId, Workgroups};

/// The three workgroup counts of a direct launch come first in its tables' allocation.
const COUNTS_BYTES: usize = 16;

/// The resources of a launch. It can be launched many times, on any device that holds its buffers.
#[derive(Clone, Debug)]
pub struct Dispatch<'a> {
    reflection: &'a Reflection,
    buffers: BTreeMap<(u32, u32), (Address, u64)>,
    immediates: Vec<u8>,
    dynamic_offsets: Vec<u32>,
}

/// An argument block and its tables, before the tables have an address.
struct Blocks {
    arguments: Vec<u8>,
    tables: Vec<u8>,
    /// Each pointer argument's offset, and the offset in `tables` that it points to.
    pointers: Vec<(u32, usize)>,
}

impl<'a> Dispatch<'a> {
    /// A dispatch of the entry point that `reflection` describes, with nothing bound.
    pub fn new(reflection: &'a Reflection) -> Self {
        Self {
            reflection,
            buffers: BTreeMap::new(),
            immediates: Vec::new(),
            dynamic_offsets: Vec::new(),
        }
    }

    /// Binds `bytes` of memory at `address`. A binding that the layout lacks is ignored, since a
    /// layout that comes from the shader has only what the entry point uses.
    pub fn bind(&mut self, group: u32, binding: u32, address: Address, bytes: u64) -> &mut Self {
        self.buffers.insert((group, binding), (address, bytes));
        self
    }

    /// Sets all the immediate data.
    pub fn immediates(&mut self, bytes: &[u8]) -> &mut Self {
        self.immediates = bytes.to_vec();
        self
    }

    /// Sets all the dynamic offsets, ordered by group and then by binding.
    pub fn dynamic_offsets(&mut self, offsets: &[u32]) -> &mut Self {
        self.dynamic_offsets = offsets.to_vec();
        self
    }

    /// Runs `kernel`, which `device` loaded with this dispatch's reflection.
    pub fn launch(
        &self,
        device: &mut dyn Device,
        kernel: KernelId,
        workgroups: Workgroups,
    ) -> Result<(), Error> {
        let mut blocks = self.blocks()?;
        let counts = abi::WORKGROUP_COUNTS_ARGUMENT;
        match workgroups {
            Workgroups::Direct(direct) => {
                put(
                    &mut blocks.tables,
                    0,
                    direct.map(u32::to_le_bytes).as_flattened(),
                );
                blocks.pointers.push((counts, 0));
            }
            Workgroups::Indirect(at) => put(&mut blocks.arguments, counts, &at.0.to_le_bytes()),
        }
        let tables = device.upload(&blocks.tables)?;
        for (argument, offset) in blocks.pointers {
            let pointer = tables.offset(offset as u64).0;
            put(&mut blocks.arguments, argument, &pointer.to_le_bytes());
        }
        let launched = device.launch(kernel, &blocks.arguments, workgroups);
        launched.and(device.free(tables))
    }

    fn blocks(&self) -> Result<Blocks, Error> {
        self.check()?;
        let layout = &self.reflection.layout;
        let mut blocks = Blocks {
            arguments: vec![0; layout.argument_bytes() as usize],
            tables: vec![0; COUNTS_BYTES],
            pointers: Vec::new(),
        };
        put(
            &mut blocks.arguments,
            abi::IMMEDIATES_ARGUMENT,
            &self.immediates,
        );
        let mut offsets = self.dynamic_offsets.iter().copied();
        for place in layout.places() {
            if place.table_offset == 0 {
                let argument = abi::group_table_argument(place.layout.group);
                blocks.pointers.push((argument, blocks.tables.len()));
            }
            let mut offset = 0;
            if let Some(argument) = place.dynamic_offset_argument {
                offset = offsets.next().expect("`check` counted the offsets");
                put(&mut blocks.arguments, argument, &offset.to_le_bytes());
            }
            let descriptor = self.descriptor(place, offset)?.map(u32::to_le_bytes);
            blocks.tables.extend(descriptor.as_flattened());
        }
        Ok(blocks)
    }

    /// Checks that the dispatch has all that the shader uses.
    fn check(&self) -> Result<(), Error> {
        let layout = &self.reflection.layout;
        let (needed, given) = (layout.immediate_bytes(), self.immediates.len());
        if given.next_multiple_of(4) != needed as usize {
            return Err(Error::ImmediateSize { needed, given });
        }
        let dynamic = layout.bindings().iter().filter(|b| b.dynamic_offset);
        let (needed, given) = (dynamic.count(), self.dynamic_offsets.len());
        if given != needed {
            return Err(Error::DynamicOffsetCount { needed, given });
        }
        for resource in &self.reflection.resources {
            let (group, binding, needed) = (resource.group, resource.binding, resource.min_bytes);
            match self.buffers.get(&(group, binding)) {
                None => {
                    let name = resource.name.clone();
                    return Err(Error::MissingBinding {
                        group,
                        binding,
                        name,
                    });
                }
                Some(&(_, bytes)) if bytes < u64::from(needed) => {
                    let name = resource.name.clone();
                    return Err(Error::BindingTooSmall {
                        group,
                        binding,
                        name,
                        bytes,
                        needed,
                    });
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// The table entry for `place`; an empty buffer if nothing is bound there.
    fn descriptor(&self, place: BindingPlace, dynamic_offset: u32) -> Result<[u32; 4], Error> {
        let (group, binding) = (place.layout.group, place.layout.binding);
        let bound = self.buffers.get(&(group, binding));
        let (start, bytes) = bound.copied().unwrap_or((Address(0), 0));
        let alignment = abi::buffer_alignment(self.reflection.target);
        for address in [start, start.offset(dynamic_offset.into())] {
            if address.0 % u64::from(alignment) != 0 {
                return Err(Error::MisalignedBinding {
                    group,
                    binding,
                    address,
                    alignment,
                });
            }
        }
        let too_large = |_| Error::BindingTooLarge {
            group,
            binding,
            bytes,
        };
        let bytes = u32::try_from(bytes).map_err(too_large)?;
        Ok(abi::buffer_descriptor(
            self.reflection.target,
            start.0,
            bytes,
        ))
    }
}

fn put(block: &mut [u8], offset: u32, bytes: &[u8]) {
    block[offset as usize..][..bytes.len()].copy_from_slice(bytes);
}
