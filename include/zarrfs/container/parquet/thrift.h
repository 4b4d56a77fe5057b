/* Thrift's compact protocol, in which Parquet writes its footer and the heads of its pages. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads within bounds. After a failure it is damaged, and gives zeros. */
typedef struct {
	const uint8_t *at, *end;
	bool is_damaged;
} ZfByteReader;

const uint8_t *zf_read_bytes(ZfByteReader *reader, uint64_t size);
uint64_t zf_read_fixed(ZfByteReader *reader, size_t size);
uint64_t zf_read_varint(ZfByteReader *reader);

/* Starts as zeros for each struct. */
typedef struct {
	int id, type;
	bool is_unread;
} ZfThriftField;

/* Passes the value of the field before, unless that was read. False at the struct's end. */
bool zf_thrift_next(ZfByteReader *reader, ZfThriftField *field);

/* An integer of any width, or a boolean. */
int64_t zf_thrift_int(ZfByteReader *reader, ZfThriftField *field);

/* Text, which ends with no NUL. */
const char *zf_thrift_text(ZfByteReader *reader, ZfThriftField *field, size_t *size);

/* These enter a value. The first gives the count of the structs that follow. */
uint64_t zf_thrift_list(ZfByteReader *reader, ZfThriftField *field);
bool zf_thrift_struct(ZfByteReader *reader, ZfThriftField *field);
