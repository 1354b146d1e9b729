//! A stage's inputs and outputs, and the size of its workgroup.
//!
//! naga's varyings work only as scalars and vectors. Any other becomes a private variable, which
//! `main` copies from or to one varying for each location.

use rustc_hash::FxHashSet;

use super::super::token::Token;
use super::declarations::{Size, Variable};
use super::qualifiers::{Qualifiers, Storage};
use super::{Result, Rewriter, ShaderStage, names};

/// Far more than any GPU has.
const MAX_LOCATIONS: usize = 256;

const AXES: [&str; 3] = ["x", "y", "z"];

#[derive(Default)]
pub(super) struct Interface<'a> {
    varyings: Vec<Varying<'a>>,
    sizes: [Option<u32>; 3],
    size_ids: [Option<u32>; 3],
    /// From `layout(std140) uniform;` and the same for `buffer`.
    pub block_defaults: [Qualifiers<'a>; 2],
    pub plain_uniforms: Vec<Variable<'a>>,
    pub plain_layout: String,
    /// The built-in variables in use that naga lacks, and `gl_Position`.
    pub built_ins: Vec<&'a str>,
    pub clip_distances: u32,
}

/// One declaration. Without a location, it gets the first free run of them.
struct Varying<'a> {
    name: Token<'a>,
    qualifiers: Qualifiers<'a>,
    slots: Vec<Slot>,
}

struct Slot {
    /// The variable, or the way to a part of it.
    path: String,
    ty: String,
    interpolation: String,
    location: Option<u32>,
}

impl<'a> Rewriter<'a> {
    /// A declaration that has only qualifiers.
    pub(super) fn set_defaults(&mut self, end: Token<'a>, given: &Qualifiers<'a>) -> Result<()> {
        if matches!(given.storage, Storage::Uniform | Storage::Buffer) {
            let defaults =
                &mut self.interface.block_defaults[usize::from(given.storage == Storage::Buffer)];
            defaults.packing = given.packing.or(defaults.packing);
            defaults.row_major = given.row_major.or(defaults.row_major);
        }
        if given.early_fragment_tests {
            self.write(end, "layout(early_fragment_tests) in;");
        }
        for (axis, name) in AXES.into_iter().enumerate() {
            let Interface {
                sizes, size_ids, ..
            } = &mut self.interface;
            sizes[axis] = given.number(&format!("local_size_{name}")).or(sizes[axis]);
            size_ids[axis] = given
                .number(&format!("local_size_{name}_id"))
                .or(size_ids[axis]);
            if (sizes[axis].is_some() || size_ids[axis].is_some())
                && self.stage != ShaderStage::Compute
            {
                return end.error("only a compute shader has a workgroup size");
            }
        }
        Ok(())
    }

    /// The default size along an axis, and the id of the specialization constant that changes it.
    pub(super) fn workgroup_size(&self, axis: usize) -> (u32, Option<u32>) {
        let id = self.interface.size_ids[axis];
        let declared = self
            .specialization(id)
            .and_then(|name| self.known.variables.lookup(name)?.value);
        let size = declared
            .map(|value| value.bits)
            .or(self.interface.sizes[axis]);
        (size.unwrap_or(1), id)
    }

