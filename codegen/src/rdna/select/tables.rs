//! The regular cases of selection.

use hotshade_isa::abi::ViewDimension;
use hotshade_isa::rdna::Opcode::{self, *};

use super::image::image_opcode;
use crate::ir::{ImageAccess, ImageAction, Level, Op};

/// The scalar and the vector instruction that do just what an operation does.
#[rustfmt::skip]
pub fn arithmetic(op: Op) -> (Option<Opcode>, Opcode) {
    match op {
        Op::IAdd          => (Some(SAddI32),      VAddNcU32),
        Op::ISub          => (Some(SSubI32),      VSubNcU32),
        Op::IMul          => (Some(SMulI32),      VMulLoU32),
        Op::UMulHigh      => (Some(SMulHiU32),    VMulHiU32),
        Op::UMin          => (Some(SMinU32),      VMinU32),
        Op::UMax          => (Some(SMaxU32),      VMaxU32),
        Op::IMin          => (Some(SMinI32),      VMinI32),
        Op::IMax          => (Some(SMaxI32),      VMaxI32),
        Op::And | Op::FAbs => (Some(SAndB32),     VAndB32),
        Op::Or            => (Some(SOrB32),       VOrB32),
        Op::Xor | Op::FNeg => (Some(SXorB32),     VXorB32),
        Op::Not           => (Some(SNotB32),      VNotB32),
        Op::Shl           => (Some(SLshlB32),     VLshlrevB32),
        Op::UShr          => (Some(SLshrB32),     VLshrrevB32),
        Op::IShr          => (Some(SAshrI32),     VAshrrevI32),
        Op::CountOnes     => (Some(SBcnt1I32B32), VBcntU32B32),
        Op::ReverseBits   => (Some(SBrevB32),     VBfrevB32),
        Op::LeadingZeros  => (Some(SClzI32U32),   VClzI32U32),
        Op::TrailingZeros => (Some(SCtzI32B32),   VCtzI32B32),
        Op::Select        => (Some(SCselectB32),  VCndmaskB32),
        Op::IEq           => (Some(SCmpEqU32),    VCmpEqU32),
        Op::INe           => (Some(SCmpLgU32),    VCmpNeU32),
        Op::ULt           => (Some(SCmpLtU32),    VCmpLtU32),
        Op::ULe           => (Some(SCmpLeU32),    VCmpLeU32),
        Op::ILt           => (Some(SCmpLtI32),    VCmpLtI32),
        Op::ILe           => (Some(SCmpLeI32),    VCmpLeI32),
        Op::FEq           => (None, VCmpEqF32),
        Op::FNe           => (None, VCmpNeqF32),
        Op::FLt           => (None, VCmpLtF32),
        Op::FLe           => (None, VCmpLeF32),
        Op::FNotLt        => (None, VCmpNltF32),
        Op::FNotLe        => (None, VCmpNleF32),
        Op::FAdd          => (None, VAddF32),
        Op::FMul          => (None, VMulF32),
        Op::FMulAdd       => (None, VFmaF32),
        Op::FMin          => (None, VMinF32),
        Op::FMax | Op::FSaturate => (None, VMaxF32),
        Op::FFloor        => (None, VFloorF32),
        Op::FCeil         => (None, VCeilF32),
        Op::FTrunc        => (None, VTruncF32),
        Op::FRound        => (None, VRndneF32),
        Op::FFract        => (None, VFractF32),
        Op::FRcp          => (None, VRcpF32),
        Op::FRsqrt        => (None, VRsqF32),
        Op::FSqrt         => (None, VSqrtF32),
        Op::FExp2         => (None, VExpF32),
        Op::FLog2         => (None, VLogF32),
        Op::FSin          => (None, VSinF32),
        Op::FCos          => (None, VCosF32),
        Op::FLdexp        => (None, VLdexpF32),
        Op::FMantissa     => (None, VFrexpMantF32),
        Op::FExponent     => (None, VFrexpExpI32F32),
        Op::UToF          => (None, VCvtF32U32),
        Op::IToF          => (None, VCvtF32I32),
        Op::FToU          => (None, VCvtU32F32),
        Op::FToI          => (None, VCvtI32F32),
        Op::FToHalf       => (None, VCvtF16F32),
        Op::HalfToF       => (None, VCvtF32F16),
        Op::HAdd          => (None, VPkAddF16),
        Op::HMul          => (None, VPkMulF16),
        Op::HMulAdd       => (None, VPkFmaF16),
        Op::HMin          => (None, VPkMinF16),
        Op::HMax          => (None, VPkMaxF16),
        Op::HNeg          => (None, VXorB32),
        Op::PackHalves    => (None, VPermB32),
        Op::PackTruncated => (None, VCvtPkRtzF16F32),
        Op::PackUnorm     => (None, VCvtPkNormU16F32),
        Op::PackSnorm     => (None, VCvtPkNormI16F32),
        Op::PackUnsigned  => (None, VCvtPkU16U32),
        Op::PackSigned    => (None, VCvtPkI16I32),
        Op::CubeFace      => (None, VCubeidF32),
        Op::CubeS         => (None, VCubescF32),
        Op::CubeT         => (None, VCubetcF32),
        Op::CubeMajor     => (None, VCubemaF32),
        _ => unreachable!("{op:?} is not arithmetic"),
    }
}

