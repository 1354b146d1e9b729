// Expressions on 16-bit and 64-bit values. width_kernels.cl evaluates them for AMD, and width_host.c
// on the host, whose results are the known ones.
//
// The inputs are halves (h, g, f), pairs of them (hh, gg, ff), shorts (p, q, r; signed P, Q, R),
// pairs of those (pp, qq, rr; PP, QQ), floats (x, y, z), doubles (d, e, c), and longs (l, m, n; L, M).

HALF(h + g) HALF(h - g) HALF(h * g) HALF(-h * ABS(g)) HALF(h - (half)3.5f) HALF((half)2.0f - h)
HALF(FMA(h, g, f)) HALF(FMA(h, -g, f)) HALF(FMA(h, g, (half)3.25f)) HALF(FMA(h, (half)3.25f, f) * f)
HALF(h / g) HALF((half)1.0f / h) HALF(SQRT_HALF(h)) HALF(RSQ_HALF(h))
HALF(EXP2_HALF(h)) HALF(LOG2_HALF(h)) HALF(SIN_TURNS_HALF(h)) HALF(COS_TURNS_HALF(h))
HALF(MIN(h, g)) HALF(MAX(h, g)) HALF(MIN(MIN(g, f), h)) HALF(MAX(MAX(g, f), h))
HALF(MAX(MIN(h, f), g)) HALF(MIN(MAX(h, f), g))
HALF(MIN(MAX(h + f, (half)-2.0f), (half)4.0f)) HALF(MIN(MAX(h + (half)0.25f, (half)0.0f), (half)1.0f))
HALF(FLOOR(h)) HALF(CEIL(h)) HALF(TRUNC(h)) HALF(RINT(h)) HALF(FRACT_HALF(h))
HALF(LDEXP_HALF(h, (short)(P >> 10))) HALF(MANTISSA_HALF(h)) SHORT(EXPONENT_HALF(h))
HALF(h < f ? -g : f) HALF(hh.y + gg.x) HALF(FMA(hh.y, gg.y, ff.y))
HALF(x) HALF(p) HALF(P) SINGLE(h) SINGLE(hh.y)
SHORT((ushort)MIN(ABS(h), (half)60000.0f)) SHORT((short)MIN(MAX(h, (half)-30000.0f), (half)30000.0f))

HALVES(hh + gg) HALVES(hh - gg) HALVES(hh * gg.yx) HALVES(FMA(hh, -gg, ff.xx)) HALVES(hh * (half)2.0f)
HALVES(MIN(hh, gg)) HALVES(MAX(hh, gg)) HALVES(PAIR(half2, h + f, g * f)) HALVES(PAIR(half2, -g, h))
SINGLE(FMA((float)h, y, z)) SINGLE(FMA((float)hh.y, -(float)g, z))
HALF(FMA((float)f, y, z)) HALVES(PAIR(half2, (half)FMA((float)h, x, y), (half)FMA((float)g, x, z)))

SHORT(p + q) SHORT(p - q) SHORT((uint)p * q) SHORT((uint)p * q + r) SHORT(~p) SHORT(p & q) SHORT(p | r) SHORT(q ^ r)
SHORT(p << (q & 15)) SHORT(p >> (q & 15)) SHORT(P >> (q & 15)) SHORT(p < q ? r : p)
SHORT(MIN(p, q)) SHORT(MAX(p, q)) SHORT(MIN(P, Q)) SHORT(MAX(P, Q))
SHORT(MIN(MIN(q, r), p)) SHORT(MAX(MAX(q, r), p)) SHORT(MIN(MIN(Q, R), P)) SHORT(MAX(MAX(Q, R), P))
SHORT(MIN(MAX(r, (ushort)9), (ushort)900)) SHORT(MIN(MAX(R, (short)-9), (short)900))
SHORT(ADD_SAT(pp, qq).x) SHORT(SUB_SAT(pp, qq).y) SHORT(ADD_SAT(PP, QQ).x) SHORT(SUB_SAT(PP, QQ).y)
LONG((uint)p * q + (uint)l) LONG((uint)(P * Q) + (uint)l) LONG((uint)(int)(short)(p + r)) LONG((uint)(ushort)(p - r))
LONG((uint)ADD_SAT((int)l, (int)m)) LONG((uint)SUB_SAT((int)l, (int)m))
SHORTS(pp + rr) SHORTS(pp - rr.yx) SHORTS(pp * rr) SHORTS(pp * qq + rr)
SHORTS(pp << (qq & (ushort)15)) SHORTS(pp >> (qq & (ushort)15)) SHORTS(PP >> (QQ & (short)15))
SHORTS(MIN(pp, qq)) SHORTS(MAX(pp, qq)) SHORTS(MIN(PP, QQ)) SHORTS(MAX(PP, QQ))
SHORTS(ADD_SAT(qq, rr)) SHORTS(SUB_SAT(qq, rr)) SHORTS(ADD_SAT(PP, QQ.yx)) SHORTS(SUB_SAT(PP, QQ.yx))
SHORTS(PAIR(ushort2, pp.x, qq.x)) SHORTS(PAIR(ushort2, pp.x, qq.y))
SHORTS(PAIR(ushort2, pp.y, qq.x)) SHORTS(PAIR(ushort2, pp.y, qq.y))

