// What both sides of width_rows.h share. Each defines `KEEP`, `STORE` and `STORE_SHORT` first.

typedef half half2 __attribute__((ext_vector_type(2)));
typedef short short2 __attribute__((ext_vector_type(2)));
typedef ushort ushort2 __attribute__((ext_vector_type(2)));

#define ITEMS 128
#define AS(type, value) __builtin_bit_cast(type, value)

#define ABS __builtin_elementwise_abs
#define MIN __builtin_elementwise_min
#define MAX __builtin_elementwise_max
#define FLOOR __builtin_elementwise_floor
#define CEIL __builtin_elementwise_ceil
#define TRUNC __builtin_elementwise_trunc
#define RINT __builtin_elementwise_rint
#define SQRT __builtin_elementwise_sqrt
#define FMA __builtin_elementwise_fma
#define ADD_SAT __builtin_elementwise_add_sat
#define SUB_SAT __builtin_elementwise_sub_sat
#define PAIR(type, low, high) ((type){low, high})

// An item has three words for each kind of input.
#define INPUTS(words)                                                                              \
    ulong l = words[0], m = words[1], n = words[2];                                                \
    long L = l, M = m;                                                                             \
    double d = AS(double, words[3]), e = AS(double, words[4]), c = AS(double, words[5]);           \
    float x = AS(float, (uint)words[6]), y = AS(float, (uint)words[7]), z = AS(float, (uint)words[8]); \
    half2 hh = AS(half2, (uint)words[9]), gg = AS(half2, (uint)words[10]), ff = AS(half2, (uint)words[11]); \
    ushort2 pp = AS(ushort2, (uint)l), qq = AS(ushort2, (uint)m), rr = AS(ushort2, (uint)n);       \
    short2 PP = AS(short2, pp), QQ = AS(short2, qq);                                               \
    half h = hh.x, g = gg.x, f = ff.x;                                                             \
    ushort p = pp.x, q = qq.x, r = rr.x;                                                           \
    short P = p, Q = q, R = r;                                                                     \
    uint row = 0
#define INPUT_WORDS 12

// Every NaN becomes the same one, since their payloads differ between machines.
#define ONE_NAN(bits, sign, infinity) (((bits) & ((sign) - 1)) > (infinity) ? (infinity) + 1 : (bits))
#define ROW(type, value, result) { type bits = (value); KEEP(bits); STORE(result); row++; }
#define LONG(value) ROW(ulong, value, bits)
#define SHORT(value) STORE_SHORT(value); row++;
#define SHORTS(value) ROW(uint, AS(uint, value), bits)
#define HALF(value) ROW(uint, AS(ushort, (half)(value)), ONE_NAN(bits, 0x8000, 0x7c00))
#define HALVES(value) ROW(uint, AS(uint, value), ONE_NAN(bits & 0xffff, 0x8000, 0x7c00) | ONE_NAN(bits >> 16, 0x8000, 0x7c00) << 16)
#define SINGLE(value) ROW(uint, AS(uint, (float)(value)), ONE_NAN(bits, 1u << 31, 0x7f800000))
#define DOUBLE(value) ROW(ulong, AS(ulong, (double)(value)), ONE_NAN(bits, 1ul << 63, 0x7fful << 52))

#define TESTS(a, b) TEST(a < b) TEST(a <= b) TEST(a == b) TEST(a != b) TEST(a > b) TEST(a >= b)
// LLVM 22's ballot of `islessgreater` is also set for NaN, so that row is a plain value.
#define FLOAT_TESTS(a, b)                                                                          \
    TESTS(a, b) TEST(!(a < b)) TEST(!(a <= b)) TEST(!(a > b)) TEST(!(a >= b))                      \
    LONG(__builtin_islessgreater(a, b) ? r : 0) TEST(!__builtin_islessgreater(a, b))               \
    TEST(__builtin_isunordered(a, b)) TEST(!__builtin_isunordered(a, b))
