//! Builds the descriptor tables and the argument block of `docs/abi.md`.

use std::collections::BTreeMap;

use hotshade_isa::Target;
use hotshade_isa::abi::{self, BindingKind, BindingLayout, BindingPlace, Reflection, Resource};

use crate::{Address, Device, Error, Sampler, View, Workgroups};

/// The three workgroup counts of a direct launch come first in its tables' allocation.
const COUNTS_BYTES: usize = 16;

/// What a binding, or one element of a binding array, holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Bound {
    Buffer { address: Address, bytes: u64 },
    View(View),
    Sampler(Sampler),
}

impl From<View> for Bound {
    fn from(view: View) -> Self {
        Self::View(view)
    }
}

impl From<Sampler> for Bound {
    fn from(sampler: Sampler) -> Self {
        Self::Sampler(sampler)
    }
}

/// The resources, immediates and dynamic offsets of any shader stage.
///
/// A binding that the layout lacks is ignored, since a layout that comes from the shader has only
/// what the entry point uses.
#[derive(Clone, Debug, Default)]
pub struct Bindings {
    /// By group, binding and index.
    bound: BTreeMap<(u32, u32, u32), Bound>,
    immediates: Vec<u8>,
    dynamic_offsets: Vec<u32>,
}

/// An argument block whose tables are on a device.
#[derive(Debug)]
pub struct Arguments {
    /// The block.
    pub block: Vec<u8>,
    /// The allocation of the tables, which the caller frees.
    pub tables: Address,
}

impl Bindings {
    /// Binds `bytes` of memory at `address`.
    pub fn bind(&mut self, group: u32, binding: u32, address: Address, bytes: u64) -> &mut Self {
        self.bind_element(group, binding, 0, Bound::Buffer { address, bytes })
    }

    /// Binds a view, as a sampled or a storage texture.
    pub fn bind_view(&mut self, group: u32, binding: u32, view: View) -> &mut Self {
        self.bind_element(group, binding, 0, view)
    }

    /// Binds a sampler.
    pub fn bind_sampler(&mut self, group: u32, binding: u32, sampler: Sampler) -> &mut Self {
        self.bind_element(group, binding, 0, sampler)
    }

