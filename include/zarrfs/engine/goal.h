/*
 * How far a load takes its chunk. Fresh memory is as slow as decoding, so a chunk that is smaller
 * as stored stays so until shortly before it is read.
 */
#pragma once

/* Of two goals for one chunk, the one further down this list holds. */
typedef enum {
	ZF_FETCH,       /* it will be read, but not soon */
	ZF_DECODE_ONCE, /* little of it is wanted; if it is wanted again, it is kept decoded */
	ZF_DECODE,
} ZfGoal;