#[rustfmt::skip]
pub fn double(op: Op) -> Opcode {
    match op {
        Op::DAdd    => VAddF64,
        Op::DMul    => VMulF64,
        Op::DMulAdd => VFmaF64,
        Op::DFloor  => VFloorF64,
        Op::DCeil   => VCeilF64,
        Op::DTrunc  => VTruncF64,
        Op::DRound  => VRndneF64,
        Op::DRcp    => VRcpF64,
        Op::DRsqrt  => VRsqF64,
        Op::DEq     => VCmpEqF64,
        Op::DLt     => VCmpLtF64,
        Op::DLe     => VCmpLeF64,
        Op::DToF    => VCvtF32F64,
        Op::DToU    => VCvtU32F64,
        Op::DToI    => VCvtI32F64,
        Op::FToD    => VCvtF64F32,
        Op::UToD    => VCvtF64U32,
        Op::IToD    => VCvtF64I32,
        _ => unreachable!("{op:?} has no doubles"),
    }
}

/// The vector instruction for `outer(inner(a, b), c)`.
#[rustfmt::skip]
pub fn fused(outer: Op, inner: Op) -> Option<Opcode> {
    Some(match (outer, inner) {
        (Op::IAdd, Op::IAdd) => VAdd3U32,
        (Op::IAdd, Op::Shl)  => VLshlAddU32,
        (Op::IAdd, Op::Xor)  => VXadU32,
        (Op::Shl,  Op::IAdd) => VAddLshlU32,
        (Op::Or,   Op::Shl)  => VLshlOrB32,
        (Op::Or,   Op::And)  => VAndOrB32,
        (Op::Or,   Op::Or)   => VOr3B32,
        (Op::Xor,  Op::Xor)  => VXor3B32,
        (Op::UMin, Op::UMin) => VMin3U32,
        (Op::UMax, Op::UMax) => VMax3U32,
        (Op::UMin, Op::UMax) => VMaxminU32,
        (Op::UMax, Op::UMin) => VMinmaxU32,
        (Op::IMin, Op::IMin) => VMin3I32,
        (Op::IMax, Op::IMax) => VMax3I32,
        (Op::IMin, Op::IMax) => VMaxminI32,
        (Op::IMax, Op::IMin) => VMinmaxI32,
        (Op::FMin, Op::FMin) => VMin3F32,
        (Op::FMax, Op::FMax) => VMax3F32,
        (Op::FMin, Op::FMax) => VMaxminF32,
        (Op::FMax, Op::FMin) => VMinmaxF32,
        _ => return None,
    })
}

pub struct Atomic {
    pub buffer: Opcode,
    pub workgroup: Opcode,
    pub workgroup_returning: Opcode,
}

#[rustfmt::skip]
pub fn atomic(op: Op) -> Atomic {
    let (buffer, workgroup, workgroup_returning) = match op {
        Op::AtomicLoad        => (BufferLoadB32,          DsLoadB32,     DsLoadB32),
        Op::AtomicAdd         => (BufferAtomicAddU32,     DsAddU32,      DsAddRtnU32),
        Op::AtomicSub         => (BufferAtomicSubU32,     DsSubU32,      DsSubRtnU32),
        Op::AtomicAnd         => (BufferAtomicAndB32,     DsAndB32,      DsAndRtnB32),
        Op::AtomicOr          => (BufferAtomicOrB32,      DsOrB32,       DsOrRtnB32),
        Op::AtomicXor         => (BufferAtomicXorB32,     DsXorB32,      DsXorRtnB32),
        Op::AtomicUMin        => (BufferAtomicMinU32,     DsMinU32,      DsMinRtnU32),
        Op::AtomicUMax        => (BufferAtomicMaxU32,     DsMaxU32,      DsMaxRtnU32),
        Op::AtomicIMin        => (BufferAtomicMinI32,     DsMinI32,      DsMinRtnI32),
        Op::AtomicIMax        => (BufferAtomicMaxI32,     DsMaxI32,      DsMaxRtnI32),
        Op::AtomicFAdd        => (BufferAtomicAddF32,     DsAddF32,      DsAddRtnF32),
        Op::AtomicSwap        => (BufferAtomicSwapB32,    DsStoreB32,    DsStorexchgRtnB32),
        Op::AtomicCompareSwap => (BufferAtomicCmpswapB32, DsCmpstoreB32, DsCmpstoreRtnB32),
        _ => unreachable!("{op:?} is not atomic"),
    };
    Atomic { buffer, workgroup, workgroup_returning }
}

