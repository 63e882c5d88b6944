/* SPDX-License-Identifier: MIT */
/*
 * A tree of keys and values over the entries of a .reg file. Names ignore ASCII case. An edit
 * changes the entries too, so that writing the file saves it.
 */
#ifndef PROVIDER_REGISTRY_STORE_H
#define PROVIDER_REGISTRY_STORE_H

#include "provider/base/hash.h"
#include "provider/registry/reg_file.h"

#define STORE_KEYS_MAX 50000
#define STORE_DEPTH_MAX 64
/* In bytes of UTF-8. */
#define STORE_NAME_MAX 1024

/* Tables iterate in the order of the file, through hh.next. */
struct store_value {
	struct reg_entry *entry;
	UT_hash_handle hh;
	char folded[];
};

struct store_key {
	const char *name;
	struct store_key *parent, *subkeys;
	struct store_value *values;
	struct reg_entry *last_entry; /* NULL if only its subkeys imply it */
	UT_hash_handle hh;
	char names[];
};

struct store {
	char *name; /* of the file */
	struct reg_file file;
	struct store_key *root;
	size_t key_count;
	struct store *kept; /* values that stand in for the file's faulty ones; NULL if none */
};

/* As reg_file_read(). */
int store_open(const char *name, const struct bytes *bytes, const char *encoding,
	       struct store **store, struct why *why);
void store_close(struct store *store);

/* These return NULL if there is none, and take NULL for a key that has nothing. */
struct store_key *store_find(const struct store *store, const char *path);
struct store_key *store_subkey(const struct store_key *key, const char *name);
const struct reg_entry *store_value(const struct store_key *key, const char *name);

/* Whether both have the same keys and values, in whatever order. */
bool store_equal(const struct store *a, const struct store *b);

/* Finds or makes a key, without putting it in the file. */
int store_imply(struct store *store, const char *path, struct store_key **key, struct why *why);

/* Finds or makes a key. After a failed edit the store is fit only to be closed. */
int store_create(struct store *store, const char *path, struct store_key **key, struct why *why);

/* The key is one from store_create(). */
int store_set(struct store *store, struct store_key *key, const char *name,
	      const struct reg_data *data, struct why *why);

void store_delete_value(struct store_key *key, const char *name);
void store_delete_key(struct store *store, struct store_key *key);

/* Does what the other's file says, deletions included, as regedit would. */
int store_import(struct store *store, const struct store *other, struct why *why);

/* Merges a key of another store, with its subkeys, into the key at path. */
int store_graft(struct store *store, const char *path, const struct store_key *source,
		struct why *why);

/* A key and its subkeys, as regedit exports them. The caller frees bytes->data. */
int store_export(const struct store_key *key, struct bytes *bytes, struct why *why);

#endif
