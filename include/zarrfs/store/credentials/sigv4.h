/*
 * AWS Signature Version 4, for GETs from S3 and POSTs to the token service.
 *
 * libcurl has a signer, but before 7.86 it leaves session tokens unsigned, and its encoding has
 * changed between releases since.
 */
#pragma once

#include "zarrfs/store/credentials/credentials.h"

typedef struct {
	const char *service;
	const char *host;  /* with the port, as in the Host header */
	const char *path;  /* percent-encoded */
	const char *query; /* percent-encoded and sorted by name; may be empty */
	const char *body;  /* of a POST; NULL for a GET */
	const char *region;
	int64_t time; /* seconds since 1970 */
} ZfSigned;

/* Adds the Host, date, token and Authorization headers. All but Accept-Encoding are signed. */
void zf_sigv4_sign(const ZfSigned *request, const ZfCredentials *credentials, GPtrArray *headers);

/* What the names of Amazon's hosts in a region end with. */
const char *zf_aws_domain(const char *region);
