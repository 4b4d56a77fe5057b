#include "zarrfs/cf/values/unpacking.h"

#include <math.h>

#include "zarrfs/base/util.h"

#define BATCH 1024 /* elements, which stay in the processor's cache */

/* One for each type that a double holds exactly, so that the loops are vectorised. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares with them */
#define DEFINE_WIDEN(Type)                                                           \
	static void widen_##Type(double *values, const void *elements, size_t count) \
	{                                                                            \
		typedef Type __attribute__((aligned(1), may_alias)) Unaligned;       \
                                                                                     \
		for (size_t i = 0; i < count; i++)                                   \
			values[i] = ((const Unaligned *)elements)[i];                \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_WIDEN(int8_t)
DEFINE_WIDEN(int16_t)
DEFINE_WIDEN(int32_t)
DEFINE_WIDEN(uint8_t)
DEFINE_WIDEN(uint16_t)
DEFINE_WIDEN(uint32_t)
DEFINE_WIDEN(float)
DEFINE_WIDEN(double)

typedef void Widen(double *values, const void *elements, size_t count);

static Widen *widen_for(ZfType type)
{
	static Widen *const by_size[][4] = { { widen_int8_t, widen_int16_t, widen_int32_t },
		                             { widen_uint8_t, widen_uint16_t, widen_uint32_t },
		                             { NULL, NULL, widen_float, widen_double } };

	return zf_type_is_number(type)
	               ? by_size[(type.kind == ZF_UINT) + 2 * (type.kind == ZF_FLOAT)]
	                        [g_bit_nth_lsf(type.size, -1)]
	               : NULL;
}

static void unpack_batch(const ZfEncoding *encoding, char *out, const char *in, size_t count)
{
	const ZfValidRange *range = &encoding->range;
	double values[BATCH], least = (double)range->least, most = (double)range->most,
	                      after = (double)range->hole_after,
	                      before = (double)range->hole_before;
	float narrow[BATCH];

	widen_for(encoding->from)(values, in, count);
	for (size_t m = 0; m < encoding->marks.count; m++) {
		double mark = (double)encoding->marks.values[m];

		for (size_t i = 0; i < count; i++)
			values[i] = values[i] == mark ? NAN : values[i];
	}
	for (size_t i = 0; range->is_bounded && i < count; i++)
		values[i] = values[i] < least || values[i] > most ? NAN : values[i];
	for (size_t i = 0; range->has_hole && i < count; i++)
		values[i] = values[i] > after && values[i] < before ? NAN : values[i];
	for (size_t i = 0; encoding->unpacks && i < count; i++)
		values[i] = values[i] * encoding->packing.scale + encoding->packing.offset;
	for (size_t i = 0; encoding->to.size == sizeof(float) && i < count; i++)
		narrow[i] = (float)values[i];
	memcpy(out, encoding->to.size == sizeof(float) ? (void *)narrow : values,
	       count * encoding->to.size);
}

bool zf_can_unpack_quickly(const ZfEncoding *encoding)
{
	ZfType from = encoding->from, to = encoding->to;

	return to.kind == ZF_FLOAT && encoding->unifies_gaps && widen_for(from) &&
	       !zf_rescaling_changes(&encoding->time) && encoding->to_units.unit == 0 &&
	       (to.size == sizeof(double) || (from.size <= 2 && !encoding->unpacks));
}

void zf_unpack_quickly(const ZfEncoding *encoding, char *out, const char *in, size_t count)
{
	for (size_t i = 0; i < count; i += BATCH)
		unpack_batch(encoding, out + i * encoding->to.size, in + i * encoding->from.size,
		             MIN(count - i, BATCH));
}