HALVES(PACK_TOWARD_ZERO(x, y)) SHORTS(PACK_UNORM(x, y)) SHORTS(PACK_SNORM(x, y))
SHORTS(PACK_UNSIGNED((uint)l >> 15, (uint)m)) SHORTS(PACK_SIGNED((int)l >> 15, (int)m))
SINGLE(CUBE(id, g, f, R)) SINGLE(CUBE(sc, g, f, R)) SINGLE(CUBE(tc, g, f, R)) SINGLE(CUBE(ma, g, f, R))
SINGLE(x / y) SINGLE(MANTISSA(x)) LONG((uint)EXPONENT(x)) LONG(ALIGN_BYTES((uint)l, (uint)m, r & 3))

DOUBLE(d + e) DOUBLE(d - e) DOUBLE(-d * ABS(e)) DOUBLE(d * 4.0) DOUBLE(d + 3.5) DOUBLE(FMA(d, e, c))
DOUBLE(d / e) DOUBLE(c / d) DOUBLE(SQRT(d)) DOUBLE(SQRT_ROUGHLY(e)) DOUBLE(MIN(d, e)) DOUBLE(MAX(d, e))
DOUBLE(MIN(MAX(d + 0.25, 0.0), 1.0)) DOUBLE(FLOOR(d)) DOUBLE(CEIL(d)) DOUBLE(TRUNC(d)) DOUBLE(RINT(d))
DOUBLE(FRACT_DOUBLE(d)) DOUBLE(__builtin_ldexp(d, P >> 4)) DOUBLE(MANTISSA_DOUBLE(d)) LONG((uint)EXPONENT_DOUBLE(d))
DOUBLE(x) SINGLE(d) DOUBLE((int)l) DOUBLE((uint)l) DOUBLE(l) DOUBLE(L) SINGLE(l) SINGLE(L)
LONG((uint)(int)MIN(MAX(d, -2e9), 2e9)) LONG((uint)MIN(ABS(d), 4e9)) LONG((long)MIN(MAX(d, -9e18), 9e18))

LONG(l + m) LONG(l - m) LONG(l * m) LONG(~l) LONG(l & ~m) LONG(l | ~n) LONG(l / (m | 1)) LONG(L % (M >> 20 | 1))
LONG(l << (m & 63)) LONG(l >> (m & 63)) LONG(L >> (m & 63)) LONG((1ul << (n & 63)) - 1) LONG((long)(short)l)
LONG(MIN(l, m)) LONG(MAX(L, M)) LONG(__builtin_elementwise_bitreverse(l))
LONG(__builtin_popcountl(l)) LONG(__builtin_clzl(l | 1)) LONG(__builtin_ctzl(l | 1ul << 63))

FLOAT_TESTS(h, g) FLOAT_TESTS(d, e) TESTS(p, q) TESTS(P, Q) TESTS(l, m) TESTS(L, M)
TEST(__builtin_isfpclass(h, 0x094)) TEST(__builtin_isfpclass(h, 0x32b))
TEST(__builtin_isfpclass(d, 0x094)) TEST(__builtin_isfpclass(d, 0x32b))
