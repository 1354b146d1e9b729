//! LLVM's mnemonics on RDNA2 and RDNA4, which renamed opcodes that kept their meaning.

use super::{Generation, Opcode};

/// In a mnemonic that contains the first text, the second becomes the third. Rules apply in order.
type Rule = (&'static str, &'static str, &'static str);

#[rustfmt::skip]
const RDNA2: &[Rule] = &[
    ("", "s_ctz_", "s_ff1_"), ("", "s_clz_i32_u", "s_flbit_i32_b"), ("", "s_cls_", "s_flbit_"),
    ("", "clz_i32_u32", "ffbh_u32"), ("", "ctz_i32_b32", "ffbl_b32"), ("", "cls_i32", "ffbh_i32"),
    ("", "_not0", "n1"), ("", "_not1", "n2"), ("", "set_inst_prefetch_distance", "inst_prefetch"),
    ("", "pk_rtz", "pkrtz"), ("", "pk_norm", "pknorm"), ("v_cvt", "floor", "flr"),
    ("", "dx9_zero", "legacy"), ("", "d16_format", "format_d16"),
    ("v_cmp", "_t_f32", "_tru_f32"), ("v_interp", "_attr", ""),

    ("ds_", "_2addr_stride64", "2st64"), ("ds_", "_2addr", "2"), ("ds_", "storexchg", "wrxchg"),
    ("ds_", "cmpstore", "cmpst"), ("ds_", "load", "read"), ("ds_", "store", "write"),

    ("_atomic_", "min_i", "smin_u"), ("_atomic_", "_min_u", "_umin_u"), ("_atomic_", "min_f32", "fmin"),
    ("_atomic_", "max_i", "smax_u"), ("_atomic_", "_max_u", "_umax_u"), ("_atomic_", "max_f32", "fmax"),
    ("_atomic_", "_u32", ""), ("_atomic_", "_b32", ""), ("_atomic_", "u64", "x2"), ("_atomic_", "b64", "x2"),

    ("_load_", "u8", "ubyte"), ("_load_", "i8", "sbyte"), ("_store_", "b8", "byte"),
    ("_load_", "u16", "ushort"), ("_load_", "i16", "sshort"), ("_load_", "b16", "short"),
    ("_load_", "b32", "dword"), ("_load_", "b64", "dwordx2"), ("_load_", "b96", "dwordx3"),
    ("_load_", "b128", "dwordx4"), ("_load_", "b256", "dwordx8"), ("_load_", "b512", "dwordx16"),
    ("_store_", "b16", "short"), ("_store_", "b32", "dword"), ("_store_", "b64", "dwordx2"),
    ("_store_", "b96", "dwordx3"), ("_store_", "b128", "dwordx4"),
    ("", "d16_hi_ubyte", "ubyte_d16_hi"), ("", "d16_hi_sbyte", "sbyte_d16_hi"),
    ("", "d16_hi_byte", "byte_d16_hi"), ("", "d16_hi_short", "short_d16_hi"),
    ("", "d16_ubyte", "ubyte_d16"), ("", "d16_sbyte", "sbyte_d16"), ("", "d16_short", "short_d16"),
];

#[rustfmt::skip]
const RDNA4: &[Rule] = &[
    ("", " s_add_u", " s_add_co_u"), ("", " s_add_i", " s_add_co_i"), ("", "addc_", "add_co_ci_"),
    ("", " s_sub_u", " s_sub_co_u"), ("", " s_sub_i", " s_sub_co_i"), ("", "subb_", "sub_co_ci_"),
    ("", "addk_", "addk_co_"), ("", "v_mad_u64", "v_mad_co_u64"), ("", "v_mad_i64", "v_mad_co_i64"),
    ("", "waitcnt_depctr", "wait_alu"), ("", "lds_param", "ds_param"), ("", " exp", " export"),

    ("min", "_f", "_num_f"), ("max", "_f", "_num_f"), ("med3", "_f", "_num_f"),
    ("", "_num_num", "_num"), ("", "_rtn_num", "_num_rtn"),

    ("image_", "_add", "_add_uint"), ("image_", "_smin", "_min_int"), ("image_", "_umin", "_min_uint"),
    ("image_", "_sub", "_sub_uint"), ("image_", "_smax", "_max_int"), ("image_", "_umax", "_max_uint"),
];

impl Opcode {
    /// LLVM's name on `generation`, without `_e32` or `_e64`.
    pub fn mnemonic_on(self, generation: Generation) -> String {
        // The space lets a rule name the start.
        let mut name = [" ", self.mnemonic()].concat();
        for &(within, old, new) in generation.pick([RDNA2, &[], RDNA4]) {
            if name.contains(old) && name.contains(within) {
                name = name.replace(old, new);
            }
        }
        name.split_off(1)
    }
}
