//! The MessagePack note that describes a kernel to the runtime.

use rmp::encode::{self, ByteBuf};

use super::{Kernel, entry_sgprs};

/// The note for `kernel`, whose code has the symbol `symbol`. Keys are sorted, as LLVM's are.
pub(super) fn encode(kernel: &Kernel<'_>, symbol: &str) -> Vec<u8> {
    let mut out = Encoder::with_capacity(512 + 2 * symbol.len());
    out.map(3).string("amdhsa.kernels").array(1).map(16);

    out.string(".args")
        .array((kernel.argument_bytes != 0).into());
    if kernel.argument_bytes != 0 {
        out.map(3)
            .field(".offset", 0)
            .field(".size", kernel.argument_bytes);
        out.string(".value_kind").string("by_value");
    }
    out.field(".group_segment_fixed_size", kernel.lds_bytes);
    out.field(".kernarg_segment_align", 16);
    out.field(".kernarg_segment_size", kernel.argument_bytes);
    let [x, y, z] = kernel.workgroup_size;
    out.field(
        ".max_flat_workgroup_size",
        x.saturating_mul(y).saturating_mul(z),
    );
    out.string(".name").string(kernel.name);
    out.field(".private_segment_fixed_size", kernel.scratch_bytes);
    out.string(".reqd_workgroup_size")
        .array(3)
        .number(x)
        .number(y)
        .number(z);
    let entry_sgprs = entry_sgprs(kernel.processor, kernel.workgroup_ids);
    out.field(".sgpr_count", kernel.sgprs.max(entry_sgprs.into()));
    out.field(".sgpr_spill_count", kernel.sgpr_spills);
    out.string(".symbol").joined(symbol, ".kd");
    out.string(".uses_dynamic_stack").boolean(false);
    out.field(".vgpr_count", kernel.vgprs.max(1));
    out.field(".vgpr_spill_count", kernel.vgpr_spills);
    out.field(".wavefront_size", 32);
    out.field(".workgroup_processor_mode", 1);

    out.string("amdhsa.target")
        .joined("amdgcn-amd-amdhsa--", kernel.processor.name);
    out.string("amdhsa.version").array(2).number(1).number(2);
    out.into_bytes()
}

pub(crate) struct Encoder(ByteBuf);

impl Encoder {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(ByteBuf::with_capacity(bytes))
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0.into_vec()
    }

    fn put<T, E: std::fmt::Debug>(
        &mut self,
        write: impl FnOnce(&mut ByteBuf) -> Result<T, E>,
    ) -> &mut Self {
        write(&mut self.0).expect("writing to memory cannot fail");
        self
    }

    #[inline(never)]
    pub fn map(&mut self, entries: u32) -> &mut Self {
        self.put(|out| encode::write_map_len(out, entries))
    }

    #[inline(never)]
    pub fn array(&mut self, len: u32) -> &mut Self {
        self.put(|out| encode::write_array_len(out, len))
    }

    // These are called so often that copies of them would slow a cold compile.
    #[inline(never)]
    pub fn string(&mut self, text: &str) -> &mut Self {
        self.put(|out| encode::write_str(out, text))
    }

    fn joined(&mut self, start: &str, end: &str) -> &mut Self {
        self.put(|out| encode::write_str_len(out, (start.len() + end.len()) as u32));
        for part in [start, end] {
            self.0.as_mut_vec().extend_from_slice(part.as_bytes());
        }
        self
    }

    #[inline(never)]
    pub fn number(&mut self, value: u32) -> &mut Self {
        self.put(|out| encode::write_uint(out, value.into()))
    }

    pub fn boolean(&mut self, value: bool) -> &mut Self {
        self.put(|out| encode::write_bool(out, value))
    }

    #[inline(never)]
    pub fn field(&mut self, key: &str, value: u32) -> &mut Self {
        self.string(key).number(value)
    }
}
