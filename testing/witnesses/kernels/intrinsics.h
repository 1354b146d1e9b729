// LLVM's intrinsics that clang has no builtin for.

typedef __attribute__((ext_vector_type(2))) half halves;

#define INTRINSIC(name) __asm("llvm.amdgcn." name)
#define HIDE(value) ({ __typeof__(value) hidden = (value); __asm volatile("" : "+v"(hidden)); hidden; })
#define LANE __builtin_amdgcn_mbcnt_lo(~0u, 0)

// The arguments that follow the addresses of an instruction with a sampler, and of one without.
#define SAMPLED uint8, uint4, bool, uint, uint
#define UNSAMPLED uint8, uint, uint

uint4 load_record(uint4, uint index, uint offset, uint, uint) INTRINSIC("struct.buffer.load.v4i32");
float4 sample_2d(uint, float, float, SAMPLED) INTRINSIC("image.sample.2d.v4f32.f32.v8i32.v4i32");
uint buffer_add(uint, uint4, uint, uint, uint) INTRINSIC("raw.buffer.atomic.add.i32");
