"""The index on disk. Every SQL statement of cindex is in this package.

`database` opens the file, `schema.sql` describes it, and `migrations` reads earlier formats.
`writer` adds the results of parses, and `exports` and `copies` move a whole index. Each other
module has the statements about one subject: files, units, parses, symbols, includes and so on.
"""