#[rustfmt::skip]
pub fn long_atomic(op: Op) -> Atomic {
    let (buffer, workgroup, workgroup_returning) = match op {
        Op::AtomicLoad        => (BufferLoadB64,          DsLoadB64,     DsLoadB64),
        Op::AtomicAdd         => (BufferAtomicAddU64,     DsAddU64,      DsAddRtnU64),
        Op::AtomicSub         => (BufferAtomicSubU64,     DsSubU64,      DsSubRtnU64),
        Op::AtomicAnd         => (BufferAtomicAndB64,     DsAndB64,      DsAndRtnB64),
        Op::AtomicOr          => (BufferAtomicOrB64,      DsOrB64,       DsOrRtnB64),
        Op::AtomicXor         => (BufferAtomicXorB64,     DsXorB64,      DsXorRtnB64),
        Op::AtomicUMin        => (BufferAtomicMinU64,     DsMinU64,      DsMinRtnU64),
        Op::AtomicUMax        => (BufferAtomicMaxU64,     DsMaxU64,      DsMaxRtnU64),
        Op::AtomicIMin        => (BufferAtomicMinI64,     DsMinI64,      DsMinRtnI64),
        Op::AtomicIMax        => (BufferAtomicMaxI64,     DsMaxI64,      DsMaxRtnI64),
        Op::AtomicSwap        => (BufferAtomicSwapB64,    DsStoreB64,    DsStorexchgRtnB64),
        Op::AtomicCompareSwap => (BufferAtomicCmpswapB64, DsCmpstoreB64, DsCmpstoreRtnB64),
        _ => unreachable!("{op:?} is not an atomic on integers"),
    };
    Atomic { buffer, workgroup, workgroup_returning }
}

// By the half that is stored.
pub const BUFFER_HALF_STORES: [Opcode; 2] = [BufferStoreB16, BufferStoreD16HiB16];
pub const WORKGROUP_HALF_STORES: [Opcode; 2] = [DsStoreB16, DsStoreB16D16Hi];

// By the number of words, less one.
pub const TYPED_LOADS: [Opcode; 4] = [
    TbufferLoadFormatX,
    TbufferLoadFormatXy,
    TbufferLoadFormatXyz,
    TbufferLoadFormatXyzw,
];
pub const BUFFER_LOADS: [Opcode; 4] = [BufferLoadB32, BufferLoadB64, BufferLoadB96, BufferLoadB128];
pub const BUFFER_STORES: [Opcode; 4] = [
    BufferStoreB32,
    BufferStoreB64,
    BufferStoreB96,
    BufferStoreB128,
];
pub const SCRATCH_LOADS: [Opcode; 4] = [
    ScratchLoadB32,
    ScratchLoadB64,
    ScratchLoadB96,
    ScratchLoadB128,
];
pub const SCRATCH_STORES: [Opcode; 4] = [
    ScratchStoreB32,
    ScratchStoreB64,
    ScratchStoreB96,
    ScratchStoreB128,
];
pub const WORKGROUP_LOADS: [Opcode; 4] = [DsLoadB32, DsLoadB64, DsLoadB96, DsLoadB128];
pub const WORKGROUP_STORES: [Opcode; 4] = [DsStoreB32, DsStoreB64, DsStoreB96, DsStoreB128];

// By the logarithm of the number of words.
pub const SCALAR_LOADS: [Opcode; 5] = [SLoadB32, SLoadB64, SLoadB128, SLoadB256, SLoadB512];
pub const SCALAR_BUFFER_LOADS: [Opcode; 5] = [
    SBufferLoadB32,
    SBufferLoadB64,
    SBufferLoadB128,
    SBufferLoadB256,
    SBufferLoadB512,
];