    /// Binds one element of a binding array. The elements that stay unbound read as zero.
    pub fn bind_element(
        &mut self,
        group: u32,
        binding: u32,
        index: u32,
        bound: impl Into<Bound>,
    ) -> &mut Self {
        self.bound.insert((group, binding, index), bound.into());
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

    /// A copy with only the first `bytes` of the immediate data.
    pub(crate) fn with_immediates_cut(&self, bytes: u32) -> Self {
        let mut copy = self.clone();
        copy.immediates.truncate(bytes as usize);
        copy
    }

    /// Checks that the shader has all that it uses, and puts its tables on `device`. Only a compute
    /// shader has `workgroups`.
    pub fn upload(
        &self,
        device: &mut dyn Device,
        reflection: &Reflection,
        workgroups: Option<Workgroups>,
    ) -> Result<Arguments, Error> {
        self.check(reflection)?;
        let mut block = vec![0; reflection.layout.argument_bytes() as usize];
        let mut tables = vec![0; COUNTS_BYTES];
        // Each pointer argument's offset, and the offset in `tables` that it points to.
        let mut pointers = Vec::new();
        put(&mut block, abi::IMMEDIATES_ARGUMENT, &self.immediates);
        let mut offsets = self.dynamic_offsets.iter().copied();
        for place in reflection.layout.places() {
            if place.table_offset == 0 {
                pointers.push((abi::group_table_argument(place.layout.group), tables.len()));
            }
            let mut offset = 0;
            if let Some(argument) = place.dynamic_offset_argument {
                offset = offsets.next().expect("`check` counted the offsets");
                put(&mut block, argument, &offset.to_le_bytes());
            }
            self.append_entries(&mut tables, reflection.target, place, offset)?;
        }
        let counts = abi::WORKGROUP_COUNTS_ARGUMENT;
        match workgroups {
            Some(Workgroups::Direct(direct)) => {
                put(&mut tables, 0, direct.map(u32::to_le_bytes).as_flattened());
                pointers.push((counts, 0));
            }
            Some(Workgroups::Indirect(at)) => put(&mut block, counts, &at.0.to_le_bytes()),
            None => {}
        }
        self.prepare(device, reflection)?;
        let tables = device.upload(&tables)?;
        for (argument, offset) in pointers {
            put(
                &mut block,
                argument,
                &tables.offset(offset as u64).0.to_le_bytes(),
            );
        }
        Ok(Arguments { block, tables })
    }

    /// What is bound to one binding, with each element's index.
    fn elements(&self, (group, binding): (u32, u32)) -> impl Iterator<Item = (u32, &Bound)> {
        let range = self
            .bound
            .range((group, binding, 0)..=(group, binding, u32::MAX));
        range.map(|(key, bound)| (key.2, bound))
    }

    /// Tells `device` how the shader will use each view.
    fn prepare(&self, device: &mut dyn Device, reflection: &Reflection) -> Result<(), Error> {
        for resource in &reflection.resources {
            let number = (resource.group, resource.binding);
            let views =
                Vec::from_iter(self.elements(number).filter_map(|(_, bound)| match bound {
                    Bound::View(view) => Some(view.id),
                    _ => None,
                }));
            if views.is_empty() {
                continue;
            }
            let samplings = reflection
                .samplings
                .iter()
                .filter(|pair| pair.texture == number);
            let partners = samplings.flat_map(|pair| self.elements(pair.sampler));
            let samplers = Vec::from_iter(partners.filter_map(|(_, bound)| match bound {
                Bound::Sampler(sampler) => Some(sampler.id),
                _ => None,
            }));
            let is_storage = layout_of(reflection, resource)
                .is_some_and(|layout| layout.kind == BindingKind::StorageTexture);
            device.prepare_views(&views, &samplers, is_storage)?;
        }
        Ok(())
    }

    fn check(&self, reflection: &Reflection) -> Result<(), Error> {
        let layout = &reflection.layout;
        let (needed, given) = (layout.immediate_bytes(), self.immediates.len());
        if given.next_multiple_of(4) != needed as usize {
            return Err(Error::ImmediateSize { needed, given });
        }
        let dynamic = layout.bindings().iter().filter(|b| b.dynamic_offset);
        let (needed, given) = (dynamic.count(), self.dynamic_offsets.len());
        if given != needed {
            return Err(Error::DynamicOffsetCount { needed, given });
        }
        for resource in &reflection.resources {
            let (group, binding, needed) = (resource.group, resource.binding, resource.min_bytes);
            let is_array = layout_of(reflection, resource).is_some_and(|layout| layout.count > 1);
            if !is_array && self.elements((group, binding)).next().is_none() {
                let name = resource.name.clone();
                return Err(Error::MissingBinding {
                    group,
                    binding,
                    name,
                });
            }
            for (_, &bound) in self.elements((group, binding)) {
                if let Bound::Buffer { bytes, .. } = bound
                    && bytes < u64::from(needed)
                {
                    let name = resource.name.clone();
                    return Err(Error::BindingTooSmall {
                        group,
                        binding,
                        name,
                        bytes,
                        needed,
                    });
                }
            }
        }
        Ok(())
    }

    /// Appends the entries of `place`: an empty buffer, or zeros, where nothing is bound.
    fn append_entries(
        &self,
        tables: &mut Vec<u8>,
        target: Target,
        place: BindingPlace,
        dynamic_offset: u32,
    ) -> Result<(), Error> {
        let BindingLayout {
            group,
            binding,
            kind,
            count,
            ..
        } = place.layout;
        let (start, stride) = (tables.len(), kind.descriptor_bytes() as usize);
        if kind.is_buffer() {
            let empty = buffer_entry(target, place.layout, Address(0), 0, dynamic_offset)?;
            tables.extend(
                empty
                    .map(u32::to_le_bytes)
                    .as_flattened()
                    .repeat(count as usize),
            );
        } else {
            tables.resize(start + stride * count as usize, 0);
        }
        for (index, bound) in self.elements((group, binding)) {
            if index >= count {
                return Err(Error::BeyondBindingArray {
                    group,
                    binding,
                    index,
                    count,
                });
            }
            let words: &[u32] = match (bound, kind) {
                (&Bound::Buffer { address, bytes }, _) if kind.is_buffer() => {
                    &buffer_entry(target, place.layout, address, bytes, dynamic_offset)?
                }
                (Bound::View(view), BindingKind::Texture | BindingKind::StorageTexture) => {
                    &view.words
                }
                (Bound::Sampler(sampler), BindingKind::Sampler) => &sampler.words,
                _ => {
                    return Err(Error::WrongBindingKind {
                        group,
                        binding,
                        kind,
                    });
                }
            };
            let entry = &mut tables[start + stride * index as usize..][..stride];
            for (bytes, word) in entry.as_chunks_mut().0.iter_mut().zip(words) {
                *bytes = word.to_le_bytes();
            }
        }
        Ok(())
    }
}

fn layout_of<'a>(reflection: &'a Reflection, resource: &Resource) -> Option<&'a BindingLayout> {
    let bindings = reflection.layout.bindings();
    let number = (resource.group, resource.binding);
    let index = bindings.binary_search_by_key(&number, |layout| (layout.group, layout.binding));
    bindings.get(index.ok()?)
}

fn buffer_entry(
    target: Target,
    layout: BindingLayout,
    start: Address,
    bytes: u64,
    dynamic_offset: u32,
) -> Result<[u32; 4], Error> {
    let (group, binding) = (layout.group, layout.binding);
    let alignment = abi::buffer_alignment(target);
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
    Ok(abi::buffer_descriptor(target, start.0, bytes))
}

fn put(block: &mut [u8], offset: u32, bytes: &[u8]) {
    block[offset as usize..][..bytes.len()].copy_from_slice(bytes);
}
