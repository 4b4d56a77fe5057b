#include "zarrfs/format/hdf5/types.h"

#include "zarrfs/format/hdf5/heaps.h"

enum {
	INTEGER,
	REAL,
	TIME,
	FIXED_STRING,
	BIT_FIELD,
	OPAQUE,
	COMPOUND,
	REFERENCE,
	ENUMERATION,
	VARIABLE_LENGTH,
	ARRAY,
};

enum { IS_BIG_ENDIAN = 0x01, IS_SIGNED = 0x08, IS_OF_VAX = 0x40 };

#define OF_STRINGS 1         /* in the low bits of a type of variable length */
#define PADDED_WITH_SPACES 2 /* in those of a fixed string */
#define NULL_SPACE 2
#define LONGEST_STRING (16 * ZF_MIB)

typedef struct {
	uint64_t class, version, bits, size;
} Head;

static Head take_head(ZfSlice *message)
{
	uint64_t first = zf_take_le(message, 1), bits = zf_take_le(message, 3);

	return (Head){ first & 0x0F, first >> 4, bits, zf_take_le(message, 4) };
}

static bool take_all_bits(ZfSlice *message, Head head)
{
	uint64_t offset = zf_take_le(message, 2), precision = zf_take_le(message, 2);

	return offset == 0 && precision == 8 * head.size && zf_is_power_of_two(head.size) &&
	       head.size <= 8;
}

static void take_integer(ZfDatatype *datatype, ZfSlice *message, Head head)
{
	datatype->type =
	        (ZfType){ head.class == INTEGER && head.bits & IS_SIGNED ? ZF_INT : ZF_UINT,
		          head.size, head.bits & IS_BIG_ENDIAN };
	if (!take_all_bits(message, head))
		datatype->lack = "integers of an unusual width";
}

static void take_real(ZfDatatype *datatype, ZfSlice *message, Head head)
{
	uint64_t exponent = head.size == 2 ? 5 : head.size == 4 ? 8 : 11;
	uint64_t fraction = 8 * head.size - 1 - exponent;
	uint64_t with_implied_one = 0x20 | (8 * head.size - 1) << 8;

	datatype->type = (ZfType){ ZF_FLOAT, head.size, head.bits & IS_BIG_ENDIAN };
	if (!take_all_bits(message, head) || head.size == 1 ||
	    (head.bits & (0xFF30 | IS_OF_VAX)) != with_implied_one ||
	    zf_take_le(message, 4) != (fraction | exponent << 8 | fraction << 24) ||
	    zf_take_le(message, 4) != (1U << (exponent - 1)) - 1)
		datatype->lack = "reals that are not IEEE's of 16, 32 or 64 bits";
}

/* As h5py writes them. Old versions pad the names to eight bytes. */
static bool are_booleans(ZfSlice members, Head head)
{
	static const char padded[] = "FALSE\0\0\0TRUE\0\0\0\0\0\1", plain[] = "FALSE\0TRUE\0\0\1";
	size_t size = (head.version < 3 ? sizeof padded : sizeof plain) - 1;

	return head.size == 1 && (head.bits & 0xFFFF) == 2 && members.left >= size &&
	       memcmp(members.at, head.version < 3 ? padded : plain, size) == 0;
}

static void take_enumeration(ZfDatatype *datatype, ZfSlice *message, Head head)
{
	Head base = take_head(message);

	take_integer(datatype, message, base);
	if (base.class != INTEGER || base.size != head.size)
		datatype->lack = "an enumeration of what are not integers";
	else if (are_booleans(*message, head))
		datatype->type = ZF_TYPE(BOOL, 1);
	else
		datatype->is_enumeration = true;
}

static void take_variable_length(const ZfHdf5 *file, ZfDatatype *datatype, ZfSlice *message,
                                 Head head)
{
	Head base = take_head(message);

	datatype->size = zf_global_id_size(file);
	datatype->type = ZF_TYPE(STRING, sizeof(ZfText));
	datatype->is_list_of_references = base.class == REFERENCE && (base.bits & 0x0F) == 0;
	if ((head.bits & 0x0F) != OF_STRINGS)
		datatype->lack = "lists of varying length";
}

ZfDatatype zf_datatype_parse(const ZfHdf5 *file, ZfSlice message)
{
	static const char *const lacks[16] = {
		[TIME] = "HDF5's own times",    [OPAQUE] = "opaque values",
		[COMPOUND] = "compound values", [REFERENCE] = "references",
		[ARRAY] = "arrays as elements",
	};
	Head head = take_head(&message);
	ZfDatatype datatype = { .size = head.size };

	if (head.class == INTEGER || head.class == BIT_FIELD) {
		take_integer(&datatype, &message, head);
	} else if (head.class == REAL) {
		take_real(&datatype, &message, head);
	} else if (head.class == ENUMERATION) {
		take_enumeration(&datatype, &message, head);
	} else if (head.class == VARIABLE_LENGTH) {
		take_variable_length(file, &datatype, &message, head);
	} else if (head.class == FIXED_STRING && head.size > 0 && head.size <= LONGEST_STRING) {
		datatype.type = ZF_TYPE(BYTES, head.size);
		datatype.is_padded_with_spaces = (head.bits & 0x0F) == PADDED_WITH_SPACES;
	} else {
		datatype.lack = lacks[head.class] ?: "values of an unusual type";
	}
	return datatype;
}

ZfDataspace zf_dataspace_parse(const ZfHdf5 *file, ZfSlice message)
{
	uint64_t version = zf_take_le(&message, 1), rank = zf_take_le(&message, 1);
	bool has_limits = zf_take_le(&message, 1) & 1;
	bool is_null = zf_take_le(&message, version == 1 ? 5 : 1) == NULL_SPACE && version > 1;
	ZfDataspace space = { .rank = rank, .count = !is_null };
	bool fits = version == 1 || version == 2;

	for (size_t d = 0; d < rank; d++) {
		uint64_t length = zf_take_length(file, &message);

		fits &= length <= INT64_MAX && zf_product(&length, 1, space.count, &space.count);
		if (d < ZF_MAX_RANK)
			space.shape[d] = space.most[d] = length;
	}
	for (size_t d = 0; d < MIN(rank, ZF_MAX_RANK) && has_limits; d++) {
		space.most[d] = zf_take_length(file, &message);
		if (space.most[d] == UINT64_MAX >> (64 - 8 * file->length_size))
			space.most[d] = ZF_UNLIMITED;
		fits &= space.most[d] >= space.shape[d];
	}
	if (fits)
		return space;
	zf_image_damaged(file->image, "a shape makes no sense");
	return (ZfDataspace){ 0 };
}
