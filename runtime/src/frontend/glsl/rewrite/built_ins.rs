//! The `gl_` variables. Those that naga lacks are private variables, which `patch` connects.

use super::super::token::Token;
use super::declarations::Variable;
use super::{Integer, Result, Rewriter, ShaderStage};

const MAX_CLIP_DISTANCES: u32 = 8;

impl<'a> Rewriter<'a> {
    pub(super) fn use_built_in(&mut self, name: &str) {
        if !self.interface.built_ins.contains(&name) {
            self.interface.built_ins.push(self.arena.alloc_str(name));
        }
    }

    pub(super) fn redeclare_built_in(&mut self, variable: &Variable<'a>) -> Result<()> {
        match (variable.name.text, &variable.sizes[..]) {
            ("gl_ClipDistance", &[(_, Some(size))]) => self.interface.clip_distances = size,
            ("gl_Position", _) if variable.qualifiers.is_invariant => {
                self.write(variable.name, "invariant gl_Position;");
            }
            _ => {}
        }
        Ok(())
    }

    /// The value of the `[...]` that comes next, if it is a constant.
    fn constant_index(&mut self) -> Option<u32> {
        let (here, after) = (self.at, self.after_brackets(self.at));
        if after == here || after > self.tokens.len() {
            return None;
        }
        self.at = after - 1;
        let folded = self.fold(here + 1);
        self.at = here;
        let (Integer { bits, .. }, follows) = folded?;
        follows.is_empty().then_some(bits)
    }

    pub(super) fn built_in(&mut self, name: Token<'a>) -> Result<()> {
        if name.text == "gl_WorkGroupSize" {
            let text = self.workgroup_size_text();
            self.write(name, &text);
            return Ok(());
        }
        self.seen.unfoldables += 1;
        let text = match name.text {
            // naga's are unsigned.
            "gl_VertexIndex" | "gl_VertexID" => "int(gl_VertexIndex)",
            "gl_InstanceIndex" | "gl_InstanceID" => "int(gl_InstanceIndex)",
            "gl_PrimitiveID" => "int(gl_PrimitiveID)",
            "gl_SampleID" => "int(gl_SampleID)",
            "gl_BaseVertex" | "gl_BaseVertexARB" => "int(gl_BaseVertex)",
            "gl_BaseInstance" | "gl_BaseInstanceARB" => "int(gl_BaseInstance)",
            "gl_DrawID" | "gl_DrawIDARB" => "int(gl_DrawID)",
            "gl_ViewIndex" => "int($gl_ViewIndex)",
            "gl_SampleMaskIn" => "int[1](int($gl_SampleMaskIn))",
            "gl_SampleMask" => "$sample_masks",
            "gl_SubgroupSize" | "gl_SubgroupInvocationID" | "gl_NumSubgroups" | "gl_SubgroupID" => {
                "$#"
            }
            "gl_SubgroupLtMask" => "$lanesBelow(@)",
            "gl_SubgroupLeMask" => "$lanesBelow(@ + 1u)",
            "gl_SubgroupEqMask" => "($lanesBelow(@ + 1u) ^ $lanesBelow(@))",
            "gl_SubgroupGeMask" => "($lanesBelow($gl_SubgroupSize) ^ $lanesBelow(@))",
            "gl_SubgroupGtMask" => "($lanesBelow($gl_SubgroupSize) ^ $lanesBelow(@ + 1u))",
            "gl_FragColor" => self.legacy_output(name, 0).text,
            "gl_FragData" => {
                let Some(location) = self.constant_index() else {
                    return name.error("`gl_FragData` needs a constant index");
                };
                self.at = self.after_brackets(self.at);
                self.legacy_output(name, location).text
            }
            "gl_ClipDistance" if self.stage == ShaderStage::Vertex => self.clip_distance(name)?,
            "gl_ClipDistance"
            | "gl_CullDistance"
            | "gl_Layer"
            | "gl_ViewportIndex"
            | "gl_HelperInvocation"
            | "gl_SamplePosition"
            | "gl_NumSamples"
            | "gl_DepthRange" => {
                return name.unsupported(format!("`{}` is not supported in this stage", name.text));
            }
            "gl_Position" => {
                self.use_built_in(name.text);
                name.text
            }
            other => other,
        };
        let text = text
            .replace('#', name.text)
            .replace('@', "$gl_SubgroupInvocationID");
        for rest in text.split('$').skip(1) {
            let used = rest.split([' ', '(', ')']).next().unwrap_or(rest);
            match used {
                "lanesBelow" => self.use_library(name.spelled("lanesBelow")),
                "sample_masks" => self.use_built_in("gl_SampleMask"),
                _ => self.use_built_in(used),
            }
        }
        self.write(name, &text);
        Ok(())
    }

    fn clip_distance(&mut self, name: Token<'a>) -> Result<&'a str> {
        let needed = self
            .constant_index()
            .map_or(0, |index| index.saturating_add(1));
        self.interface.clip_distances = self.interface.clip_distances.max(needed);
        match self.interface.clip_distances {
            0 => name.error("this needs a declaration such as `out float gl_ClipDistance[2];`"),
            1..=MAX_CLIP_DISTANCES => Ok("$#"),
            _ => name.error(format!(
                "there are only {MAX_CLIP_DISTANCES} clip distances"
            )),
        }
    }

    pub(super) fn built_in_variables(&self, main: Token<'a>) -> Vec<Token<'a>> {
        let declare = |&name: &&str| match name {
            "gl_Position" => String::new(),
            "gl_ClipDistance" => format!("float ${name}[{}];", self.interface.clip_distances),
            "gl_SampleMask" => format!("uint ${name}; int $sample_masks[1];"),
            _ => format!("uint ${name};"),
        };
        let used = self.interface.built_ins.iter();
        used.map(|name| self.made(main, &declare(name))).collect()
    }

    /// Statements for before and after the user's `main`.
    pub(super) fn built_in_copies(&self, main: Token<'a>) -> (Vec<Token<'a>>, Vec<Token<'a>>) {
        let uses = |name| self.interface.built_ins.contains(&name);
        let (mut before, mut after) = (Vec::new(), Vec::new());
        if self.stage == ShaderStage::Vertex && !uses("gl_Position") {
            before.push(main.spelled("gl_Position = vec4(0.0);"));
        }
        if uses("gl_SampleMask") {
            after.push(self.made(main, "$gl_SampleMask = uint($sample_masks[0]);"));
        }
        (before, after)
    }
}
