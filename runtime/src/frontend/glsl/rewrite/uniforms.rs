//! Blocks, textures and plain uniforms.

use naga::StorageAccess;

use super::super::opaque::Class;
use super::super::resources::{Block, Kind, Packing, Resource};
use super::super::token::Token;
use super::declarations::Variable;
use super::qualifiers::{Qualifiers, Storage};
use super::{Result, Rewriter, names};

/// The name of the block of all plain uniforms.
const PLAIN_UNIFORMS: &str = "uniforms";

impl<'a> Rewriter<'a> {
    /// Adds a resource, and returns the qualifier by which `patch` knows it.
    fn resource(&mut self, name: Option<&str>, kind: Kind, from: &Qualifiers<'a>) -> String {
        self.facts.resources.push(Resource {
            name: name.map(str::to_owned),
            kind,
            group: from.number("set").unwrap_or(0),
            binding: from.number("binding"),
            access: (StorageAccess::LOAD | StorageAccess::STORE) - from.forbidden,
            decorations: from.decorations,
        });
        format!("layout(binding = {})", self.facts.resources.len() - 1)
    }

    pub(super) fn block(&mut self, qualifiers: Qualifiers<'a>) -> Result<()> {
        let (name, members) = (self.next(), self.members()?);
        let instance = match self.peek().is_word() {
            true => Some(self.declarator(&qualifiers, name, &[])?),
            false => None,
        };
        self.expect(";")?;
        if let Some(member) = members.iter().find(|member| member.opaque_type().is_some()) {
            return member
                .name
                .error("a block cannot hold a texture or a sampler");
        }
        match qualifiers.storage {
            Storage::In | Storage::Out => self.varying_block(name, &qualifiers, members, instance),
            Storage::Uniform | Storage::Buffer => self.buffer(name, qualifiers, &members, instance),
            _ => name.unsupported("a block must be `uniform`, `buffer`, `in` or `out`"),
        }
    }

    fn buffer(
        &mut self,
        name: Token<'a>,
        mut qualifiers: Qualifiers<'a>,
        members: &[Variable<'a>],
        instance: Option<Variable<'a>>,
    ) -> Result<()> {
        let is_storage = qualifiers.storage == Storage::Buffer;
        let defaults = &self.interface.block_defaults[usize::from(is_storage)];
        let row_major = qualifiers.row_major.or(defaults.row_major);
        let is_tight = is_storage || qualifiers.is_push_constant;
        let usual = [Packing::Std140, Packing::Std430][usize::from(is_tight)];
        let packing = qualifiers.packing.or(defaults.packing).unwrap_or(usual);
        let mut forbidden = StorageAccess::all();
        for member in members {
            let is_row_major = member.qualifiers.row_major.or(row_major) == Some(true);
            if is_row_major && self.holds_matrix(member.ty.text, 0) {
                let advice = "declare the transposed type, and use `transpose`";
                return member
                    .name
                    .unsupported(format!("`row_major` is not supported: {advice}"));
            }
            forbidden &= member.qualifiers.forbidden;
            qualifiers.decorations |= member.qualifiers.decorations;
        }
        qualifiers.forbidden |= forbidden;
        let placement = |Variable {
                             qualifiers: own, ..
                         }: &Variable<'_>| {
            (
                own.number("offset"),
                own.number("align").or(qualifiers.number("align")),
            )
        };
        let placements = members.iter().map(placement).collect();
        let block = Block {
            packing,
            placements,
        };
        let kind = match is_storage {
            true => Kind::Storage(block),
            false if qualifiers.is_push_constant => Kind::PushConstant(block),
            false => Kind::Uniform(block),
        };
        let shown = instance.as_ref().map_or(name, |instance| instance.name);
        let layout = self.resource(Some(shown.text), kind, &qualifiers);
        self.write_block(name, &layout, members, instance);
        Ok(())
    }

    fn holds_matrix(&self, ty: &str, depth: usize) -> bool {
        let mut members = self.known.structs.get(ty).into_iter().flatten();
        names::columns(ty).is_some()
            || (depth < 8 && members.any(|member| self.holds_matrix(member.ty.text, depth + 1)))
            || depth == 8
    }

    /// `patch` does the real layout. The one that naga is told only decides whether the members
    /// have the types of variables: those of structs are std140, and those of arrays std430.
    fn write_block(
        &mut self,
        name: Token<'a>,
        layout: &str,
        members: &[Variable<'a>],
        instance: Option<Variable<'a>>,
    ) {
        let is_struct = |member: &Variable<'_>| self.known.structs.contains_key(member.ty.text);
        let breaks_std140 = |member: &Variable<'_>| {
            names::columns(member.ty.text)
                .is_some_and(|(_, column)| column.ends_with('2') || column.starts_with("f16"))
        };
        let has_sized_array =
            |member: &Variable<'_>| member.sizes.iter().any(|size| !size.0.is_empty());
        let is_std430 = members.iter().any(breaks_std140)
            || (members.iter().any(has_sized_array) && !members.iter().any(is_struct));
        // naga makes globals of the members even if the block has a name, and they hide others.
        let hides = |member: &Variable<'_>| self.known.variables.lookup(member.name.text).is_some();
        let as_struct = instance.as_ref().is_some_and(|instance| {
            !is_std430 || !instance.sizes.is_empty() || members.iter().any(hides)
        });
        if let Some(mut instance) = instance.clone().filter(|_| as_struct) {
            let unique = self.temporary();
            instance.ty = self.made(name, &unique);
            self.head
                .extend(self.struct_definition(instance.ty, members));
            self.head.push(self.made(name, &format!("{layout} buffer")));
            self.head.extend(self.spell(&instance, ";"));
        } else {
            let packing = if is_std430 { "std430" } else { "std140" };
            self.head.push(self.made(
                name,
                &format!("{layout} layout({packing}) buffer $block {{"),
            ));
            self.head.extend(self.member_list(members));
            self.head.push(name.spelled("}"));
            self.head.extend(
                instance
                    .as_ref()
                    .map(|instance| self.escaped(instance.name)),
            );
            self.head.push(name.spelled(";"));
        }
        for variable in instance.as_ref().map_or(members, std::slice::from_ref) {
            let mut variable = variable.clone();
            variable.qualifiers.storage = Storage::Uniform;
            self.introduce(&variable);
        }
    }