// By the shift, less one.
pub const SCALAR_SHIFT_ADDS: [Opcode; 4] = [SLshl1AddU32, SLshl2AddU32, SLshl3AddU32, SLshl4AddU32];

// By the byte.
pub const BYTE_TO_FLOAT: [Opcode; 4] = [VCvtF32Ubyte0, VCvtF32Ubyte1, VCvtF32Ubyte2, VCvtF32Ubyte3];

/// The opcodes that no table above names.
#[rustfmt::skip]
const IRREGULAR: &[Opcode] = &[
    SMovB32, SAddU32, SAddcU32, SAndNot1B32, SOrNot1B32, SBfeU32, SBfeI32, SAndSaveexecB32,
    SBitcmp0B32, SBitcmp1B32,
    SAndNot0SaveexecB32, SGetpcB64, SSetpcB64, SBranch, SCbranchScc0, SCbranchScc1, SCbranchExecz,
    SCbranchExecnz, SWaitcnt, SWaitcntVscnt, SWaitcntDepctr, SDelayAlu, SClause,
    SBarrier, SEndpgm,
    VMovB32, VSwapB32, VReadlaneB32, VWritelaneB32, VMulU32U24, VMadU32U24, VBfeU32, VBfeI32,
    VSubF32, VFmacF32, VFmaakF32, VFmamkF32,
    BufferGl0Inv, BufferGl1Inv, DsLoad2addrB32, DsStore2addrB32,
    SOrSaveexecB32, SWqmB32, VMbcntLoU32B32, VReadfirstlaneB32, DsBpermuteB32,
    LdsParamLoad, VInterpP10F32, VInterpP2F32, Exp,
    // Only on RDNA2
    SSetregB32, SSendmsg, VInterpAttrP1F32, VInterpAttrP2F32, VInterpAttrMovF32,
    VMed3U32, VMed3I32, VMed3F32,
    // Only on RDNA3.5
    SSetprio, SNop, SWaitcntExpcnt,
    // Only on RDNA4
    SWaitLoadcnt, SWaitSamplecnt, SWaitStorecnt, SWaitDscnt, SWaitKmcnt, SWaitExpcnt,
    SWaitLoadcntDscnt, SWaitStorecntDscnt, SBarrierSignal, SBarrierWait, GlobalInv,
];

/// Every opcode that the compiler can emit on some generation, in order.
pub fn opcodes() -> Vec<Opcode> {
    let mut all = IRREGULAR.to_vec();
    for &op in Op::ALL {
        if op.is_atomic() {
            let long = (op != Op::AtomicFAdd).then(|| long_atomic(op));
            for row in long.into_iter().chain([atomic(op)]) {
                all.extend([row.buffer, row.workgroup, row.workgroup_returning]);
            }
        } else if op.is_double() {
            all.push(double(op));
        } else if op.is_arithmetic() {
            let (scalar, vector) = arithmetic(op);
            all.extend(scalar.into_iter().chain([vector]));
            all.extend(Op::ALL.iter().filter_map(|&inner| fused(op, inner)));
        }
    }
    for &action in ImageAction::ALL {
        for (&level, flags) in Level::ALL
            .iter()
            .flat_map(|level| (0..4).map(move |flags| (level, flags)))
        {
            let plain = ImageAccess::new(action, ViewDimension::D2, 0);
            all.extend(image_opcode(ImageAccess {
                level,
                compares: flags & 1 != 0,
                has_offset: flags & 2 != 0,
                ..plain
            }));
        }
    }
    all.extend([BUFFER_HALF_STORES, WORKGROUP_HALF_STORES].concat());
    let by_width = [
        TYPED_LOADS,
        BUFFER_LOADS,
        BUFFER_STORES,
        SCRATCH_LOADS,
        SCRATCH_STORES,
        WORKGROUP_LOADS,
        WORKGROUP_STORES,
    ];
    all.extend(
        [
            by_width.concat(),
            [SCALAR_LOADS, SCALAR_BUFFER_LOADS].concat(),
            [SCALAR_SHIFT_ADDS, BYTE_TO_FLOAT].concat(),
        ]
        .concat(),
    );
    all.extend(crate::rdna::exec::COMPARISONS.concat());
    let vector = all
        .iter()
        .filter(|opcode| opcode.info().format.is_short_valu());
    let swapped: Vec<Opcode> = vector.filter_map(|opcode| opcode.info().swapped).collect();
    all.extend(swapped);
    all.sort_unstable();
    all.dedup();
    all
}