    fn specialization(&self, id: Option<u32>) -> Option<&'a str> {
        let mut all = self.known.specializations.iter();
        all.find(|known| Some(known.0) == id).map(|known| known.1)
    }

    pub(super) fn workgroup_size_text(&mut self) -> String {
        let sizes = [0, 1, 2].map(|axis| match self.workgroup_size(axis) {
            (size, None) => format!("{size}u"),
            _ => {
                self.seen.unfoldables += 1;
                format!("$size_{}", AXES[axis])
            }
        });
        format!("uvec3({})", sizes.join(", "))
    }

    /// Returns the statements that `main` starts with.
    fn finish_workgroup_size(&mut self, main: Token<'a>) -> Vec<Token<'a>> {
        let mut statements = Vec::new();
        for (axis, name) in AXES.into_iter().enumerate() {
            let (size, id) = self.workgroup_size(axis);
            let mut text = format!("layout(local_size_{name} = {size}) in;");
            if let Some(id) = id {
                let constant = self.specialization(Some(id)).unwrap_or_else(|| {
                    let own = self.made(main, &format!("$local_size_{name}"));
                    self.known
                        .specializations
                        .push((id, own.text, self.head.len()));
                    self.head
                        .push(self.made(main, &format!("layout(constant_id = {id})")));
                    self.head
                        .push(self.made(main, &format!("const uint {} = {size}u;", own.text)));
                    own.text
                });
                text += &format!("uint $size_{name};");
                statements.push(self.made(main, &format!("$size_{name} = uint({constant});")));
                let is_free = !self.known.frozen.contains(&id);
                self.facts.workgroup_size_ids[axis] = id.try_into().ok().filter(|_| is_free);
            }
            self.head.push(self.made(main, &text));
        }
        statements
    }

    pub(super) fn varying(&mut self, variable: Variable<'a>) -> Result<()> {
        let name = variable.name;
        if self.stage == ShaderStage::Compute {
            return name.error("a compute shader has no inputs or outputs");
        }
        let mut slots = Vec::new();
        let path = self.escaped(name).text;
        self.flatten(
            path,
            &variable,
            &variable.sizes,
            &variable.qualifiers,
            &mut slots,
        )?;
        if slots.iter().any(|slot| slot.path != path) {
            self.out.extend(self.spell(&variable, ";"));
        }
        self.introduce(&variable);
        let qualifiers = variable.qualifiers;
        self.interface.varyings.push(Varying {
            name,
            qualifiers,
            slots,
        });
        Ok(())
    }

    pub(super) fn varying_block(
        &mut self,
        name: Token<'a>,
        qualifiers: &Qualifiers<'a>,
        members: Vec<Variable<'a>>,
        instance: Option<Variable<'a>>,
    ) -> Result<()> {
        if name.text == "gl_PerVertex" {
            return members
                .iter()
                .try_for_each(|member| self.redeclare_built_in(member));
        }
        if let Some(mut instance) = instance {
            let unique = self.temporary();
            instance.ty = self.made(name, &unique);
            self.head
                .extend(self.struct_definition(instance.ty, &members));
            self.known.structs.insert(instance.ty.text, members);
            return self.varying(instance);
        }
        let mut slots = Vec::new();
        for member in &members {
            let (path, first) = (self.escaped(member.name).text, slots.len());
            self.flatten_member(path, member, qualifiers, &mut slots)?;
            if slots[first].path != path {
                self.out.extend(self.spell(member, ";"));
            }
            self.introduce(member);
        }
        let qualifiers = qualifiers.clone();
        self.interface.varyings.push(Varying {
            name,
            qualifiers,
            slots,
        });
        Ok(())
    }

    fn flatten_member(
        &self,
        path: &str,
        member: &Variable<'a>,
        outer: &Qualifiers<'a>,
        slots: &mut Vec<Slot>,
    ) -> Result<()> {
        let (mut own, first) = (member.qualifiers.clone(), slots.len());
        own.interpolation = own.interpolation.or(outer.interpolation);
        own.sampling = own.sampling.or(outer.sampling);
        self.flatten(path, member, &member.sizes, &own, slots)?;
        slots[first].location = own.number("location");
        Ok(())
    }

    /// Adds at least one slot.
    fn flatten(
        &self,
        path: &str,
        variable: &Variable<'a>,
        sizes: &[Size<'a>],
        qualifiers: &Qualifiers<'a>,
        slots: &mut Vec<Slot>,
    ) -> Result<()> {
        let (name, ty) = (variable.name, variable.ty.text);
        if slots.len() > MAX_LOCATIONS || path.len() > 16 * MAX_LOCATIONS {
            return name.error("this takes too many locations");
        }
        // GLSL asks for `flat` only where the fragment shader reads an integer.
        let flat = ty.starts_with(['i', 'u']).then_some("flat");
        let interpolation = [qualifiers.interpolation.or(flat), qualifiers.sampling];
        let slot = |path: String, ty: &str| Slot {
            path,
            ty: ty.to_owned(),
            interpolation: interpolation.map(Option::unwrap_or_default).join(" "),
            location: None,
        };
        if let Some(((_, size), inner)) = sizes.split_first() {
            let Some(size) = size else {
                return name.error("an array of inputs or outputs needs an integer size");
            };
            for index in 0..*size {
                self.flatten(
                    &format!("{path}[{index}]"),
                    variable,
                    inner,
                    qualifiers,
                    slots,
                )?;
            }
        } else if let Some(members) = self.known.structs.get(ty) {
            for member in members {
                let path = format!("{path}.{}", self.escaped(member.name).text);
                self.flatten_member(&path, member, qualifiers, slots)?;
            }
        } else if let Some((count, column)) = names::columns(ty) {
            slots.extend((0..count).map(|index| slot(format!("{path}[{index}]"), &column)));
        } else {
            slots.push(slot(path.to_owned(), ty));
        }
        Ok(())
    }

    /// `gl_FragColor` or an element of `gl_FragData`, under the name that this returns.
    pub(super) fn legacy_output(&mut self, at: Token<'a>, location: u32) -> Token<'a> {
        let name = self.made(at, &format!("$gl_FragData{location}"));
        if !self
            .interface
            .varyings
            .iter()
            .any(|known| known.name.text == name.text)
        {
            let mut qualifiers = Qualifiers::default();
            qualifiers.storage = Storage::Out;
            let slots = vec![Slot {
                path: name.text.to_owned(),
                ty: "vec4".to_owned(),
                interpolation: String::new(),
                location: Some(location),
            }];
            self.interface.varyings.push(Varying {
                name,
                qualifiers,
                slots,
            });
        }
        name
    }

    /// Declares the varyings. Returns the statements for before and after the user's `main`.
    pub(super) fn finish_interface(
        &mut self,
        main: Token<'a>,
    ) -> Result<(Vec<Token<'a>>, Vec<Token<'a>>)> {
        let (mut before, mut after) = self.built_in_copies(main);
        if self.stage == ShaderStage::Compute {
            before.extend(self.finish_workgroup_size(main));
        }
        let mut varyings = std::mem::take(&mut self.interface.varyings);
        assign_locations(&mut varyings);
        let blends_two = varyings
            .iter()
            .any(|varying| varying.qualifiers.number("index") == Some(1));
        for Varying {
            name,
            qualifiers,
            slots,
        } in varyings
        {
            let is_input = qualifiers.storage == Storage::In;
            let index = match blends_two && !is_input {
                true => format!(", index = {}", qualifiers.number("index").unwrap_or(0)),
                false => String::new(),
            };
            for Slot {
                mut path,
                ty,
                interpolation,
                location,
            } in slots
            {
                if path.contains(['[', '.']) {
                    let own = self.temporary();
                    match is_input {
                        true => before.push(self.made(name, &format!("{path} = {own};"))),
                        false => after.push(self.made(name, &format!("{own} = {path};"))),
                    }
                    path = own;
                }
                let (location, direction) =
                    (location.unwrap_or(0), ["out", "in"][usize::from(is_input)]);
                let text = format!(
                    "layout(location = {location}{index}) {interpolation} {direction} {ty} {path};"
                );
                self.head.push(self.made(name, &text));
            }
        }
        Ok((before, after))
    }
}

fn assign_locations(varyings: &mut [Varying<'_>]) {
    let mut taken = FxHashSet::default();
    for is_second_round in [false, true] {
        for Varying {
            qualifiers, slots, ..
        } in &mut *varyings
        {
            let is_input = qualifiers.storage == Storage::In;
            let given = slots[0].location.or(qualifiers.number("location"));
            let is_free = |first: &u32| {
                (0..slots.len() as u32).all(|slot| !taken.contains(&(is_input, first + slot)))
            };
            let mut next = match (given, is_second_round) {
                (Some(first), false) => first,
                (None, true) => (0..).find(is_free).unwrap_or(0),
                _ => continue,
            };
            for slot in slots {
                let location = *slot.location.get_or_insert(next);
                taken.insert((is_input, location));
                next = location.saturating_add(1);
            }
        }
    }
}
