/*
 * AWS Signature Version 4, for GET requests to S3.
 *
 * libcurl has a signer, but before 7.86 it leaves session tokens unsigned, and its encoding has
 * changed between releases since.
 */
#pragma once

#include "zarrfs/store/aws_config.h"

typedef struct {
	const char *host;  /* with the port, as in the Host header */
	const char *path;  /* percent-encoded */
	const char *query; /* percent-encoded and sorted by name; may be empty */
	const char *region;
	int64_t time; /* seconds since 1970 */
} ZfSigned;

/* Adds the Host, date, token and Authorization headers. All but Accept-Encoding are signed. */
void zf_sigv4_sign(const ZfSigned *request, const ZfAwsKeys *keys, GPtrArray *headers);