    pub(super) fn plain_uniform(&mut self, variable: Variable<'a>) -> Result<()> {
        let name = variable.name;
        if self.peek().text == "=" {
            let advice = "remove it and write the value to the buffer, or use `const`";
            return self
                .peek()
                .unsupported(format!("a uniform cannot have a value here: {advice}"));
        }
        self.introduce(&variable);
        if variable.opaque_type().is_some() {
            return self.opaque_uniform(name.text, &variable);
        }
        let members = self.known.structs.get(variable.ty.text).cloned();
        for member in members
            .iter()
            .flatten()
            .filter(|member| member.opaque_type().is_some())
        {
            let own = Variable {
                name: self.made(name, &format!("${}_{}", name.text, member.name.text)),
                sizes: [&variable.sizes[..], &member.sizes].concat(),
                ..member.clone()
            };
            self.opaque_uniform(&format!("{}.{}", name.text, member.name.text), &own)?;
        }
        let is_opaque = |member: &Variable<'_>| member.opaque_type().is_some();
        if members.is_some_and(|members| members.iter().all(is_opaque)) {
            return Ok(());
        }
        if variable.qualifiers.number("binding").is_some() || variable.qualifiers.is_push_constant {
            let qualifiers = variable.qualifiers.clone();
            let member = Variable {
                qualifiers: Qualifiers::default(),
                ..variable
            };
            return self.buffer(name, qualifiers, &[member], None);
        }
        if self.interface.plain_uniforms.is_empty() {
            let block = Block {
                packing: Packing::Std140,
                placements: Vec::new(),
            };
            let kind = Kind::Uniform(block);
            self.interface.plain_layout =
                self.resource(Some(PLAIN_UNIFORMS), kind, &Qualifiers::default());
        }
        self.interface.plain_uniforms.push(variable);
        Ok(())
    }

    fn opaque_uniform(&mut self, shown: &str, variable: &Variable<'a>) -> Result<()> {
        let (name, qualifiers) = (variable.name, &variable.qualifiers);
        let Some(ty) = variable.opaque_type() else {
            return Ok(());
        };
        if variable.sizes.len() > 1 {
            return name.unsupported("an array of textures must have one dimension");
        }
        let kind = qualifiers
            .format
            .map(|format| naga::Scalar::from(format).kind);
        if ty.class == Class::Image && kind != Some(ty.kind) {
            return match kind {
                None => name.unsupported("an image needs its format, as in `layout(rgba8)`"),
                Some(_) => name.error(format!("the format does not suit `{}`", variable.ty.text)),
            };
        }
        let layout = self.resource(Some(shown), Kind::Opaque(ty, qualifiers.format), qualifiers);
        self.head
            .push(self.made(name, &format!("{layout} uniform")));
        self.head.extend(self.spell(variable, ";"));
        Ok(())
    }

    /// Reads the rest of `material.diffuse` or `lights[i].shadow`, if that is a texture.
    pub(super) fn opaque_member(&mut self, name: Token<'a>, ty: &str) -> Result<bool> {
        let Some(members) = self.known.structs.get(ty) else {
            return Ok(false);
        };
        let dot = self.after_brackets(self.at);
        let field = self.token(dot + 1);
        let is_it = |member: &Variable<'_>| {
            member.name.text == field.text && member.opaque_type().is_some()
        };
        if self.token(dot).text != "." || !members.iter().any(is_it) {
            return Ok(false);
        }
        if self
            .known
            .variables
            .lookup(name.text)
            .is_some_and(|symbol| !symbol.is_uniform)
        {
            let advice = "pass the texture as a parameter of its own";
            return field.unsupported(format!(
                "only a uniform can hold a texture in a struct: {advice}"
            ));
        }
        self.write(field, &format!("${}_{}", name.text, field.text));
        while self.at < dot {
            self.index()?;
        }
        self.at += 2;
        Ok(true)
    }

    pub(super) fn finish_plain_uniforms(&mut self) {
        let members = std::mem::take(&mut self.interface.plain_uniforms);
        if let Some(first) = members.first() {
            let layout = std::mem::take(&mut self.interface.plain_layout);
            self.write_block(first.name, &layout, &members, None);
        }
    }
}
